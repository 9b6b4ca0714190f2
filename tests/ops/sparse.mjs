import {adjoint, array, build, indexAt, ints, ones, range, sizeOf} from '../support/arrays.mjs';
import {one, pointsIn, rowsOf, SUMMABLE, sumInto} from '../support/indices.mjs';

function sampleSegments(random, shape) {
  const count = random.pick([0, 1, 3, 6, 12]);
  return {
    indices: random.ints([count], 0, shape[0] - 1),
    segmentIds: ints(random.ints([count], 0, 4).data.sort()),
  };
}

function segmentSum({data, indices, segmentIds}) {
  const picked = build(
    data.shape.with(0, indices.size),
    (i, ...rest) => data.get(indices.data[i], ...rest),
    data.dtype,
  );
  const shape = data.shape.with(0, (segmentIds.data.at(-1) ?? -1) + 1);
  return sumInto(shape, picked, (index) => index.with(0, segmentIds.data[index[0]]));
}

function segmentMean(inputs) {
  const sums = segmentSum(inputs);
  return sums.map((sum, position) => {
    const [id] = indexAt(sums.shape, position);
    const mean = sum / (inputs.segmentIds.data.filter((other) => other === id).length || 1);
    return sums.dtype === 'int32' ? Math.trunc(mean) : mean;
  });
}

const segments = (indices, ids) => ({indices: ints(indices), segmentIds: ints(ids)});
const badSegments = [
  [segments([0, 3], [0, 1]), /indices\[1\] == 3 out of range/],
  [segments([0, 0, 0], [1, 0, 1]), /not increasing/],
  [segments([0, 0], [-1, 1]), /Segment id -1/],
  [segments([0], [-1]), /must be >= 0/],
  [segments([0], [2 ** 31 - 1]), /limit/],
  [segments([0, 1], [0]), /segmentIds must have shape/],
];

/** The rows of a segment reduction and of its adjoint. */
function segmentRows(kernel, reference, dtypes, cases) {
  return [
    {
      kernel,
      sample(random) {
        const shape = [random.int(1, 6), ...random.shape(0, 2)];
        return {inputs: {data: random.array(shape, dtypes), ...sampleSegments(random, shape)}};
      },
      reference,
      cases,
      bad: [
        ...badSegments.map(([inputs, error]) => ({inputs: {data: ones(3), ...inputs}, error})),
        {inputs: {data: one(1), ...segments([], [])}, error: /rank 1 or more/},
      ],
    },
    {
      kernel: `${kernel}Grad`,
      sample(random) {
        const shape = [random.int(1, 4), ...random.shape(0, 1).map((n) => n % 7)];
        const inputs = sampleSegments(random, shape);
        const dy = random.floats(reference({data: ones(...shape), ...inputs}).shape);
        return {inputs: {dy, ...inputs}, attrs: {shape}};
      },
      reference: ({dy, ...inputs}, {shape}) =>
        adjoint((data) => reference({data, ...inputs}), shape, dy),
      bad: [
        {inputs: {dy: ones(1), ...segments([0], [1])}, attrs: {shape: [3]}, error: /dy must/},
        {inputs: {dy: ones(1), ...segments([3], [0])}, attrs: {shape: [3]}, error: /out of range/},
      ],
    },
  ];
}

function fillEmptyRows({indices, values, denseShape, defaultValue}) {
  const entries = rowsOf(indices).map((point, i) => ({point, value: values.data[i]}));
  const byRow = range(denseShape.data[0]).map((row) => entries.filter((e) => e.point[0] === row));
  const filler = (row) => ({
    point: denseShape.data.map((_, axis) => (axis === 0 ? row : 0)),
    value: defaultValue.get(),
  });
  const result = byRow.flatMap((found, row) => (found.length > 0 ? found : [filler(row)]));
  return [
    ints(
      result.flatMap(({point}) => point),
      [result.length, denseShape.size],
    ),
    array(
      [result.length],
      result.map(({value}) => value),
      values.dtype,
    ),
    array(
      [byRow.length],
      byRow.map((found) => Number(found.length === 0)),
      'bool',
    ),
    ints(entries.map((entry) => result.indexOf(entry))),
  ];
}

