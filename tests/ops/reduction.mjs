import {array, filled, floats, ints, ones, range, total, zip} from '../support/arrays.mjs';
import {FUSED} from '../support/elementwise.mjs';
import {mapGroups, randomAxes, randomAxis, reducedShape, reduceGroups} from '../support/groups.mjs';
import {Random} from '../support/random.mjs';

const REAL = ['float32', 'float32', 'float32', 'int32', 'bool'];
const BIG = 2 ** 24;
const [INT_MIN, INT_MAX] = [-(2 ** 31), 2 ** 31 - 1];

const widened = (x) => (x.dtype === 'bool' ? 'int32' : x.dtype);
const call = (x, axis, expected) => ({inputs: {x}, attrs: {axis}, expected});
const scalar = (value, dtype) => array([], [value], dtype);

/** Calls on either side of the lengths at which the loops change, or cut a line into segments. */
function longCalls(dtype) {
  const random = new Random('long lines');
  return [
    [[11, 2], 1],
    [[7, 64], 1],
    [[3, 65], 1],
    [[3, 2049], 1],
    [[2, 257, 19], 1],
    [[600, 3], 0],
    [[9, 530], 0],
  ].map(([shape, axis]) => call(random.array(shape, dtype), axis));
}

/** One `odd` element among `usual` ones, at each place of a short row, a long row and a column. */
function oddOneOut(odd, usual, dtype) {
  return [5, 70].flatMap((n) => {
    const x = filled([n, n], usual, dtype).map((v, i) => (i % (n + 1) === 0 ? odd : v));
    return [call(x, 0), call(x, 1)];
  });
}

/** `empty: false` keeps out samples whose result is not finite, and so has no finite differences. */
function reduction(kernel, f, options) {
  const {dtypes = REAL, dtypeOf = (x) => x.dtype, cases, name = 'axis', empty} = options;
  const named = ({attrs: {axis, keepDims}, ...rest}) => ({
    ...rest,
    attrs: {[name]: axis, keepDims},
  });
  return {
    kernel,
    sample(random) {
      const x = random.array(random.shape(0, 5, {empty}), dtypes);
      return named({
        inputs: {x},
        attrs: {axis: randomAxes(random, x.rank), keepDims: random.chance()},
      });
    },
    reference: ({x}, {[name]: axis, keepDims}) =>
      reduceGroups(x, {axis, keepDims}, (values) => f(values, x.dtype), dtypeOf(x)),
    cases: cases.map(named),
    bad: [
      {...call(filled([2, 3], 1, dtypes[0]), 2), error: /out of range/},
      {...call(filled([2, 3], 1, dtypes[0]), [0, -3]), error: /out of range/},
      {...call(filled([2, 3], 1, dtypes[0]), 0.5), error: /integers/},
      {...call(filled([2], 'a', 'string'), 0), error: /but is string/},
    ].map(named),
  };
}

function extremum(kernel, pick, identities, name) {
  const f = (values, dtype) => values.reduce((a, b) => pick(a, b), identities[dtype]);
  const cases = [
    ...longCalls('float32'),
    ...longCalls('int32'),
    ...oddOneOut(NaN, 1),
    ...Object.keys(identities).map((dtype) => call(filled([2, 0], 0, dtype), 1)),
    call(ints([BIG + 1, BIG + 3]), 0),
  ];
  return reduction(kernel, f, {cases, name, empty: false});
}

const logical = (kernel, f, odd) =>
  reduction(kernel, (values) => Number(f(values)), {
    dtypes: ['bool'],
    cases: [...oddOneOut(odd, 1 - odd, 'bool'), call(filled([2, 0], 0, 'bool'), 1)],
  });

function argExtremum(kernel, sign) {
  const first = (values) =>
    values.reduce(
      (best, v, i) => (!Number.isNaN(v) && !(sign * v <= sign * values[best]) ? i : best),
      0,
    );
  const worst = -sign * Infinity;
  return {
    kernel,
    sample(random) {
      const x = random.array(random.shape(1, 5, {empty: false}), REAL);
      return call(x, randomAxis(random, x.rank));
    },
    reference: ({x}, {axis}) => reduceGroups(x, {axis}, first, 'int32'),
    cases: [
      ...longCalls('float32'),
      ...longCalls('int32'),
      ...oddOneOut(worst, NaN),
      ...oddOneOut(NaN, worst),
      ...oddOneOut(NaN, NaN),
      ...oddOneOut(sign * 0, -sign * 0),
      ...oddOneOut(INT_MIN, INT_MAX, 'int32'),
      ...oddOneOut(sign * (BIG + 1), sign * BIG, 'int32'),
      call(floats([NaN, 0, sign]), 0, scalar(2, 'int32')),
      call(ones(0, 3), 1, ints([])),
    ],
    bad: [
      {...call(ones(2, 3), 2), error: /out of range/},
      {...call(ones(2, 0), 1), error: /no element/},
    ],
  };
}

/** The adjoint of Sum, with each term weighted by weight(the number of terms). */
const spread = (kernel, weight) => ({
  kernel,
  sample(random) {
    const shape = random.shape(0, 5, {empty: false});
    const axis = randomAxes(random, shape.length);
    const dy = random.floats(reducedShape(shape, axis, random.chance()));
    return {inputs: {dy}, attrs: {axis, shape}};
  },
  reference({dy}, {axis, shape}) {
    const weights = filled(shape, weight(ones(...shape).size / dy.size));
    return zip([dy.reshape(reducedShape(shape, axis, true)), weights], (a, b) => a * b);
  },
  bad: [{inputs: {dy: ones(3)}, attrs: {axis: 1, shape: [2, 3]}, error: /dy must have shape/}],
});

