// Indexing by points.
import {adjoint, array, build, filled, floats, ints, ones, range} from '../support/arrays.mjs';
import {forEachElement, one, pointsIn, SUMMABLE, sumInto} from '../support/indices.mjs';

/** A table's shape, points in it with many repeats, and the shape of the slices there. */
function samplePoints(random, minBatchRank) {
  const shape = random.shape(1, 4);
  const firstEmpty = shape.includes(0) ? shape.indexOf(0) : shape.length;
  const depth = random.int(random.chance(0.1) ? 0 : Math.min(1, firstEmpty), firstEmpty);
  const batch = random.shape(minBatchRank, 2).map((n) => n % 8);
  const indices = pointsIn(random, batch, shape, depth);
  return {shape, indices, slices: [...batch, ...shape.slice(depth)]};
}

function sampleScatter(random) {
  const sample = samplePoints(random, 1);
  const [count, depth] = sample.indices.shape;
  const asVector = sample.indices.rank === 2 && depth === 1 && random.chance();
  return asVector ? {...sample, indices: sample.indices.reshape([count])} : sample;
}

/** From an index into the slices to the index into the table. */
const locator = (indices) => (index) => {
  const batch = index.slice(0, indices.rank - 1);
  const point = range(indices.shape.at(-1)).map((axis) => indices.get(...batch, axis));
  return [...point, ...index.slice(batch.length)];
};

const asPoints = (indices) => (indices.rank < 2 ? indices.reshape([indices.size, 1]) : indices);

function overwritten(tensor, indices, updates) {
  const result = tensor.map((value) => value);
  const locate = locator(asPoints(indices));
  forEachElement(updates, (value, index) => (result.data[result.position(locate(index))] = value));
  return result;
}

function slicesShape(shape, indices) {
  return [...indices.shape.slice(0, -1), ...shape.slice(indices.shape.at(-1))];
}

// Its flat position, 3, lies inside a 2x3 table.
const wrapping = ints([0, 3], [1, 2]);
const outOfRange = /index 3 is out of range for axis 1/;
const sparse = {sparseIndices: ints([0, 1]), sparseValues: ones(2), defaultValue: one(0)};

export const rows = [
  {
    kernel: 'GatherNd',
    sample(random) {
      const {shape, indices} = samplePoints(random, 0);
      return {inputs: {params: random.array(shape), indices}};
    },
    reference: ({params, indices}) =>
      build(
        slicesShape(params.shape, indices),
        (...index) => params.get(...locator(indices)(index)),
        params.dtype,
      ),
    bad: [
      {inputs: {params: ones(2, 3), indices: wrapping}, error: outOfRange},
      {
        inputs: {params: ones(2, 3), indices: ints(range(18).fill(0).with(11, 3), [9, 2])},
        error: outOfRange,
      },
      {inputs: {params: ones(2, 3), indices: ints([-1])}, error: /index -1/},
      {inputs: {params: ones(2), indices: ints([0, 0])}, error: /2 coordinates/},
      {inputs: {params: ones(2), indices: one(0, 'int32')}, error: /rank 1 or more/},
    ],
  },
  {
    kernel: 'ScatterNd',
    sample(random) {
      const {shape, indices, slices} = sampleScatter(random);
      return {inputs: {indices, updates: random.array(slices, SUMMABLE)}, attrs: {shape}};
    },
    reference({indices, updates}, {shape}) {
      const sums = sumInto(shape, updates, locator(asPoints(indices)));
      return updates.dtype === 'bool' ? sums.map((sum) => Number(sum > 0), 'bool') : sums;
    },
    bad: [
      {inputs: {indices: wrapping, updates: ones(1)}, attrs: {shape: [2, 3]}, error: outOfRange},
      {inputs: {indices: ints([0]), updates: ones(2)}, attrs: {shape: [4]}, error: /updates must/},
      {inputs: {indices: ints([0]), updates: ones(1)}, attrs: {shape: [0]}, error: /index 0/},
    ],
  },
  {
    kernel: 'TensorScatterUpdate',
    sample(random) {
      const {shape, indices, slices} = sampleScatter(random);
      const tensor = random.array(shape);
      return {inputs: {tensor, indices, updates: random.array(slices, tensor.dtype)}};
    },
    reference: ({tensor, indices, updates}) => overwritten(tensor, indices, updates),
    bad: [
      {inputs: {tensor: ones(2, 3), indices: wrapping, updates: ones(1)}, error: outOfRange},
      {inputs: {tensor: ones(2), indices: ints([0]), updates: ints([1])}, error: /be float32/},
      {inputs: {tensor: ones(2, 3), indices: ints([0]), updates: ones(1, 2)}, error: /have shape/},
    ],
  },
  {
    kernel: 'TensorScatterUpdateGrad',
    sample(random) {
      const shape = random.shape(1, 3).map((n) => (n % 3) + 1);
      const indices = pointsIn(random, [random.int(0, 5)], shape, random.int(1, shape.length));
      return {inputs: {dy: random.floats(shape), indices}};
    },
    reference: ({dy, indices}) =>
      adjoint(
        (updates) => overwritten(filled(dy.shape, 0), indices, updates),
        slicesShape(dy.shape, indices),
        dy,
      ),
    bad: [{inputs: {dy: ones(2, 3), indices: wrapping}, error: outOfRange}],
  },
  {
    kernel: 'SparseToDense',
    sample(random) {
      const outputShape = random.shape(1, 3, {empty: false});
      const count = random.pick([0, 1, 1, 4, 9]);
      const points = pointsIn(random, [count], outputShape, outputShape.length);
      const squeezed = points.reshape(count === 1 && random.chance() ? [] : [count]);
      const sparseValues = random.array(random.chance(0.3) ? [] : [count]);
      return {
        inputs: {
          sparseIndices: outputShape.length === 1 && random.chance(0.7) ? squeezed : points,
          sparseValues,
          defaultValue: random.array([], sparseValues.dtype),
        },
        attrs: {outputShape},
      };
    },
    reference({sparseIndices, sparseValues, defaultValue}, {outputShape}) {
      const {dtype} = sparseValues;
      const values = build([sparseIndices.shape[0] ?? 1], (i) => sparseValues.get(i), dtype);
      return overwritten(filled(outputShape, defaultValue.get(), dtype), sparseIndices, values);
    },
    cases: [
      {
        inputs: {sparseIndices: ints([1, 1]), sparseValues: floats([5, 6]), defaultValue: one(9)},
        attrs: {outputShape: [3]},
        expected: array([3], [9, 6, 9]),
      },
    ],
    bad: [
      {inputs: sparse, attrs: {outputShape: [1]}, error: /index 1 is out of range/},
      {inputs: sparse, attrs: {outputShape: [2, 2]}, error: /1 coordinates/},
      {inputs: {...sparse, sparseValues: ones(3)}, attrs: {outputShape: [2]}, error: /have shape/},
      {inputs: {...sparse, defaultValue: ones(0)}, attrs: {outputShape: [2]}, error: /one value/},
      {inputs: {...sparse, defaultValue: ints([0])}, attrs: {outputShape: [2]}, error: /float32/},
    ],
  },
];
