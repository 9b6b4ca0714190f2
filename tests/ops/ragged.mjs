// The references work on nested lists, whose leaves are row numbers of the values.
import {array, build, floats, ints, ones, range, total} from '../support/arrays.mjs';
import {indicesBelow, one, splitsFor} from '../support/indices.mjs';

/** The row lengths of each ragged axis, from the outermost in, and values that fill them. */
function sampleRagged(random) {
  const levels = [];
  let count = random.int(0, 5);
  for (let depth = random.int(1, 3); depth > 0; depth--) {
    levels.push(random.ints([count], 0, 3).data);
    count = total(levels.at(-1));
  }
  return {levels, values: random.array([count, ...random.shape(0, 2).map((n) => n % 4)])};
}

const lengthsIn = ({data}) => data.slice(1).map((end, row) => end - data[row]);

function nest(levels, count) {
  return levels.reduceRight((items, lengths) => {
    const ends = splitsFor(lengths).data;
    return lengths.map((_, row) => items.slice(ends[row], ends[row + 1]));
  }, range(count));
}

function raggedGather({paramsNestedSplits, paramsDenseValues: values, indices}) {
  const params = nest(paramsNestedSplits.map(lengthsIn), values.shape[0]);
  const select = (index) =>
    index.length === indices.rank
      ? params[indices.get(...index)]
      : range(indices.shape[index.length]).map((i) => select([...index, i]));
  let items = select([]);
  const outputs = range(indices.rank + paramsNestedSplits.length - 1).map(() => {
    const splits = splitsFor(items.map((row) => row.length));
    items = items.flat();
    return splits;
  });
  const element = (i, ...rest) => values.get(items[i], ...rest);
  return [...outputs, build(values.shape.with(0, items.length), element, values.dtype)];
}

function toTensor({shape, values, defaultValue, rowPartitionTensors}, {rowPartitionTypes}) {
  const levels = [];
  let rows = rowPartitionTensors[0].data[0];
  rowPartitionTensors.forEach((tensor, i) => {
    if (rowPartitionTypes[i] === 'FIRST_DIM_SIZE') return;
    const countOf = (row) => tensor.data.filter((id) => id === row).length;
    levels.push(
      rowPartitionTypes[i] === 'ROW_SPLITS' ? lengthsIn(tensor) : range(rows).map(countOf),
    );
    rows = total(levels.at(-1));
  });
  const nested = nest(levels, values.shape[0]);
  const natural = [
    nested.length,
    ...levels.map((n) => Math.max(0, ...n)),
    ...values.shape.slice(1),
  ];
  const element = (...index) => {
    const row = index.slice(0, levels.length + 1).reduce((list, i) => list?.[i], nested);
    const rest = index.slice(levels.length + 1);
    return row === undefined ? defaultValue.get(...rest) : values.get(row, ...rest);
  };
  const dense = natural.map((length, axis) => (shape.data[axis] >= 0 ? shape.data[axis] : length));
  return build(dense, element, values.dtype);
}

function sampleToTensor(random) {
  const {levels, values} = sampleRagged(random);
  const sized = random.chance();
  const types = levels.map((_, i) =>
    (i > 0 || sized) && random.chance(0.7) ? 'VALUE_ROWIDS' : 'ROW_SPLITS',
  );
  const tensors = levels.map((lengths, i) =>
    types[i] === 'ROW_SPLITS'
      ? splitsFor(lengths)
      : ints(lengths.flatMap((length, row) => range(length).fill(row))),
  );
  const element = values.shape.slice(1);
  const shape = [...range(levels.length + 1).map(() => random.int(1, 4)), ...element];
  return {
    inputs: {
      shape: random.chance(0.2)
        ? one(-1, 'int32')
        : ints(shape.map((n) => random.pick([n, n, -1]))),
      values,
      defaultValue: random.array(random.broadcastable(element), values.dtype),
      rowPartitionTensors: sized ? [one(levels[0].length, 'int32'), ...tensors] : tensors,
    },
    attrs: {rowPartitionTypes: sized ? ['FIRST_DIM_SIZE', ...types] : types},
  };
}

function raggedRange({starts, limits, deltas}) {
  const count = starts.shape[0] ?? limits.shape[0] ?? deltas.shape[0] ?? 1;
  const lists = range(count).map((row) => {
    const [start, limit, delta] = [starts, limits, deltas].map((x) => x.get(row));
    const list = [];
    for (let value = start; delta > 0 ? value < limit : value > limit; value += delta) {
      list.push(value);
    }
    return list;
  });
  const values = lists.flat();
  return [
    splitsFor(lists.map((list) => list.length)),
    array([values.length], values, starts.dtype),
  ];
}

const gathering = (splits, indices, error) => ({
  inputs: {
    paramsNestedSplits: splits.map((level) => ints(level)),
    paramsDenseValues: ones(3),
    indices: ints(indices),
  },
  error,
});

const padding = (partitions, error, changes = {}) => ({
  inputs: {
    shape: one(-1, 'int32'),
    values: ones(3),
    defaultValue: one(0),
    rowPartitionTensors: Object.values(partitions).map((data) => ints(data)),
    ...changes,
  },
  attrs: {rowPartitionTypes: Object.keys(partitions)},
  error,
});

