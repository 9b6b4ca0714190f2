import {build, filled, indexAt, ones, range, sizeOf} from '../support/arrays.mjs';
import {fusedRow} from '../support/fusion.mjs';
import {Random} from '../support/random.mjs';
import {
  isChannelsFirst,
  samplePadding,
  toChannelsFirst,
  toChannelsLast,
  windows,
} from '../support/windows.mjs';

const channelsLast = (x, attrs) => (isChannelsFirst(attrs) ? toChannelsLast(x) : x);
const inFormat = (x, attrs) => (isChannelsFirst(attrs) ? toChannelsFirst(x) : x);

/**
 * The definition: y[o] is the sum of x[i] * filter[w] over the terms (o, i, w), as positions in
 * channels-last arrays. The adjoints sum the same terms into x or the filter.
 */
function termsOf(xShape, filterShape, attrs, depthwise) {
  const [batch, ...sizes] = xShape.slice(0, -1);
  const taps = filterShape.slice(0, -2);
  const [channels, perChannel] = filterShape.slice(-2);
  const {outputs, tapsAt} = windows(sizes, taps, attrs);
  const yChannels = depthwise ? channels * perChannel : perChannel;
  const flat = (shape, index) => shape.reduce((at, n, axis) => at * n + index[axis], 0);
  function forEach(visit) {
    for (const pixel of range(batch * sizeOf(outputs))) {
      const [image, ...output] = indexAt([batch, ...outputs], pixel);
      for (const {tap, at} of tapsAt(output)) {
        const i = (image * sizeOf(sizes) + flat(sizes, at)) * channels;
        const w = flat(taps, tap) * channels * perChannel;
        for (let c = 0; c < channels; c++) {
          const o = pixel * yChannels + (depthwise ? c * perChannel : 0);
          for (let m = 0; m < perChannel; m++) visit(o + m, i + c, w + c * perChannel + m);
        }
      }
    }
  }
  return {yShape: [batch, ...outputs, yChannels], forEach};
}

/** The adjoints ignore what dy has beyond the output. */
const cropped = (dy, shape) => build(shape, (...index) => dy.get(...index));

function references(depthwise) {
  return {
    forward({x: given, filter}, attrs) {
      const x = channelsLast(given, attrs);
      const {yShape, forEach} = termsOf(x.shape, filter.shape, attrs, depthwise);
      const y = filled(yShape, 0);
      forEach((o, i, w) => (y.data[o] += x.data[i] * filter.data[w]));
      return inFormat(y, attrs);
    },
    byInput({dy: given, filter}, attrs) {
      const [whole, dx] = [given, filled(attrs.inputShape, 0)].map((t) => channelsLast(t, attrs));
      const {yShape, forEach} = termsOf(dx.shape, filter.shape, attrs, depthwise);
      const dy = cropped(whole, yShape);
      forEach((o, i, w) => (dx.data[i] += dy.data[o] * filter.data[w]));
      return inFormat(dx, attrs);
    },
    byFilter(inputs, attrs) {
      const [x, whole] = [inputs.x, inputs.dy].map((t) => channelsLast(t, attrs));
      const gradient = filled(attrs.filterShape, 0);
      const {yShape, forEach} = termsOf(x.shape, gradient.shape, attrs, depthwise);
      const dy = cropped(whole, yShape);
      forEach((o, i, w) => (gradient.data[w] += x.data[i] * dy.data[o]));
      return gradient;
    },
  };
}

