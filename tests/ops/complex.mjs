import {array, floats, ones, range, strings, zip} from '../support/arrays.mjs';
import {rows as gatherRows} from './gather.mjs';
import {rows as paddingRows} from './padding.mjs';
import {rows as pointRows} from './points.mjs';
import {rows as reductionRows} from './reduction.mjs';
import {rows as scanRows} from './scan.mjs';
import {rows as slicingRows} from './slicing.mjs';
import {rows as sparseRows} from './sparse.mjs';

const complexes = (data) => array([data.length], data, 'complex64');
const asComplex = (value) => (Array.isArray(value) ? value : [value, 0]);
const sum = ([a, b], [c, d]) => [a + c, b + d];

function part(kernel, name, f, cases) {
  return {
    kernel,
    sample: (random) => ({inputs: {[name]: random.array(random.shape(), 'complex64')}}),
    reference: (inputs) => inputs[name].map(f, 'float32'),
    cases,
    bad: [{inputs: {[name]: ones(2)}, error: /must be complex64/}],
  };
}

/** One operand is complex, and the other of any numeric dtype. */
function binary(kernel, f) {
  return {
    kernel,
    title: 'complex64',
    sample(random) {
      const shape = random.shape();
      const [a, b] = random
        .shuffle(['complex64', ['complex64', 'complex64', 'float32', 'int32', 'bool']])
        .map((dtypes) => random.array(random.broadcastable(shape), dtypes));
      return {inputs: {a, b}};
    },
    reference: ({a, b}) => zip([a, b], (x, y) => f(asComplex(x), asComplex(y)), 'complex64'),
    bad: [{inputs: {a: complexes([[1, 2]]), b: strings(['a'])}, error: /but is string/}],
  };
}

/** From the row of a kernel that is linear in one input, and so acts on each part alone. */
function linear(realRows, kernel, name) {
  const {sample, reference} = realRows.find((row) => row.kernel === kernel);
  return {
    kernel,
    title: 'complex64',
    sample(random) {
      const {inputs, attrs} = sample(random);
      return {inputs: {...inputs, [name]: random.array(inputs[name].shape, 'complex64')}, attrs};
    },
    reference(inputs, attrs) {
      const ofPart = (i) =>
        reference({...inputs, [name]: inputs[name].map((z) => z[i], 'float32')}, attrs);
      return zip([ofPart(0), ofPart(1)], (...parts) => parts, 'complex64');
    },
    bad: [{inputs: {[name]: strings(['a'])}, error: /complex64, but is string/}],
  };
}

const CONVERSIONS = {
  float32: ([real]) => real,
  int32: ([real]) => Math.trunc(real),
  bool: ([real]) => Number(real !== 0),
  complex64: (z) => z,
};

export const rows = [
  {
    kernel: 'Complex',
    sample(random) {
      const shape = random.shape();
      return {
        inputs: {real: random.floats(shape), imag: random.array(shape, ['float32', 'int32'])},
      };
    },
    reference: ({real, imag}) => zip([real, imag], (...parts) => parts, 'complex64'),
    bad: [{inputs: {real: ones(2), imag: ones(1)}, error: /imag.*shape/}],
  },
  part('Real', 'input', ([real]) => real),
  part('Imag', 'input', ([, imag]) => imag),
  part('ComplexAbs', 'x', (z) => Math.hypot(...z), [
    {inputs: {x: complexes([[3 * 2 ** 100, 4 * 2 ** 100]])}, expected: floats([5 * 2 ** 100])},
    {
      inputs: {
        x: complexes([
          [NaN, -Infinity],
          [NaN, 1],
        ]),
      },
      expected: floats([Infinity, NaN]),
    },
  ]),

  binary('Add', sum),
  binary('Sub', ([a, b], [c, d]) => [a - c, b - d]),
  binary('Multiply', ([a, b], [c, d]) => [a * c - b * d, a * d + b * c]),
  {
    kernel: 'Neg',
    title: 'complex64',
    sample: (random) => ({inputs: {x: random.array(random.shape(), 'complex64')}}),
    reference: ({x}) => x.map(([real, imag]) => [-real, -imag]),
    bad: [{inputs: {}, error: /missing/}],
  },
  {
    kernel: 'AddN',
    title: 'complex64',
    sample(random) {
      const shape = random.shape();
      return {inputs: range(random.int(1, 4)).map(() => random.array(shape, 'complex64'))};
    },
    reference: (terms) => zip(terms, (...values) => values.reduce(sum), 'complex64'),
    bad: [{inputs: [complexes([[1, 2]]), ones(1)], error: /one dtype/}],
  },
  {
    kernel: 'Cast',
    title: 'complex64',
    sample(random) {
      const [from, dtype] = random.shuffle(['complex64', random.pick(Object.keys(CONVERSIONS))]);
      return {inputs: {x: random.array(random.shape(), from)}, attrs: {dtype}};
    },
    reference: ({x}, {dtype}) => x.map((value) => CONVERSIONS[dtype](asComplex(value)), dtype),
    bad: [{inputs: {x: complexes([[1, 2]])}, attrs: {dtype: 'string'}, error: /cannot convert/}],
  },

  linear(scanRows, 'Cumsum', 'x'),
  linear(reductionRows, 'Mean', 'x'),
  linear(reductionRows, 'MeanGrad', 'dy'),
  linear(paddingRows, 'MirrorPadGrad', 'dy'),
  linear(gatherRows, 'ScatterAdd', 'x'),
  linear(sparseRows, 'SparseSegmentSumGrad', 'dy'),
  linear(slicingRows, 'StridedSliceGrad', 'dy'),
  linear(reductionRows, 'Sum', 'x'),
  linear(reductionRows, 'SumGrad', 'dy'),
  linear(pointRows, 'TensorScatterUpdateGrad', 'dy'),
];