const ranging = (starts, limits, deltas, make = floats) => ({
  starts: make(starts),
  limits: make(limits),
  deltas: make(deltas),
});

export const rows = [
  {
    kernel: 'RaggedGather',
    sample(random) {
      const {levels, values} = sampleRagged(random);
      const shape = random.shape(0, 3).map((n) => n % 4);
      const indices = indicesBelow(random, shape, levels[0].length);
      return {
        inputs: {paramsNestedSplits: levels.map(splitsFor), paramsDenseValues: values, indices},
      };
    },
    reference: raggedGather,
    bad: [
      gathering([[0, 1, 3]], [2], /2 is not in \[0, 2\)/),
      gathering([[0, 2, 1]], [0], /ascending/),
      gathering([[-1, 3]], [0], /non-negative/),
      gathering([[0, 4]], [0], /past values/),
      gathering(
        [
          [0, 2],
          [0, 3],
        ],
        [0],
        /past values/,
      ),
      gathering([[]], [], /may not be empty/),
      gathering([], [], /must not be empty/),
      {inputs: {paramsDenseValues: ones(3), indices: ints([])}, error: /array of tensors/},
    ],
  },
  {
    kernel: 'RaggedTensorToTensor',
    sample: sampleToTensor,
    reference: toTensor,
    cases: [
      {
        ...padding({FIRST_DIM_SIZE: [2 ** 31 - 1], VALUE_ROWIDS: [0, 1, 2e9]}, undefined, {
          shape: ints([2, 2]),
        }),
        expected: floats([1, 0, 1, 0], [2, 2]),
      },
    ],
    bad: [
      padding({ROW_SPLITS: [0, 4]}, /describe 4 values/),
      padding({ROW_SPLITS: [1, 3]}, /start at 0/),
      padding({ROW_SPLITS: [0, 4, 3]}, /ascending/),
      padding({FIRST_DIM_SIZE: [1], ROW_SPLITS: [0, 1, 3]}, /describe 2 rows/),
      padding({FIRST_DIM_SIZE: [2], VALUE_ROWIDS: [0, 1, 2]}, /row id 2/),
      padding({FIRST_DIM_SIZE: [2], VALUE_ROWIDS: [1, 0, 1]}, /sorted/),
      padding({FIRST_DIM_SIZE: [3]}, /needs a partition/),
      padding({VALUE_ROWIDS: [0, 0, 0]}, /needs FIRST_DIM_SIZE/),
      padding({ROW_LENGTHS: [3]}, /drawn from/),
      padding({}, /must not be empty/),
      padding({ROW_SPLITS: [0, 3]}, /incompatible/, {shape: ints([1, 3, 1])}),
      padding({ROW_SPLITS: [0, 3]}, /incompatible/, {shape: ints([1, 3, 1]), values: ones(3, 2)}),
      padding({ROW_SPLITS: [0, 3]}, /negative/, {shape: ints([1, -2])}),
      padding({ROW_SPLITS: [0, 3]}, /broadcast/, {defaultValue: ones(3)}),
    ],
  },
  {
    kernel: 'RaggedRange',
    sample(random) {
      const count = random.int(0, 5);
      const dtype = random.pick(['float32', 'float32', 'int32']);
      const operand = () => random.array(random.chance(0.3) ? [] : [count], dtype);
      const deltas = operand().map((delta) => (Math.abs(delta) < 0.2 ? 1 : delta));
      return {inputs: {starts: operand(), limits: operand(), deltas}};
    },
    reference: raggedRange,
    cases: [
      {
        inputs: ranging([-(2 ** 31)], [2 ** 31 - 1], [2 ** 31 - 1], ints),
        expected: [ints([0, 3]), ints([-(2 ** 31), -1, 2 ** 31 - 2])],
      },
    ],
    bad: [
      {inputs: ranging([0], [1], [0]), error: /delta != 0/},
      {inputs: ranging([0], [NaN], [1]), error: /not a finite range/},
      {inputs: ranging([0], [Infinity], [1]), error: /<= 2147483647/},
      {inputs: ranging([0, 0], [2e9, 2e9], [1, 1]), error: /limit/},
      {inputs: ranging([0, 0], [1], [1]), error: /same shape/},
      {inputs: {...ranging([0], [1], [1]), limits: ones(1, 1)}, error: /scalar or vector/},
      {inputs: {...ranging([0], [1], [1]), deltas: ints([1])}, error: /must be float32/},
    ],
  },
  {
    kernel: 'RaggedCoordinates',
    sample: (random) => ({inputs: {splits: splitsFor(random.ints([random.int(0, 6)], 0, 3).data)}}),
    reference: ({splits}) => [
      ints(lengthsIn(splits).flatMap((length, row) => range(length).fill(row))),
      ints(lengthsIn(splits).flatMap((length) => range(length))),
    ],
    bad: [
      {inputs: {splits: ints([1, 2])}, error: /start at 0/},
      {inputs: {splits: ints([0, 2, 1])}, error: /ascending/},
    ],
  },
];