function sampleGeometry(random, rank, depthwise) {
  const each = (pick) => range(rank).map(pick);
  const dataFormat = random.pick(rank === 2 ? ['NHWC', 'NHWC', 'NCHW'] : ['NDHWC', 'NCDHW']);
  const channels = random.chance(0.03) ? 0 : random.pick([1, 2, 3, 5, depthwise ? 18 : 4]);
  const sizes = each(() => random.int(1, rank === 2 ? 7 : 4));
  if (random.chance(0.3)) sizes[rank - 1] = random.int(9, 14);
  return [
    [random.chance(0.03) ? 0 : random.int(1, 2), ...sizes, channels],
    [
      ...each(() => random.pick([1, 2, 3, 3, rank === 2 ? 5 : 1])),
      channels,
      random.pick(depthwise ? [1, 1, 1, 2, 3] : [1, 2, 4, 9]),
    ],
    {
      strides: random.chance() ? random.int(1, 2) : each(() => random.int(1, 3)),
      dilations: random.chance(0.7) ? 1 : each(() => random.int(1, 3)),
      dataFormat,
      ...samplePadding(random, rank, dataFormat),
    },
  ];
}

/** The calls of all three kernels for one geometry. */
function callsOf(random, [xShape, filterShape, attrs], depthwise) {
  const x = inFormat(random.floats(xShape), attrs);
  const filter = random.floats(filterShape, -1, 1);
  const {yShape} = termsOf(xShape, filterShape, attrs, depthwise);
  if (random.chance(0.1)) yShape[1] += 2;
  const dy = inFormat(random.floats(yShape), attrs);
  return {
    forward: {inputs: {x, filter}, attrs},
    byInput: {inputs: {dy, filter}, attrs: {...attrs, inputShape: x.shape}},
    byFilter: {inputs: {x, dy}, attrs: {...attrs, filterShape}},
  };
}

function badCalls(kind, legal) {
  const withAttrs = (attrs, error) => ({...legal, attrs: {...legal.attrs, ...attrs}, error});
  const withInputs = (inputs, error) => ({...legal, inputs: {...legal.inputs, ...inputs}, error});
  const filterShape = legal.attrs.filterShape ?? legal.inputs.filter.shape;
  const withFilter = (shape, error) =>
    kind === 'byFilter'
      ? withAttrs({filterShape: shape}, error)
      : withInputs({filter: ones(...shape)}, error);
  return [
    withAttrs({strides: 0}, /strides/),
    withAttrs({dilations: 0}, /dilations/),
    withAttrs({dilations: 2 ** 30}, /limit/),
    withAttrs({pad: 'full'}, /pad/),
    withAttrs({pad: -1}, /pad/),
    withFilter(filterShape.slice(1), /filter must have rank/),
    withFilter(filterShape.with(-2, 7), /channels/),
    kind === 'forward' ? withInputs({x: ones(2, 2)}, /rank/) : withInputs({dy: ones(2, 2)}, /dy/),
  ];
}

function family({kernels, fused, rank, depthwise = false, large}) {
  const taps = range(rank).fill(3);
  const legal = callsOf(
    new Random(''),
    [[1, ...taps, 2], [...taps, 2, 1], {pad: 'same'}],
    depthwise,
  );
  const largeCalls = large.map((geometry) =>
    callsOf(new Random(`${geometry}`), geometry, depthwise),
  );
  const rows = ['forward', 'byInput', 'byFilter'].map((kind, i) => ({
    kernel: kernels[i],
    sample: (random) => callsOf(random, sampleGeometry(random, rank, depthwise), depthwise)[kind],
    reference: references(depthwise)[kind],
    cases: largeCalls.map((calls) => calls[kind]),
    bad: badCalls(kind, legal[kind]),
  }));
  // A NaN or an infinity must reach exactly the sums that hold it, through every fused clamp.
  const spoil = (x) => x.map((value, i) => ({40: NaN, 1333: Infinity})[i] ?? value);
  for (const {forward, byInput} of largeCalls) {
    rows[0].cases.push({...forward, inputs: {...forward.inputs, x: spoil(forward.inputs.x)}});
    rows[1].cases.push({...byInput, inputs: {...byInput.inputs, dy: spoil(byInput.inputs.dy)}});
  }
  return fused ? [...rows, fusedRow(fused, rows[0], legal.forward)] : rows;
}

