import {array, build, filled, floats, ints, ones, range, total} from '../support/arrays.mjs';
import {Random} from '../support/random.mjs';
import {samplePadding, windows} from '../support/windows.mjs';

/** For each output element, its taps inside x: their flat positions in x and in a filter. */
function tapsOf(x, size, attrs) {
  const sizes = x.shape.slice(1, -1);
  const taps = sizes.map((_, axis) => size[axis] ?? size);
  const channels = x.shape.at(-1);
  const {outputs, tapsAt} = windows(sizes, taps, attrs);
  const filter = array([...taps, channels]);
  return build([x.shape[0], ...outputs, channels], (image, ...index) =>
    tapsAt(index).map(({tap, at}) => ({
      x: x.position([image, ...at, index.at(-1)]),
      filter: filter.position([...tap, index.at(-1)]),
    })),
  );
}

/**
 * Each window's largest tap, with its value. NaN wins only if the window holds nothing else. In 3-D
 * the last of equals wins.
 */
function winnersOf({x, filter}, attrs) {
  return tapsOf(x, filter?.shape ?? attrs.filterSize, attrs).map((taps) => {
    const scored = taps.map((tap) => ({
      ...tap,
      value: x.data[tap.x] + (filter?.data[tap.filter] ?? 0),
    }));
    const numbers = scored.map(({value}) => value).filter((value) => !Number.isNaN(value));
    const most = Math.max(...numbers);
    return scored[x.rank === 5 ? 'findLast' : 'find'](
      ({value}) => value === most || numbers.length === 0,
    );
  });
}

const maxima = (inputs, attrs) =>
  winnersOf(inputs, attrs).map((winner) => winner?.value ?? -Infinity, inputs.x.dtype);

function addToWinners(name, inputs, dy, attrs) {
  const sums = filled(inputs[name].shape, 0);
  winnersOf(inputs, attrs).data.forEach((winner, i) => {
    if (winner) sums.data[winner[name]] += dy.data[i];
  });
  return sums;
}

const takeFromWinners = (name, inputs, dy, attrs) =>
  winnersOf(inputs, attrs).map((winner) => (winner ? dy.data[winner[name]] : 0));

/** Distinct multiples of 1/64, so that no finite difference changes a winner. */
function distinct(random, shape) {
  const order = filled(shape, 0).data.map((_, i, all) => (i - (all.length >> 1)) / 64);
  return array(shape, random.shuffle(order));
}

function sampleShape(random, rank) {
  const channels = random.pick(rank === 2 ? [1, 2, 3, 4, 5, 8, 17, 54] : [1, 3, 4, 17]);
  const sizes = range(rank).map(() => random.int(1, rank === 2 && channels < 9 ? 7 : 4));
  return [random.chance(0.04) ? 0 : random.int(1, 2), ...sizes, channels];
}

function samplePooling(random, rank) {
  const perAxis = (most) =>
    random.chance() ? random.int(2, most) : range(rank).map(() => random.int(1, most));
  const attrs =
    rank === 2 && random.chance(0.2)
      ? {filterSize: 2, strides: 2, pad: random.pick(['valid', 'same'])}
      : {
          filterSize: perAxis(rank === 2 ? 4 : 3),
          strides: random.chance(0.3) ? 1 : perAxis(3),
          ...samplePadding(random, rank),
        };
  return {inputs: {x: distinct(random, sampleShape(random, rank))}, attrs};
}

function sampleDilation(random) {
  const x = distinct(random, sampleShape(random, 2));
  const pair = (most) => [random.int(1, most), random.int(1, most)];
  // Each tap has its own fraction of 1/64, which keeps the sums distinct.
  const shape = [...pair(3), x.shape[3]];
  const filter = build(
    shape,
    (row, column) => (random.int(-99, 99) + (3 * row + column) / 16) / 64,
  );
  const pad = random.pick(['same', 'same', 'valid', 1]);
  return {inputs: {x, filter}, attrs: {strides: pair(2), dilations: pair(2), pad}};
}

