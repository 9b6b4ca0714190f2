import {array, build, filled, floats, ints, ones, range, total} from '../support/arrays.mjs';

// A sampler takes (inputs, attrs) and the images' shape. For each output element it gives the
// weighted elements that it reads, as [position, weight]; a null position is the fill value.

const FILL = [[null, 1]];

/** The pixels along one axis that a coordinate reads, with their weights. */
function tapsAt(coordinate, method) {
  if (method === 'nearest') return [[Math.round(coordinate), 1]];
  const low = Math.floor(coordinate);
  return [
    [low, 1 - (coordinate - low)],
    [low + 1, coordinate - low],
  ].filter(([, weight]) => weight !== 0);
}

function read(shape, image, [y, x], channel, method) {
  const inside = (row, column) => row >= 0 && row < shape[1] && column >= 0 && column < shape[2];
  return tapsAt(y, method).flatMap(([row, p]) =>
    tapsAt(x, method).map(([column, q]) => [
      inside(row, column) ? array(shape).position([image, row, column, channel]) : null,
      p * q,
    ]),
  );
}

const clamp = (coordinate, length) => Math.min(Math.max(coordinate, 0), length - 1);

function resizeSampler(method) {
  return (_, {size, alignCorners, halfPixelCenters}, shape) =>
    build([shape[0], ...size, shape[3]], (image, row, column, channel) => {
      const point = [row, column].map((i, axis) => {
        const [from, to] = [shape[axis + 1], size[axis]];
        if (alignCorners) return to > 1 ? (i * (from - 1)) / (to - 1) : 0;
        if (halfPixelCenters) return clamp(((i + 0.5) * from) / to - 0.5, from);
        return method === 'nearest' ? Math.floor((i * from) / to) : clamp((i * from) / to, from);
      });
      return read(shape, image, point, channel, method);
    });
}

function cropSampler({boxes, boxInd}, {cropSize, method}, shape) {
  return build([boxInd.size, ...cropSize, shape[3]], (box, row, column, channel) => {
    const point = [row, column].map((i, axis) => {
      const along = cropSize[axis] > 1 ? i / (cropSize[axis] - 1) : 0.5;
      const [from, to] = [boxes.get(box, axis), boxes.get(box, axis + 2)];
      return (from + (to - from) * along) * (shape[axis + 1] - 1);
    });
    const inside = point.every((at, axis) => at === clamp(at, shape[axis + 1]));
    return inside ? read(shape, boxInd.data[box], point, channel, method) : FILL;
  });
}

const BORDERS = {
  constant: (at) => at,
  nearest: clamp,
  reflect(at, length) {
    while (at < -0.5 || at > length - 0.5) at = at < 0 ? -1 - at : 2 * length - 1 - at;
    return clamp(at, length);
  },
  // TensorFlow's definition, which tfjs-core's specs pin.
  wrap(at, length) {
    if (length === 1 || at === clamp(at, length)) return clamp(at, length);
    return clamp(at - length * Math.floor(at / (length - 1)), length);
  },
};

function transformSampler({transforms}, {interpolation, fillMode, outputShape}, shape) {
  const size = outputShape ?? shape.slice(1, 3);
  return build([shape[0], ...size, shape[3]], (image, y, x, channel) => {
    const t = (i) => (i < 8 ? transforms.get(image, i) : 1);
    const [u, v, w] = [0, 3, 6].map((i) => t(i) * x + t(i + 1) * y + t(i + 2));
    if (w === 0) return FILL;
    const point = [v, u].map((at, axis) => BORDERS[fillMode](at / w, shape[axis + 1]));
    return read(shape, image, point, channel, interpolation);
  });
}

function rotationSampler(_, {radians, center}, shape) {
  const [cx, cy] = [shape[2] * (center[0] ?? center), shape[1] * (center[1] ?? center)];
  return build(shape, (image, y, x, channel) => {
    const radius = Math.hypot(y - cy, x - cx);
    const angle = Math.atan2(y - cy, x - cx) + radians;
    const point = [cy + radius * Math.sin(angle), cx + radius * Math.cos(angle)];
    return read(shape, image, point, channel, 'nearest');
  });
}

function applied(reads, images, fill = 0, dtype = 'float32') {
  const fillAt = (i) => (Array.isArray(fill) ? (fill[i % images.shape[3]] ?? 255) : fill);
  return reads.map(
    (terms, i) => total(terms.map(([at, w]) => w * (at === null ? fillAt(i) : images.data[at]))),
    dtype,
  );
}

function transposed(reads, dy, shape) {
  const dx = filled(shape, 0);
  reads.data.forEach((terms, i) => {
    for (const [at, weight] of terms) if (at !== null) dx.data[at] += weight * dy.data[i];
  });
  return dx;
}

