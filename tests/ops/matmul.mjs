import {
  array,
  broadcastShapes,
  build,
  filled,
  floats,
  indexAt,
  ints,
  ones,
  range,
  sizeOf,
  total,
} from '../support/arrays.mjs';
import {fusedRow} from '../support/fusion.mjs';
import {Random} from '../support/random.mjs';

function matMul({a, b}, {transposeA, transposeB}) {
  const oriented = (pair, transposed) => (transposed ? pair.toReversed() : pair);
  const [rows, depth] = oriented(a.shape.slice(-2), transposeA);
  const [, columns] = oriented(b.shape.slice(-2), transposeB);
  const batch = broadcastShapes(a.shape.slice(0, -2), b.shape.slice(0, -2));
  const [aRow, aStep] = transposeA ? [1, rows] : [depth, 1];
  const [bStep, bColumn] = transposeB ? [1, depth] : [columns, 1];
  const element = (...index) => {
    const [i, j] = index.splice(-2);
    const left = a.position([...index, 0, 0]) + i * aRow;
    const right = b.position([...index, 0, 0]) + j * bColumn;
    let sum = 0;
    for (let k = 0; k < depth; k++) sum += a.data[left + k * aStep] * b.data[right + k * bStep];
    return sum;
  };
  return build([...batch, rows, columns], element, a.dtype);
}

function operands(random, [rows, depth, columns], attrs, batch = [], dtype = 'float32') {
  const operand = (pair, transposed) =>
    random.array(
      [...random.broadcastable(batch), ...(transposed ? pair.toReversed() : pair)],
      dtype,
    );
  return {
    inputs: {
      a: operand([rows, depth], attrs.transposeA),
      b: operand([depth, columns], attrs.transposeB),
    },
    attrs,
  };
}

function sampleMatMul(random, dtype) {
  const size = () => (random.chance(0.03) ? 0 : random.int(1, random.pick([2, 9, 21])));
  const attrs = {transposeA: random.chance(), transposeB: random.chance()};
  const batch = range(random.pick([0, 0, 1, 2, 3])).map(() => random.int(1, 3));
  return operands(random, [size(), size(), size()], attrs, batch, dtype);
}

// Past each block size: several blocks of the depth, columns and rows, and slices of the depth.
const LARGE = [
  [13, 530, 130],
  [300, 70, 75],
  [7, 2100, 9],
  [1, 300, 77],
  [90, 601, 1],
  [8, 70, 1100],
];
const largeCases = LARGE.flatMap((sizes) =>
  range(4).map((bits) =>
    operands(new Random(`${sizes}`), sizes, {transposeA: bits > 1, transposeB: bits % 2 === 1}),
  ),
);

const batchMatMul = {
  kernel: 'BatchMatMul',
  sample: (random) => sampleMatMul(random, 'float32'),
  reference: matMul,
  cases: [
    ...largeCases,
    {
      inputs: {a: floats([1, NaN, 2, 3], [2, 2]), b: floats([Infinity, 0, 1, 0], [2, 2])},
      expected: floats([NaN, NaN, Infinity, 0], [2, 2]),
    },
  ],
  bad: [
    {inputs: {a: ones(2, 3), b: ones(2, 3)}, error: /inner dimensions/},
    {inputs: {a: ones(3), b: ones(3, 1)}, error: /rank 2/},
    {inputs: {a: ones(2, 1, 3), b: ones(3, 3, 1)}, error: /broadcast/},
    {inputs: {a: filled([1, 1], 'a', 'string'), b: ones(1, 1)}, error: /string/},
    {inputs: {a: ones(70000, 0), b: ones(0, 70000)}, error: /limit/},
  ],
};

function einsum(inputs, {equation}) {
  const [left, output] = equation.replaceAll(' ', '').split('->');
  const terms = left.split(',').map((term) => [...term]);
  const sizes = new Map(
    terms.flatMap((term, i) => term.map((l, axis) => [l, inputs[i].shape[axis]])),
  );
  const summed = [...sizes.keys()].filter((label) => !output.includes(label));
  const labels = [...output, ...summed];
  const summedShape = summed.map((label) => sizes.get(label));
  const product = (index) =>
    terms.reduce(
      (p, term, i) => p * inputs[i].get(...term.map((l) => index[labels.indexOf(l)])),
      1,
    );
  return build(
    [...output].map((label) => sizes.get(label)),
    (...index) =>
      total(
        range(sizeOf(summedShape)).map((at) => product([...index, ...indexAt(summedShape, at)])),
      ),
    inputs[0].dtype,
  );
}

function sampleEinsum(random) {
  const sizes = Object.fromEntries([...'ijklm'].map((label) => [label, random.int(1, 4)]));
  if (random.chance(0.05)) sizes.k = 0;
  const some = (labels) => random.shuffle(labels).filter(() => random.chance(0.6));
  const terms = range(random.pick([1, 2, 2, 2])).map(() => some(Object.keys(sizes)));
  const dtype = random.chance(0.15) ? 'int32' : 'float32';
  const output = some([...new Set(terms.flat())]).join('');
  return {
    inputs: terms.map((term) =>
      random.array(
        term.map((label) => sizes[label]),
        dtype,
      ),
    ),
    attrs: {equation: `${terms.map((term) => term.join('')).join(', ')}->${output}`},
  };
}

const badEinsum = (equation, inputs, error) => ({inputs, attrs: {equation}, error});

export const rows = [
  batchMatMul,
  {
    ...batchMatMul,
    title: 'int32',
    sample: (random) => sampleMatMul(random, 'int32'),
    cases: [
      {
        inputs: {a: ints([4097, 1], [1, 2]), b: ints([4097, 2], [2, 1])},
        expected: array([1, 1], [4097 * 4097 + 2], 'int32'),
      },
    ],
  },
  fusedRow('_FusedMatMul', batchMatMul, {inputs: {a: ones(2, 3), b: ones(3, 2)}, attrs: {}}),
  {
    kernel: 'Einsum',
    sample: sampleEinsum,
    reference: einsum,
    bad: [
      badEinsum('ij,jk', [ones(2, 2), ones(2, 2)], /one arrow/),
      badEinsum('ii->i', [ones(2, 2)], /repeated/),
      badEinsum('ij->k', [ones(2, 2)], /label k not present/),
      badEinsum('ijk->i', [ones(2, 2)], /3 labels/),
      badEinsum('i,i->', [ones(2), ones(3)], /dimension 2 at axis 0/),
      badEinsum('i,i->', [ones(2)], /Expected 2 input/),
      badEinsum('i,i,i->', [ones(2), ones(2), ones(2)], /more than 2/),
      badEinsum('...i->i', [ones(2)], /ellipsis/),
    ],
  },
];
