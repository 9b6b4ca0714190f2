import {filled, floats, ints, ones, range, total} from '../support/arrays.mjs';
import {FUSED} from '../support/elementwise.mjs';
import {mapGroups, randomAxis} from '../support/groups.mjs';
import {Random} from '../support/random.mjs';

const DTYPES = ['float32', 'float32', 'float32', 'int32', 'bool'];
const product = (values) => values.reduce((a, b) => a * b, 1);

/** Factors near 1 or -1, so that long products stay in range, and now and then zeros. */
function factors(random, shape) {
  const zeros = random.pick([0, 0.02, 0.3]);
  const factor = (v) => (random.chance(zeros) ? 0 : Math.sign(v) * random.real(0.8, 1.2));
  return random.floats(shape).map(factor);
}

const scanAttrs = (random, {length: rank}) => ({
  axis: randomAxis(random, rank),
  exclusive: random.chance(),
  reverse: random.chance(),
});

/** Applies f to the lines of the arrays, in the direction of the scan. */
function alongLines(arrays, {axis, reverse}, f, dtype) {
  const directed = (line) => (reverse ? line.toReversed() : line);
  return mapGroups(arrays, axis, (...lines) => directed(f(...lines.map(directed))), dtype);
}

const running = (line, exclusive, f) => line.map((_, i) => f(line.slice(0, exclusive ? i : i + 1)));

const cumulative = (kernel, ofFloats, ofInts, cases) => ({
  kernel,
  sample(random) {
    const shape = random.shape(1);
    const x = random.array(shape, DTYPES);
    return {
      inputs: {x: x.dtype === 'float32' ? factors(random, shape) : x},
      attrs: scanAttrs(random, shape),
    };
  },
  reference({x}, attrs) {
    const [f, dtype] = x.dtype === 'float32' ? [ofFloats, 'float32'] : [ofInts, 'int32'];
    return alongLines([x], attrs, (line) => running(line, attrs.exclusive, f), dtype);
  },
  cases: [{inputs: {x: factors(new Random('wide'), [3, 530])}, attrs: {axis: 0}}, ...cases],
  bad: [
    {inputs: {x: ones(2, 3)}, attrs: {axis: -3}, error: /out of range/},
    {inputs: {x: ones()}, attrs: {axis: 0}, error: /out of range/},
  ],
});

function samplePair(random, first, second) {
  const shape = random.shape(1, 4);
  return {
    inputs: {[first]: factors(random, shape), [second]: random.floats(shape)},
    attrs: scanAttrs(random, shape),
  };
}

export const rows = [
  cumulative('Cumsum', total, total, [
    {inputs: {x: ints([2 ** 24, 1, 2])}, expected: ints([2 ** 24, 2 ** 24 + 1, 2 ** 24 + 3])},
    {
      inputs: {x: floats([1, 2, 3, 4], [2, 2])},
      attrs: {axis: -1},
      expected: floats([1, 3, 3, 7], [2, 2]),
    },
    {
      inputs: {x: floats([1, Infinity, NaN])},
      attrs: {exclusive: true},
      expected: floats([0, 1, Infinity]),
    },
    {inputs: {x: filled([50000], 0.1)}, expected: floats(range(50000).map((i) => (i + 1) / 10))},
  ]),
  cumulative('Cumprod', product, (values) => values.reduce((a, b) => Math.imul(a, b), 1), [
    {inputs: {x: ints([4097, 4097])}, expected: ints([4097, 16785409])},
  ]),
  {
    kernel: 'CumprodGrad',
    sample: (random) => samplePair(random, 'x', 'dy'),
    // Cumprod is affine in each element, so its slope there is the change from 0 to 1.
    reference: ({x, dy}, attrs) =>
      alongLines([x, dy], attrs, (line, weights) => {
        const loss = (at) =>
          total(running(at, attrs.exclusive, product).map((y, i) => y * weights[i]));
        return line.map((_, i) => loss(line.with(i, 1)) - loss(line.with(i, 0)));
      }),
    bad: [{inputs: {dy: ones(3), x: ones(2)}, error: /dy must have shape/}],
    noGradient: FUSED,
  },
  {
    kernel: 'LinearRecurrence',
    sample: (random) => samplePair(random, 'a', 'b'),
    reference: ({a, b}, attrs) =>
      alongLines([a, b], attrs, (as, bs) =>
        as.map((_, i) => total(range(i).map((k) => bs[k] * product(as.slice(k + 1, i))))),
      ),
    bad: [{inputs: {a: ones(3), b: ones(2)}, error: /b must have shape/}],
  },
];
