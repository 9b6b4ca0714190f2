import {adjoint, filled, floats, ones, range, total, zip} from '../support/arrays.mjs';
import {FUSED} from '../support/elementwise.mjs';
import {mapGroups, randomAxis} from '../support/groups.mjs';
import {Random} from '../support/random.mjs';

function logSoftmax(row) {
  const largest = Math.max(...row);
  const logTotal = Math.log(total(row.map((v) => Math.exp(v - largest))));
  return row.map((v) => v - largest - logTotal);
}

/** Every short length, and long ones, with enough rows to fill a chunk and leave a ragged end. */
const ROW_SHAPES = [...range(34).map((i) => [5, i + 1]), [515, 2], [203, 10], [2, 4101]];

/** Rows of either kind that start with these values, and go on with `rest`. */
const startingWith = (values, rest) =>
  [6, 40].map((n) => floats(range(n).map((i) => values[i] ?? rest)));

function softmax(kernel, name, f) {
  const random = new Random(kernel);
  const inputs = [
    ...ROW_SHAPES.map((shape) => random.floats(shape, -5, 5)),
    ...startingWith([900, 900, -900], -Infinity),
    ...startingWith([-1000], -1001),
    ...startingWith([1, NaN], 2),
    ...startingWith([1, Infinity], 2),
    ...startingWith([], -Infinity),
    floats([1, 2, NaN, 4, 5, 6], [3, 2]),
  ];
  return {
    kernel,
    sample(random) {
      const logits = random.array(random.shape(1), ['float32', 'float32', 'float32', 'int32']);
      return {
        inputs: {logits},
        attrs: {[name]: random.pick([-1, randomAxis(random, logits.rank)])},
      };
    },
    reference: ({logits}, {[name]: axis = -1}) =>
      mapGroups([logits], axis, (row) => logSoftmax(row).map(f)),
    cases: inputs.map((logits) => ({inputs: {logits}})),
    bad: [
      {inputs: {logits: ones(2, 3)}, attrs: {[name]: 2}, error: /out of range/},
      {inputs: {logits: ones()}, error: /out of range/},
    ],
  };
}

/** slope(y, i, j) is the derivative of a row's output i by its logit j. */
const softmaxGradient = (kernel, name, f, slope) => ({
  kernel,
  sample(random) {
    const shape = random.shape(1, 3);
    const axis = randomAxis(random, shape.length);
    const y = mapGroups([random.floats(shape)], axis, (row) => logSoftmax(row).map(f));
    return {inputs: {dy: random.floats(shape), y}, attrs: {[name]: axis}};
  },
  reference: ({dy, y}, {[name]: axis}) =>
    mapGroups([dy, y], axis, (weights, row) =>
      row.map((_, j) => total(weights.map((weight, i) => weight * slope(row, i, j)))),
    ),
  bad: [{inputs: {dy: ones(2), y: ones(3)}, error: /dy must have shape/}],
  noGradient: FUSED,
});

function sampleBatchNorm(random, maxRank) {
  const shape = random.shape(1, maxRank);
  const perChannel = random.chance();
  const parameter = (low, high) =>
    random.floats(perChannel ? shape.slice(-1) : random.broadcastable(shape), low, high);
  const optional = () => (random.chance(0.7) ? parameter() : undefined);
  return {
    inputs: {
      x: random.floats(shape),
      mean: parameter(),
      variance: parameter(0.5, 2),
      scale: optional(),
      offset: optional(),
    },
    attrs: {varianceEpsilon: random.pick([undefined, 0, 0.1])},
  };
}

const batchNorm = ({x, mean, variance, scale, offset}, {varianceEpsilon = 0.001}) =>
  zip(
    [x, mean, variance, scale ?? ones(), offset ?? filled([], 0)],
    (value, m, v, s, o) => ((value - m) / Math.sqrt(v + varianceEpsilon)) * s + o,
  );