/** The infinite maximum of an empty window has no finite differences, so `cases` cover those. */
function withFullWindows(sample) {
  return (random) => {
    const call = sample(random);
    const full = winnersOf(call.inputs, call.attrs).data.every(Boolean);
    return full ? call : withFullWindows(sample)(random);
  };
}

const outputShape = ({x, filter}, attrs) =>
  tapsOf(x, filter?.shape ?? attrs.filterSize, attrs).shape;
const unit = (rank) => ones(...range(rank + 2).fill(2));
const WINDOW = {filterSize: 2, strides: 1, pad: 'valid'};
const row = (data, dtype) => array([1, 1, data.length, 1], data, dtype);
const PAIRS = {filterSize: [1, 2], strides: [1, 2], pad: 'valid'};
const PADDED_BY_TWO = [
  [0, 0],
  [0, 0],
  [2, 0],
  [0, 0],
];

function badWindows(rank) {
  const inputs = {x: unit(rank)};
  return [
    {inputs: {x: ones(2, 2)}, attrs: WINDOW, error: /rank/},
    {inputs, attrs: {...WINDOW, filterSize: undefined}, error: /filterSize is missing/},
    {inputs, attrs: {...WINDOW, filterSize: 0}, error: /filterSize must be positive/},
    {inputs, attrs: {...WINDOW, strides: -1}, error: /strides must be positive/},
    {inputs, attrs: {...WINDOW, pad: 'full'}, error: /pad cannot be/},
    {inputs, attrs: {...WINDOW, pad: 2 ** 20}, error: /limit/},
  ];
}

/** Large windows, which take two passes or long sums, clean, with some NaN, and with a channel of it. */
function largeCases() {
  const random = new Random('large pooling');
  const calls = [
    [[2, 5, 6, 257], {filterSize: 5, strides: 1, pad: 'same'}],
    [[1, 5, 4, 128], {filterSize: [3, 4], strides: 1, pad: 2}],
    [[2, 9, 30, 3], {filterSize: [5, 7], strides: [2, 1], pad: 'same'}],
    [[1, 13, 12, 21], {filterSize: 12, strides: 1, pad: 'valid'}],
    [[2, 140, 1, 5], {filterSize: [131, 1], strides: [2, 1], pad: 'valid'}],
    [[2, 4, 4, 129], {filterSize: 4, strides: 1, pad: 'valid'}],
    [[1, 9, 7, 128], {filterSize: [4, 3], strides: [3, 2], pad: 'valid'}],
    [[1, 8, 7, 128], {filterSize: [4, 3], strides: [3, 2], pad: 1, dimRoundingMode: 'ceil'}],
    [[1, 4, 4, 128], {filterSize: [4, 3], strides: 1, pad: 3}],
    [[2, 7, 12, 6], {filterSize: 3, strides: 2, pad: 'same'}],
    // These windows have the image's size, or its width, and are not all of the image.
    [[2, 4, 4, 21], {filterSize: 4, strides: 4, pad: 1}],
    [[2, 6, 4, 53], {filterSize: 4, strides: 1, pad: 'valid'}],
  ];
  return calls.flatMap(([shape, attrs]) => {
    const x = random.floats(shape);
    const spoilt = x.map((v) => (random.chance(0.02) ? random.pick([NaN, -Infinity]) : v));
    const diverged = x.map((v, i) => (i % shape[3] === 1 ? NaN : v));
    return [x, spoilt, diverged].map((values) => ({inputs: {x: values}, attrs}));
  });
}

/** The row of a kernel that takes the pooling's input, and a dy of the shape that `dyShape` gives. */
function poolingGradient(kernel, rank, dyShape, reference, cases) {
  return {
    kernel,
    sample(random) {
      const {inputs, attrs} = samplePooling(random, rank);
      return {inputs: {dy: random.floats(dyShape(inputs, attrs)), input: inputs.x}, attrs};
    },
    reference: ({dy, input}, attrs) => reference({x: input}, dy, attrs),
    cases,
    bad: [{inputs: {dy: ones(3), input: unit(rank)}, attrs: WINDOW, error: /dy/}],
  };
}

