// Histograms, distinct slices and ranks in a sorted sequence.
import {array, build, filled, floats, ints, ones, permute, range} from '../support/arrays.mjs';
import {one, rowsOf, sumInto} from '../support/indices.mjs';

function sampleHistogram(random, maxRank) {
  const size = random.int(0, 7);
  const x = random.ints(random.shape(0, maxRank), 0, size + 1);
  const shape = random.chance(0.25) ? [0] : random.pick([x.shape, [x.size]]);
  return {
    inputs: {x, weights: random.array(shape, ['float32', 'float32', 'int32'])},
    attrs: {size},
  };
}

function histogram({x, weights}, {size, binaryOutput}, batch) {
  const counting = binaryOutput || weights.size === 0;
  const terms = counting ? filled(x.shape, 1, weights.dtype) : weights.reshape(x.shape);
  const sums = sumInto([...batch, size], terms, (index) =>
    x.get(...index) < size ? [...index.slice(0, batch.length), x.get(...index)] : undefined,
  );
  return binaryOutput ? sums.map((sum) => Math.min(sum, 1)) : sums;
}

const badHistograms = [
  {inputs: {x: ints([1, -1]), weights: ones(0)}, attrs: {size: 2}, error: /non-negative/},
  {inputs: {x: ints([1, 1]), weights: ones(3)}, attrs: {size: 2}, error: /weights must/},
  {inputs: {x: ints([1]), weights: ones(0)}, attrs: {size: -1}, error: /negative/},
];

function unique({x}, attrs) {
  const axis = (attrs.axis + x.rank) % x.rank;
  const order = [axis, ...range(x.rank).filter((other) => other !== axis)];
  const keys = rowsOf(permute(x, order)).map((slice) => slice.join('|'));
  const distinct = [...new Set(keys)];
  const element = (...index) => x.get(...index.with(axis, keys.indexOf(distinct[index[axis]])));
  return [
    build(x.shape.with(axis, distinct.length), element, x.dtype),
    ints(keys.map((key) => distinct.indexOf(key))),
  ];
}

const search = (sortedSequence, values, side, expected) => ({
  inputs: {
    sortedSequence: sortedSequence.reshape([1, sortedSequence.size]),
    values: values.reshape([1, values.size]),
  },
  attrs: {side},
  expected: ints(expected, [1, expected.length]),
});

export const rows = [
  {
    kernel: 'Bincount',
    sample: (random) => sampleHistogram(random, 3),
    reference: (inputs, attrs) => histogram(inputs, attrs, []),
    bad: badHistograms,
  },
  {
    kernel: 'DenseBincount',
    sample(random) {
      const {inputs, attrs} = sampleHistogram(random, 2);
      return {inputs, attrs: {...attrs, binaryOutput: random.chance(0.25)}};
    },
    reference: (inputs, attrs) => histogram(inputs, attrs, inputs.x.shape.slice(0, -1)),
    cases: [
      {
        inputs: {x: ints([1, 1, 2]), weights: ones(0)},
        attrs: {size: 3, binaryOutput: true},
        expected: floats([0, 1, 1]),
      },
    ],
    bad: [
      ...badHistograms,
      {inputs: {x: ints([1], [1, 1, 1]), weights: ones(0)}, attrs: {size: 2}, error: /rank 2/},
    ],
  },
  {
    kernel: 'Unique',
    // Equal floats are a kink, so only the other dtypes get repeated slices.
    sample(random) {
      const pool = random.array(random.shape(1, 3));
      const axis = random.int(0, pool.rank - 1);
      const picks = random.ints([pool.shape[axis]], 0, pool.shape[axis] - 1).data;
      const repeat = (...index) => pool.get(...index.with(axis, picks[index[axis]]));
      const isFloat = pool.dtype === 'float32' || pool.dtype === 'complex64';
      const x = isFloat ? pool : build(pool.shape, repeat, pool.dtype);
      return {inputs: {x}, attrs: {axis: random.chance() ? axis : axis - x.rank}};
    },
    reference: unique,
    cases: [
      {
        inputs: {x: floats([0, NaN, -0, 1.5, NaN, 1.5])},
        attrs: {axis: 0},
        expected: [floats([0, NaN, 1.5]), ints([0, 1, 0, 2, 1, 2])],
      },
      {inputs: {x: ints(range(3000).map((i) => ((i * i) % 1009) << 20))}, attrs: {axis: 0}},
      {
        inputs: {x: ones(3, 0)},
        attrs: {axis: 0},
        expected: [ones(1, 0), ints([0, 0, 0])],
      },
    ],
    bad: [
      {inputs: {x: one(1)}, error: /out of range/},
      {inputs: {x: ones(2)}, attrs: {axis: 1}, error: /out of range/},
    ],
  },
  {
    kernel: 'SearchSorted',
    sample(random) {
      const [batch, length] = random.shape(2, 2);
      const dtypes = ['float32', 'int32', 'int32', 'bool'];
      const unsorted = random.array([batch, length], dtypes);
      const data = rowsOf(unsorted).flatMap((row) => row.sort((a, b) => a - b));
      return {
        inputs: {
          sortedSequence: array(unsorted.shape, data, unsorted.dtype),
          values: random.array([batch, random.int(0, 11)], dtypes),
        },
        attrs: {side: random.pick(['left', 'right'])},
      };
    },
    reference: ({sortedSequence, values}, {side}) =>
      build(
        values.shape,
        (row, i) =>
          rowsOf(sortedSequence)[row].filter((element) =>
            side === 'left' ? element < values.get(row, i) : element <= values.get(row, i),
          ).length,
        'int32',
      ),
    cases: [
      search(floats([-Infinity, 0, Infinity]), floats([-Infinity, Infinity]), 'left', [0, 2]),
      search(floats([-Infinity, 0, Infinity]), floats([-Infinity, Infinity]), 'right', [1, 3]),
      search(ints([16777216, 16777217]), floats([16777216]), 'right', [1]),
    ],
    bad: [
      {inputs: {sortedSequence: ones(3), values: ones(1, 3)}, error: /rank 2/},
      {inputs: {sortedSequence: ones(2, 3), values: ones(1, 3)}, error: /2 rows/},
      {
        inputs: {sortedSequence: ones(1, 3), values: ones(1, 3)},
        attrs: {side: 'up'},
        error: /'up'/,
      },
    ],
  },
];