/** The gradient of f at x, from its central difference along each direction. */
function pulledBack(f, x, dy) {
  const step = 1e-6;
  const moved = (direction, by) => f(zip([x, direction], (value, d) => value + by * d));
  const slope = (d) => zip([moved(d, step), moved(d, -step)], (a, b) => (a - b) / (2 * step));
  return adjoint(slope, x.shape, dy);
}

const windowSum = ({x}, {depthRadius = 5}) =>
  mapGroups([x], -1, (row) =>
    row.map((_, i) => total(row.slice(Math.max(0, i - depthRadius), i + depthRadius + 1))),
  );

function localResponse({x}, attrs) {
  const {bias = 1, alpha = 1, beta = 0.5} = attrs;
  const energy = windowSum({x: x.map((v) => v * v)}, attrs);
  return zip([x, energy], (value, e) => value / (bias + alpha * e) ** beta);
}

const responseAttrs = (random) => ({
  depthRadius: random.pick([0, 1, 2, 3, 5, 12, 2 ** 31 - 1]),
  bias: random.real(0.5, 2),
  alpha: random.real(0, 1),
  beta: random.pick([0.5, 0.75, 1, random.real(0, 2)]),
});

const NEGATIVE_RADIUS = {attrs: {depthRadius: -1}, error: /must not be negative/};

export const rows = [
  softmax('Softmax', 'dim', Math.exp),
  softmax('LogSoftmax', 'axis', Number),
  softmaxGradient('SoftmaxGrad', 'dim', Math.exp, (y, i, j) => y[i] * (Number(i === j) - y[j])),
  softmaxGradient('LogSoftmaxGrad', 'axis', Number, (y, i, j) => Number(i === j) - Math.exp(y[j])),
  {
    kernel: 'FusedBatchNorm',
    sample: (random) => sampleBatchNorm(random, 5),
    reference: batchNorm,
    cases: [
      {
        inputs: {x: floats([1e7 + 1, 1e7 - 2]), mean: floats([1e7]), variance: floats([9])},
        attrs: {varianceEpsilon: 0},
        expected: floats([1 / 3, -2 / 3]),
      },
    ],
    bad: [
      {inputs: {x: ones(2, 3), mean: ones(2), variance: ones(3)}, error: /cannot be broadcast/},
      {inputs: {x: ones(3), mean: ones(3), variance: ones(3), offset: ones(2, 3)}, error: /cannot/},
      {inputs: {x: ones(3), mean: ones(3)}, error: /variance is missing/},
    ],
  },
  {
    kernel: 'LRN',
    sample: (random) => ({
      inputs: {x: random.floats(random.shape(1, 4))},
      attrs: responseAttrs(random),
    }),
    reference: localResponse,
    cases: [{inputs: {x: new Random('LRN').floats([2, 20, 15, 7])}}],
    bad: [
      {inputs: {x: ones(1, 1, 1, 3)}, ...NEGATIVE_RADIUS},
      {inputs: {x: ones()}, error: /rank/},
    ],
  },
  {
    kernel: 'LRNGrad',
    sample(random) {
      const x = random.floats([1, random.int(1, 2), 1, random.int(1, 14)]);
      const attrs = responseAttrs(random);
      return {inputs: {x, y: localResponse({x}, attrs), dy: random.floats(x.shape)}, attrs};
    },
    reference: ({x, dy}, attrs) => pulledBack((at) => localResponse({x: at}, attrs), x, dy),
    bad: [{inputs: {x: ones(3), y: ones(2), dy: ones(3)}, error: /y must have shape/}],
    noGradient: FUSED,
  },
  {
    kernel: 'LRNWindowSum',
    sample: (random) => ({
      inputs: {x: random.floats(random.shape(1, 3))},
      attrs: {depthRadius: random.int(0, 20)},
    }),
    reference: windowSum,
    cases: [{inputs: {x: floats([Infinity, 1, 1, 1, 1, NaN])}, attrs: {depthRadius: 1}}],
    bad: [{inputs: {x: ones(3)}, ...NEGATIVE_RADIUS}],
  },
];