function averagePooling(kernel, rank, cases, gradientCases) {
  const spread = ({x}, dy, attrs) => {
    const dx = filled(x.shape, 0);
    tapsOf(x, attrs.filterSize, attrs).data.forEach((taps, i) => {
      for (const tap of taps) dx.data[tap.x] += dy.data[i] / taps.length;
    });
    return dx;
  };
  return [
    {
      kernel,
      sample: (random) => samplePooling(random, rank),
      reference: ({x}, attrs) =>
        tapsOf(x, attrs.filterSize, attrs).map((taps) =>
          total(taps.map((tap) => x.data[tap.x] / taps.length)),
        ),
      cases,
      bad: [
        ...badWindows(rank),
        {inputs: {x: unit(rank)}, attrs: {...WINDOW, dataFormat: 'NCDHW'}, error: /channels-last/},
      ],
    },
    poolingGradient(`${kernel}Grad`, rank, outputShape, spread, gradientCases),
  ];
}

function maxPooling(kernel, rank, cases, gradientCases) {
  const sample = withFullWindows((random) => samplePooling(random, rank));
  const add = (...call) => addToWinners('x', ...call);
  const take = (...call) => takeFromWinners('x', ...call);
  return [
    {kernel, sample, reference: maxima, cases, bad: badWindows(rank)},
    poolingGradient(`${kernel}Grad`, rank, outputShape, add, gradientCases),
    poolingGradient(`${kernel}GradGrad`, rank, ({x}) => x.shape, take),
  ];
}

const DILATION = {strides: 1, dilations: 1, pad: 'valid'};

function dilationGradients(kernel, name) {
  const gradient = (title, dyShape, reference) => ({
    kernel: title,
    sample(random) {
      const {inputs, attrs} = sampleDilation(random);
      return {inputs: {...inputs, dy: random.floats(dyShape(inputs, attrs))}, attrs};
    },
    reference: ({dy, ...inputs}, attrs) => reference(name, inputs, dy, attrs),
    bad: [{inputs: {x: unit(2), filter: ones(2, 2, 2), dy: ones(3)}, attrs: DILATION, error: /dy/}],
  });
  return [
    gradient(kernel, outputShape, addToWinners),
    gradient(`${kernel}Grad`, (inputs) => inputs[name].shape, takeFromWinners),
  ];
}

/** Few distinct values, so that most windows hold ties, or nothing but NaN or -Infinity. */
function tiedCases(shape, attrs) {
  const random = new Random(`ties ${shape}`);
  return [
    [NaN, -Infinity, -Infinity, 1],
    [...range(9).fill(NaN), 1],
  ].map((values) => {
    const input = build(shape, () => random.pick(values));
    return {inputs: {dy: random.floats(outputShape({x: input}, attrs)), input}, attrs};
  });
}