const product = (values, dtype) =>
  values.reduce((a, b) => (dtype === 'float32' ? a * b : Math.imul(a, b)), 1);

const prod = reduction('Prod', product, {
  dtypeOf: widened,
  cases: [
    call(floats(range(200)), 0, scalar(0)),
    call(floats(range(16).map((i) => 2 ** (i % 2 ? -100 : 100))), 0, scalar(1)),
    // Four rows go together, with each count of factors left over, and the fifth goes alone.
    ...[2, 3, 4, 5, 6, 7].map((length) =>
      call(
        floats(
          range(5 * length).map((i) => 1 + i / 8),
          [5, length],
        ),
        1,
      ),
    ),
    call(ints([4097, 4097]), 0, scalar(16785409, 'int32')),
    call(ones(2, 0), 1, floats([1, 1])),
    ...oddOneOut(NaN, 1),
    ...longCalls('int32'),
  ],
});

/** A sample of Prod whose factors lie near 1 or -1, with a few zeros. */
function sampleProd(random) {
  const {inputs, attrs} = prod.sample(random);
  if (inputs.x.dtype !== 'float32') return {inputs, attrs};
  const zeros = random.pick([0, 2 / inputs.x.size, 0.3]);
  const x = inputs.x.map((v) => (random.chance(zeros) ? 0 : Math.sign(v) * random.real(0.8, 1.2)));
  return {inputs: {x}, attrs};
}

/** A first-order gradient kernel, which its op's row checks against finite differences. */
const fused = (kernel, inputsOf, slope) => ({
  kernel,
  sample(random) {
    const x = random.ints(random.shape(0, 3), -1, 1).map((v) => v, 'float32');
    const axis = randomAxes(random, x.rank);
    const dy = random.floats(reducedShape(x.shape, axis, true));
    return {inputs: {dy, x, ...inputsOf(x, axis)}, attrs: {axis}};
  },
  reference: ({dy, ...inputs}, {axis}) => zip([dy, slope(inputs, axis)], (a, b) => a * b),
  bad: [{inputs: {dy: ones(3), x: ones(2, 3), y: ones(2)}, attrs: {axis: 1}, error: /dy must/}],
  noGradient: FUSED,
});

const othersProduct = (values) => values.map((_, i) => product(values.with(i, 1), 'float32'));

function sharesOfMaximum(values) {
  const isLargest = values.map((value) => Number(value === Math.max(...values)));
  return isLargest.map((weight) => weight / total(isLargest));
}

export const rows = [
  reduction('Sum', total, {
    dtypeOf: widened,
    cases: [
      ...longCalls('float32'),
      ...longCalls('int32'),
      ...oddOneOut(NaN, 1),
      ...oddOneOut(Infinity, 1),
      call(ones(2, 3), [1, -1], floats([3, 3])),
      call(ones(2, 0), 1, floats([0, 0])),
      call(ints([BIG, 1, 2]), 0, scalar(BIG + 3, 'int32')),
      call(ints([INT_MAX, 1]), 0, scalar(INT_MIN, 'int32')),
      // Added one by one in float32, these would be wrong in the fourth digit.
      call(filled([100000], 0.1), 0, scalar(10000)),
      call(filled([100000, 2], 0.1), 0, floats([10000, 10000])),
    ],
  }),
  reduction('Mean', (values) => total(values) / values.length, {
    dtypeOf: () => 'float32',
    cases: [
      ...longCalls('float32'),
      call(ones(2, 0), 1, floats([NaN, NaN])),
      call(ints([BIG + 1, -BIG]), 0, scalar(0.5)),
      call(ints([INT_MAX, INT_MAX]), 0, scalar(INT_MAX)),
    ],
    empty: false,
  }),
  {...prod, sample: sampleProd},
  extremum('Max', Math.max, {float32: -Infinity, int32: INT_MIN, bool: 0}, 'reductionIndices'),
  extremum('Min', Math.min, {float32: Infinity, int32: INT_MAX, bool: 1}),
  logical('All', (values) => values.every(Boolean), 0),
  logical('Any', (values) => values.some(Boolean), 1),
  argExtremum('ArgMax', 1),
  argExtremum('ArgMin', -1),
  spread('SumGrad', () => 1),
  spread('MeanGrad', (terms) => 1 / terms),
  fused(
    'ExtremumGrad',
    (x, axis) => ({y: reduceGroups(x, {axis, keepDims: true}, (values) => Math.max(...values))}),
    ({x}, axis) => mapGroups([x], axis, sharesOfMaximum),
  ),
  fused(
    'ProdGrad',
    () => ({}),
    ({x}, axis) => mapGroups([x], axis, othersProduct),
  ),
  {
    kernel: 'BroadcastTo',
    sample(random) {
      const shape = random.shape();
      return {inputs: {x: random.array(random.broadcastable(shape))}, attrs: {shape}};
    },
    reference: ({x}, {shape}) => zip([x, ones(...shape)], (value) => value, x.dtype),
    bad: [{inputs: {x: ones(2)}, attrs: {shape: [2, 3]}, error: /cannot be broadcast/}],
  },
];