const sampleSize = (random) => [random.int(1, 7), random.int(1, random.chance(0.3) ? 13 : 5)];

function sampleImages(random, dtypes = 'float32', fewest = random.chance(0.04) ? 0 : 1) {
  const channels = random.pick([1, 1, 2, 3, 3, 4, 5, 9]);
  return random.array([random.int(fewest, 2), ...sampleSize(random), channels], dtypes);
}

const DTYPES = ['float32', 'float32', 'float32', 'int32', 'bool'];
const line = (data, dtype) => array([1, 1, data.length, 1], data, dtype);
const SQUARE = ones(1, 2, 2, 1);

function resize(kernel, method, cases) {
  const sampler = resizeSampler(method);
  const sample = (random) => ({
    inputs: {images: sampleImages(random, DTYPES)},
    attrs: {
      size: sampleSize(random),
      ...random.pick([{}, {alignCorners: true}, {halfPixelCenters: true}]),
    },
  });
  const inputs = {images: SQUARE};
  return [
    {
      kernel,
      sample,
      reference: ({images}, attrs) =>
        applied(
          sampler({}, attrs, images.shape),
          images,
          0,
          method === 'nearest' ? images.dtype : 'float32',
        ),
      cases: [...cases, {inputs, attrs: {size: [0, 3]}}],
      bad: [
        {inputs: {images: ones(2, 2)}, attrs: {size: [1, 1]}, error: /rank/},
        {inputs: {images: ones(1, 0, 2, 1)}, attrs: {size: [1, 1]}, error: /no pixels/},
        {inputs, attrs: {size: [3]}, error: /a height and a width/},
        {inputs, attrs: {size: [2, -1]}, error: /negative/},
        {inputs, attrs: {size: [2 ** 20, 2 ** 20]}, error: /limit/},
        {inputs, attrs: {size: [1, 1], alignCorners: true, halfPixelCenters: true}, error: /both/},
      ],
    },
    {
      kernel: `${kernel}Grad`,
      sample(random) {
        const {inputs, attrs} = sample(random);
        const dy = random.floats(sampler({}, attrs, inputs.images.shape).shape);
        return {inputs: {...inputs, dy}, attrs};
      },
      reference: ({images: {shape}, dy}, attrs) => transposed(sampler({}, attrs, shape), dy, shape),
      bad: [{inputs: {...inputs, dy: ones(2, 2, 2, 1)}, error: /dy/}],
    },
  ];
}

/** The rows of a kernel that samples its input `image`, and of its adjoint. */
function warp(sampler, fillName, {adjointBad, ...row}) {
  const reference = ({image, ...inputs}, attrs) =>
    applied(sampler(inputs, attrs, image.shape), image, attrs[fillName]);
  const adjoint = {
    kernel: `${row.kernel}Grad`,
    sample(random) {
      const {inputs, attrs} = row.sample(random);
      const {image, ...placing} = inputs;
      const dy = random.floats(sampler(placing, attrs, image.shape).shape);
      return {inputs: {...placing, dy}, attrs: {...attrs, imageShape: image.shape}};
    },
    reference: ({dy, ...inputs}, attrs) =>
      transposed(sampler(inputs, attrs, attrs.imageShape), dy, attrs.imageShape),
    bad: adjointBad,
  };
  return [{...row, reference}, adjoint];
}

const WHOLE = {boxes: floats([0, 0, 1, 1], [1, 4]), boxInd: ints([0])};
const CROP = {cropSize: [2, 2]};
const shift = (x, perspective = 0) => floats([1, 0, x, 0, 1, 0, perspective, 0], [1, 8]);
const BILINEAR = {interpolation: 'bilinear', fillMode: 'constant'};