const oneEntry = {
  indices: ints([1, 0], [1, 2]),
  values: ones(1),
  denseShape: ints([2, 2]),
  defaultValue: one(0),
};

const reshaping = (point, inputShape, newShape) => ({
  inputIndices: ints(point, [1, point.length]),
  inputShape: ints(inputShape),
  newShape: ints(newShape),
});

export const rows = [
  ...segmentRows('SparseSegmentSum', segmentSum, SUMMABLE),
  ...segmentRows(
    'SparseSegmentMean',
    segmentMean,
    ['float32', 'float32', 'int32'],
    [
      {
        inputs: {data: ints([2 ** 31 - 1, 2 ** 31 - 3]), ...segments([0, 1], [1, 1])},
        expected: ints([0, 2 ** 31 - 2]),
      },
    ],
  ),
  {
    kernel: 'SparseFillEmptyRows',
    sample(random) {
      const shape = random.shape(1, 3);
      const count = shape.includes(0) ? 0 : random.int(0, 8);
      const values = random.array([count]);
      return {
        inputs: {
          indices: pointsIn(random, [count], shape, shape.length),
          values,
          denseShape: ints(shape),
          defaultValue: random.array([], values.dtype),
        },
      };
    },
    reference: fillEmptyRows,
    bad: [
      {inputs: {...oneEntry, denseShape: ints([1, 2])}, error: /1 >= 1/},
      {inputs: {...oneEntry, denseShape: ints([0, 2])}, error: /no rows/},
      {inputs: {...oneEntry, denseShape: ints([-2, 2])}, error: /negative/},
      {inputs: {...oneEntry, denseShape: ints([])}, error: /denseShape must/},
      {inputs: {...oneEntry, indices: ints([-1, 0], [1, 2])}, error: /-1 < 0/},
      {inputs: {...oneEntry, indices: ints([], [1, 0])}, error: /one coordinate/},
      {inputs: {...oneEntry, values: ones(2)}, error: /values must/},
      {inputs: {...oneEntry, defaultValue: one(0, 'int32')}, error: /must be float32/},
    ],
  },
  {
    kernel: 'SparseReshape',
    sample(random) {
      const from = random.shape(0, 4, {empty: false});
      const factors = random.shuffle([...from, 1]);
      const cut = random.int(1, factors.length);
      const to = [random.chance() ? -1 : sizeOf(factors.slice(0, cut)), ...factors.slice(cut)];
      const inputIndices = pointsIn(random, [random.int(0, 6)], from, from.length);
      return {inputs: {inputIndices, inputShape: ints(from), newShape: ints(random.shuffle(to))}};
    },
    reference({inputIndices, inputShape: {data: from}, newShape}) {
      const to = newShape.data.map((n) => (n < 0 ? sizeOf(from) / -sizeOf(newShape.data) : n));
      const moved = rowsOf(inputIndices).map((point) => indexAt(to, array(from).position(point)));
      return [ints(moved.flat(), [moved.length, to.length]), ints(to)];
    },
    cases: [
      {
        inputs: reshaping([999_999_999, 999_999_999], [1e9, 1e9], [1e6, -1, 1e6]),
        expected: [ints([999_999, 999_999, 999_999], [1, 3]), ints([1e6, 1e6, 1e6])],
      },
    ],
    bad: [
      {inputs: reshaping([0, 3], [2, 3], [6]), error: /index 3 is out of range/},
      {inputs: reshaping([0, 0], [2, 3], [5]), error: /6 dense values/},
      {inputs: reshaping([0, 0], [2, 3], [4, -1]), error: /multiple of 4/},
      {inputs: reshaping([0, 0], [2, 3], [-1, -1]), error: /only one/},
      {inputs: reshaping([0, 0], [2, 3], [0, -1]), error: /non-zero/},
      {inputs: reshaping([0, 0], [2, -3], [6]), error: /non-negative/},
      {inputs: reshaping([0], [2, 3], [6]), error: /inputIndices must/},
      {inputs: reshaping([0, 0], [1e9, 1e9], [-1]), error: /limit/},
      {inputs: reshaping([0, 0, 0], [1e9, 1e9, 1e9], [-1]), error: /2\^63/},
    ],
  },
];