// The large geometries reach the tuned paths, and more than one block or band of each.
export const rows = [
  ...family({
    kernels: ['Conv2D', 'Conv2DBackpropInput', 'Conv2DBackpropFilter'],
    fused: 'FusedConv2D',
    rank: 2,
    large: [
      [[2, 37, 41, 3], [3, 3, 3, 20], {strides: 2, pad: 'same'}],
      [[1, 46, 47, 16], [2, 3, 16, 10], {strides: 2, pad: 'same'}],
      [[3, 11, 13, 34], [3, 3, 34, 35], {pad: 'same'}],
      [[5, 15, 14, 9], [3, 3, 9, 17], {pad: 'valid'}],
      [[1, 7, 8, 66], [3, 3, 66, 70], {pad: 'same'}],
      [[1, 6, 7, 70], [3, 3, 70, 40], {dilations: 2, pad: 2}],
      [[2, 25, 23, 21], [1, 1, 21, 26], {pad: 'valid'}],
      [[1, 24, 24, 9], [3, 3, 9, 1], {pad: 'valid'}],
      [[3, 3000, 2, 1], [7, 3, 1, 2], {pad: 'same'}],
      [[1, 2, 2400, 21], [2, 2, 21, 2], {pad: 'same'}],
      [[1, 9, 40, 5], [3, 3, 5, 6], {dilations: [1000, 30], pad: 'same'}],
      [[1, 1, 512, 64], [1, 2, 64, 128], {pad: 'same'}],
      // XNNPACK runs this one.
      [[2, 29, 31, 33], [3, 2, 33, 6], {strides: 2, pad: 'same'}],
      [
        [2, 46, 47, 3],
        [2, 2, 3, 4],
        {
          pad: [
            [0, 0],
            [0, 3],
            [1, 0],
            [0, 0],
          ],
        },
      ],
    ],
  }),
  ...family({
    kernels: ['Conv3D', 'Conv3DBackpropInputV2', 'Conv3DBackpropFilterV2'],
    rank: 3,
    large: [[[2, 9, 8, 10, 5], [3, 3, 3, 5, 9], {pad: 'same'}]],
  }),
  ...family({
    kernels: [
      'DepthwiseConv2dNative',
      'DepthwiseConv2dNativeBackpropInput',
      'DepthwiseConv2dNativeBackpropFilter',
    ],
    fused: 'FusedDepthwiseConv2D',
    rank: 2,
    depthwise: true,
    large: [
      [[2, 17, 31, 22], [3, 3, 22, 1], {pad: 'same'}],
      [[2, 18, 46, 7], [3, 3, 7, 1], {strides: 2, pad: 1}],
      [[1, 16, 15, 19], [5, 5, 19, 1], {pad: 'same'}],
      [[1, 11, 37, 35], [5, 5, 35, 1], {strides: 2, pad: 'same'}],
      [[1, 9, 29, 6], [3, 3, 6, 1], {dilations: 3, pad: 1}],
      [[1, 9, 22, 6], [3, 5, 6, 1], {dilations: 2, pad: 'same'}],
      [[1, 20, 20, 19], [2, 2, 19, 1], {pad: 'same'}],
      [[1, 12, 12, 21], [7, 7, 21, 1], {pad: 'same'}],
      [[1, 5, 70, 40], [3, 3, 40, 1], {pad: 'same'}],
      [[1, 20, 20, 4], [3, 2, 4, 1], {pad: 'same'}],
      [[1, 12, 12, 5], [3, 3, 5, 2], {pad: 'valid'}],
      [[2, 9, 21, 12], [3, 3, 12, 1], {strides: 2, pad: 'same'}],
      [[2, 50, 50, 3], [4, 4, 3, 9], {strides: 3, pad: 'same'}],
      // The last rows of dy see padding alone, so the input's gradient must stop short of them.
      [
        [2, 16, 15, 9],
        [2, 2, 9, 1],
        {
          pad: [
            [0, 0],
            [0, 3],
            [1, 0],
            [0, 0],
          ],
        },
      ],
    ],
  }),
];