export const rows = [
  ...averagePooling(
    'AvgPool',
    2,
    [
      ...largeCases(),
      {inputs: {x: row([3, 5])}, attrs: {...PAIRS, pad: PADDED_BY_TWO}, expected: row([0, 4])},
      ...[
        [3e38, 3e38],
        [3e38, 3e38, 3e38],
      ].map((values) => ({
        inputs: {x: row(values)},
        attrs: PAIRS,
        expected: row([3e38]),
      })),
      {
        inputs: {x: filled([1, 200, 200, 1], Math.fround(1.1))},
        attrs: {...WINDOW, filterSize: 200},
        expected: row([1.1]),
      },
      // tfjs-core's spec expects x itself, as if there were no stride and no padding.
      {
        inputs: {x: floats([1, 2, 3, 4], [1, 2, 2, 1])},
        attrs: {filterSize: 1, strides: 2, pad: 1},
        expected: floats([0, 0, 0, 4], [1, 2, 2, 1]),
      },
    ],
    [
      // Each window shares its gradient among its taps inside x, where tfjs counts the padding too.
      {
        inputs: {dy: row([6, 6]), input: row([0, 0])},
        attrs: {filterSize: [1, 2], strides: 1, pad: 'same'},
        expected: row([3, 9]),
      },
    ],
  ),
  ...averagePooling('AvgPool3D', 3),
  ...maxPooling(
    'MaxPool',
    2,
    [
      ...largeCases(),
      {
        inputs: {x: row([NaN, 1, 2, NaN, NaN, NaN])},
        attrs: PAIRS,
        expected: row([1, 2, NaN]),
      },
      {
        inputs: {x: floats([1, 2, 3, 4], [1, 2, 2, 1])},
        attrs: {filterSize: 1, strides: 2, pad: 1},
        expected: floats([-Infinity, -Infinity, -Infinity, 4], [1, 2, 2, 1]),
      },
      {
        inputs: {x: row([2 ** 30 + 1, 2 ** 30], 'int32')},
        attrs: {...PAIRS, pad: PADDED_BY_TWO},
        expected: row([-(2 ** 31), 2 ** 30 + 1], 'int32'),
      },
      {
        inputs: {x: row([0, 1, 0, 0], 'bool')},
        attrs: {...PAIRS, pad: PADDED_BY_TWO},
        expected: row([0, 1, 0], 'bool'),
      },
      {inputs: {x: ones(1, 0, 2, 3)}, attrs: {...WINDOW, pad: 1}},
    ],
    [...tiedCases([2, 5, 7, 6], {...WINDOW, strides: 2}), ...tiedCases([2, 4, 3, 5], WINDOW)],
  ),
  ...maxPooling(
    'MaxPool3D',
    3,
    [
      {
        inputs: {x: floats([NaN, 1, NaN, NaN], [1, 2, 1, 1, 2])},
        attrs: {...WINDOW, filterSize: [2, 1, 1]},
        expected: floats([NaN, 1], [1, 1, 1, 1, 2]),
      },
    ],
    tiedCases([1, 3, 3, 3, 5], WINDOW),
  ),
  {
    kernel: 'MaxPoolWithArgmax',
    sample: withFullWindows((random) => {
      const {inputs, attrs} = samplePooling(random, 2);
      const includeBatchInIndex = random.chance();
      return {inputs, attrs: {...attrs, dimRoundingMode: undefined, includeBatchInIndex}};
    }),
    reference({x}, attrs) {
      const period = attrs.includeBatchInIndex ? x.size : x.size / x.shape[0];
      const indices = winnersOf({x}, attrs).map((tap) => (tap ? tap.x % period : -1), 'int32');
      return [maxima({x}, attrs), indices];
    },
    cases: [
      {
        inputs: {x: floats([-Infinity, -Infinity, NaN, NaN], [2, 1, 2, 1])},
        attrs: PAIRS,
        expected: [floats([-Infinity, NaN], [2, 1, 1, 1]), ints([0, 0], [2, 1, 1, 1])],
      },
      {inputs: {x: row([2 ** 30, 2 ** 30 + 1], 'int32')}, attrs: PAIRS},
    ],
    bad: badWindows(2),
  },
  {
    kernel: 'Dilation2D',
    sample: withFullWindows(sampleDilation),
    reference: maxima,
    cases: [
      {
        inputs: {
          x: row([NaN, 1, 2, NaN, -(2 ** 60), -(2 ** 61)]),
          filter: floats([0, 0], [1, 2, 1]),
        },
        attrs: {...DILATION, strides: 2},
        expected: row([NaN, NaN, -(2 ** 60)]),
      },
      {inputs: {x: row([2 ** 30, 5], 'int32'), filter: ints([1, 2], [1, 2, 1])}, attrs: DILATION},
    ],
    bad: [
      {inputs: {x: unit(2), filter: ones(2, 2)}, attrs: DILATION, error: /filter.*rank/},
      {inputs: {x: unit(2), filter: ones(2, 2, 3)}, attrs: DILATION, error: /channels/},
      {inputs: {x: unit(2), filter: ones(0, 2, 2)}, attrs: DILATION, error: /empty/},
    ],
  },
  ...dilationGradients('Dilation2DBackpropInput', 'x'),
  ...dilationGradients('Dilation2DBackpropFilter', 'filter'),
];