export const rows = [
  ...resize('ResizeBilinear', 'bilinear', [
    {
      inputs: {images: line([0, 4])},
      attrs: {size: [1, 4], halfPixelCenters: true},
      expected: line([0, 1, 3, 4]),
    },
    {
      inputs: {images: line([1, NaN, 2, 4])},
      attrs: {size: [1, 8]},
      expected: line([1, NaN, NaN, NaN, 2, 3, 4, 4]),
    },
  ]),
  ...resize('ResizeNearestNeighbor', 'nearest', [
    // 49 * (2 / 98) is just below 1 in floating point.
    {
      inputs: {images: line([2 ** 30 + 1, -1], 'int32')},
      attrs: {size: [1, 98]},
      expected: line(
        range(98).map((i) => (i < 49 ? 2 ** 30 + 1 : -1)),
        'int32',
      ),
    },
  ]),
  ...warp(cropSampler, 'extrapolationValue', {
    kernel: 'CropAndResize',
    sample(random) {
      const image = sampleImages(random, DTYPES, 1);
      const count = random.int(0, 3);
      return {
        inputs: {
          image,
          boxes: random.floats([count, 4], -0.2, 1.2),
          boxInd: random.ints([count], 0, image.shape[0] - 1),
        },
        attrs: {
          cropSize: sampleSize(random),
          method: random.pick(['bilinear', 'bilinear', 'nearest']),
          extrapolationValue: random.real(),
        },
      };
    },
    cases: [
      // 25 * (7 / 25) is just above 7 in floating point, but the last sample is inside.
      {
        inputs: {image: line(range(8)), ...WHOLE},
        attrs: {cropSize: [1, 26]},
        expected: line(range(26).map((i) => (7 * i) / 25)),
      },
      {
        inputs: {image: SQUARE, ...WHOLE, boxes: floats([0, NaN, 1, 1], [1, 4])},
        attrs: {cropSize: [1, 2], method: 'nearest'},
        expected: line([NaN, NaN]),
      },
    ],
    bad: [
      {inputs: {image: ones(2, 2), ...WHOLE}, attrs: CROP, error: /rank/},
      {inputs: {image: SQUARE, ...WHOLE, boxInd: ints([1])}, attrs: CROP, error: /out of range/},
      {inputs: {image: SQUARE, ...WHOLE, boxInd: ints([-1])}, attrs: CROP, error: /out of range/},
      {inputs: {image: SQUARE, ...WHOLE, boxes: ones(2, 4)}, attrs: CROP, error: /boxes/},
      {inputs: {image: SQUARE, ...WHOLE}, attrs: {...CROP, method: 'cubic'}, error: /cubic/},
    ],
    adjointBad: [
      {inputs: {dy: ones(3), ...WHOLE}, attrs: {...CROP, imageShape: SQUARE.shape}, error: /dy/},
    ],
  }),
  ...warp(transformSampler, 'fillValue', {
    kernel: 'Transform',
    sample(random) {
      const image = sampleImages(random);
      const spreads = [1.5, 1, 3, 1, 1.5, 3, 0.04, 0.04];
      const transforms = build([random.pick([1, image.shape[0]]), 8], (_, i) =>
        random.real(-spreads[i], spreads[i]),
      );
      return {
        inputs: {image, transforms},
        attrs: {
          interpolation: random.pick(['bilinear', 'bilinear', 'nearest']),
          fillMode: random.pick(Object.keys(BORDERS)),
          fillValue: random.real(),
          outputShape: random.chance() ? sampleSize(random) : undefined,
        },
      };
    },
    cases: [
      {inputs: {image: line(range(150)), transforms: shift(0.25)}, attrs: BILINEAR},
      {
        inputs: {image: line([1, 2, 3]), transforms: shift(0, -1)},
        attrs: {...BILINEAR, fillMode: 'nearest', fillValue: Infinity},
        expected: line([1, Infinity, 1]),
      },
      {
        inputs: {image: line([1, 2]), transforms: shift(NaN)},
        attrs: {...BILINEAR, fillMode: 'wrap'},
        expected: line([NaN, NaN]),
      },
      {inputs: {image: line([1, 2]), transforms: shift(2 ** 100)}, attrs: BILINEAR},
    ],
    bad: [
      {inputs: {image: SQUARE, transforms: ones(2, 8)}, error: /transforms/},
      {inputs: {image: SQUARE, transforms: shift(0)}, attrs: {fillMode: 'tile'}, error: /tile/},
      {inputs: {image: SQUARE, transforms: shift(0)}, attrs: {derivative: [2, 0]}, error: /0 or 1/},
    ],
    adjointBad: [{inputs: {dy: SQUARE, transforms: shift(0)}, error: /imageShape/}],
  }),
  ...warp(rotationSampler, 'fillValue', {
    kernel: 'RotateWithOffset',
    sample(random) {
      const image = sampleImages(random);
      const colour = image.shape[3] <= 4 && random.chance();
      return {
        inputs: {image},
        attrs: {
          radians: random.real(-4, 4),
          center: random.chance() ? 0.5 : [random.real(), random.real()],
          fillValue: colour ? [3, 4, 5] : random.real(),
        },
      };
    },
    bad: [
      {inputs: {image: SQUARE}, error: /radians/},
      {inputs: {image: SQUARE}, attrs: {radians: 1, center: [1]}, error: /center/},
      {
        inputs: {image: ones(1, 1, 1, 5)},
        attrs: {radians: 1, fillValue: [1, 2]},
        error: /channels/,
      },
    ],
    adjointBad: [{inputs: {dy: ones(2)}, attrs: {radians: 1}, error: /rank/}],
  }),
];
