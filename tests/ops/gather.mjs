// Indexing along one axis.
import {array, build, filled, floats, ints, ones, range} from '../support/arrays.mjs';
import {indicesBelow, SUMMABLE, sumInto, zeroOf} from '../support/indices.mjs';

/** With `strays`, some indices lie outside the axis. */
function sampleGather(random, dtypes, strays) {
  const x = random.array(random.shape(1, 4), dtypes);
  const axis = random.int(0, x.rank - 1);
  const batchDims = random.chance() ? 0 : random.int(0, axis);
  const extra = random.chance(0.15) ? [random.int(8, 20)] : random.shape(0, 2).map((n) => n % 5);
  const shape = [...x.shape.slice(0, batchDims), ...extra];
  const indices = strays
    ? random.ints(shape, -2, x.shape[axis] + 1)
    : indicesBelow(random, shape, x.shape[axis]);
  const fromEnd = batchDims < indices.rank && random.chance(0.3);
  return {
    inputs: {x, indices},
    attrs: {
      axis: random.chance() ? axis : axis - x.rank,
      batchDims: fromEnd ? batchDims - indices.rank : batchDims,
    },
  };
}

/** The shape of the gathered array, and the index in the table of each of its elements, if any. */
function geometry(table, indices, attrs) {
  const axis = (attrs.axis + table.length) % table.length;
  const batchDims = attrs.batchDims < 0 ? attrs.batchDims + indices.rank : (attrs.batchDims ?? 0);
  const own = indices.shape.slice(batchDims);
  return {
    shape: table.toSpliced(axis, 1, ...own),
    source(index) {
      const row = indices.get(
        ...index.slice(0, batchDims),
        ...index.slice(axis, axis + own.length),
      );
      return row >= 0 && row < table[axis] ? index.toSpliced(axis, own.length, row) : undefined;
    },
  };
}

function gather({x, indices}, attrs) {
  const {shape, source} = geometry(x.shape, indices, attrs);
  const element = (...index) => (source(index) ? x.get(...source(index)) : zeroOf(x.dtype));
  return build(shape, element, x.dtype);
}

/** A table, and a row for each index. Some indices repeat, and some lie outside the table. */
function sampleRows(random) {
  const x = random.floats(random.shape(1, 3));
  const indices = random.ints(random.shape(0, 2), -1, x.shape[0]);
  return {x, rows: random.floats([...indices.shape, ...x.shape.slice(1)]), indices};
}

const pair = {x: ones(2, 3), indices: ints([0, 1])};
const manyTenths = 200_000;

export const rows = [
  {
    kernel: 'GatherV2',
    sample: (random) => sampleGather(random, undefined, false),
    reference: gather,
    cases: [
      {
        inputs: {x: ints([2 ** 31 - 1, 16777217]), indices: ints([1, 0])},
        attrs: {axis: 0},
        expected: ints([16777217, 2 ** 31 - 1]),
      },
      {
        inputs: {
          x: build([2, 3, 5, 3], (...i) => Number(i.join(''))),
          indices: build([2, 2000], (b, i) => (b + i * i) % 5, 'int32'),
        },
        attrs: {axis: 2, batchDims: 1},
      },
    ],
    bad: [
      {inputs: {...pair, indices: ints([2])}, attrs: {axis: 0}, error: /2 is not in \[0, 1\]/},
      {inputs: {...pair, indices: ints(range(20).fill(0).with(13, -1))}, error: /-1 is not in/},
      {inputs: {x: ones(0, 3), indices: ints([0])}, error: /0 is not in/},
      {inputs: {...pair, indices: floats([0])}, error: /indices must be int32/},
      {inputs: pair, attrs: {axis: 2}, error: /axis 2 is out of range/},
      {inputs: pair, attrs: {axis: 0, batchDims: 1}, error: /less than or equal to axis/},
      {inputs: pair, attrs: {axis: 1, batchDims: -2}, error: /batchDims in the range/},
      {inputs: {...pair, indices: ints([0])}, attrs: {axis: 1, batchDims: 1}, error: /be equal/},
    ],
  },
  {
    kernel: 'GatherOrZero',
    sample: (random) => sampleGather(random, SUMMABLE, true),
    reference: gather,
    bad: [{inputs: pair, attrs: {axis: -3}, error: /out of range/}],
  },
  {
    kernel: 'ScatterAdd',
    sample(random) {
      const {inputs, attrs} = sampleGather(random, 'float32', true);
      const {shape} = inputs.x;
      const x = random.floats(geometry(shape, inputs.indices, attrs).shape);
      return {inputs: {x, indices: inputs.indices}, attrs: {...attrs, shape}};
    },
    reference: ({x, indices}, attrs) =>
      sumInto(attrs.shape, x, geometry(attrs.shape, indices, attrs).source),
    cases: [
      {
        inputs: {
          x: build([2, 2500, 17], (b, i, j) => ((b + i * j) % 7) - 2),
          indices: build([2, 2500], (b, i) => (b + i * i) % 6, 'int32'),
        },
        attrs: {shape: [2, 5, 17], axis: 1, batchDims: 1},
      },
    ],
    bad: [
      {inputs: pair, attrs: {shape: [5, 4]}, error: /x must have shape \[2,4\]/},
      {inputs: pair, attrs: {shape: [-1, 3]}, error: /negative/},
    ],
  },
  {
    kernel: 'RowTotals',
    noGradient: 'an assignment follows it',
    sample(random) {
      const {rows: x, indices} = sampleRows(random);
      return {inputs: {x, indices}};
    },
    reference({x, indices}) {
      const width = x.data.length / indices.data.length;
      const totalAt = (at) =>
        indices.data
          .map((id, row) =>
            id === indices.data[Math.floor(at / width)] ? x.data[row * width + (at % width)] : 0,
          )
          .reduce((a, b) => a + b, 0);
      return array(x.shape, range(x.data.length).map(totalAt));
    },
    bad: [{inputs: {x: ones(3, 2), indices: ints([0, 1])}, error: /start with/}],
  },
  {
    kernel: 'OverwriteRows',
    noGradient: 'an assignment follows it',
    sample: (random) => ({inputs: sampleRows(random)}),
    reference({x, rows: list, indices}) {
      const width = x.data.length / x.shape[0];
      const valueAt = (at) => {
        const last = indices.data.lastIndexOf(Math.floor(at / width));
        return last < 0 ? x.data[at] : list.data[last * width + (at % width)];
      };
      return array(x.shape, range(x.data.length).map(valueAt));
    },
    bad: [
      {inputs: {...pair, rows: ones(2, 2)}, error: /rows must have shape \[2,3\]/},
      {inputs: {...pair, x: ones(), rows: ones(2)}, error: /not be a scalar/},
    ],
  },
  {
    kernel: 'UnsortedSegmentSum',
    sample(random) {
      const x = random.array(random.shape(1, 4), SUMMABLE);
      const numSegments = random.int(0, 5);
      const idRank = random.chance(0.7) ? 1 : random.int(0, x.rank);
      const segmentIds = random.ints(x.shape.slice(0, idRank), -1, numSegments - 1);
      return {inputs: {x, segmentIds}, attrs: {numSegments}};
    },
    reference: ({x, segmentIds}, {numSegments}) =>
      sumInto([numSegments, ...x.shape.slice(segmentIds.rank)], x, (index) => {
        const id = segmentIds.get(...index.slice(0, segmentIds.rank));
        return id < 0 ? undefined : [id, ...index.slice(segmentIds.rank)];
      }),
    cases: [
      {
        inputs: {x: ints([16777216, 1, 2 ** 31 - 1, 1]), segmentIds: ints([0, 0, 1, 1])},
        attrs: {numSegments: 2},
        expected: ints([16777217, -(2 ** 31)]),
      },
      {
        inputs: {x: floats([NaN, Infinity, 1]), segmentIds: ints([0, 1, 2])},
        attrs: {numSegments: 3},
        expected: floats([NaN, Infinity, 1]),
      },
      // One running float32 sum is off by 0.2% here.
      {
        inputs: {x: filled([manyTenths], 0.1), segmentIds: filled([manyTenths], 0, 'int32')},
        attrs: {numSegments: 1},
        expected: floats([manyTenths / 10]),
      },
    ],
    bad: [
      {inputs: {x: ones(2), segmentIds: ints([0, 2])}, attrs: {numSegments: 2}, error: /id 2/},
      {
        inputs: {x: ones(3), segmentIds: ints([0, 1])},
        attrs: {numSegments: 2},
        error: /start with/,
      },
      {inputs: {x: ones(1), segmentIds: ints([-1])}, attrs: {numSegments: -1}, error: /negative/},
    ],
  },
  {
    kernel: 'OneHot',
    sample(random) {
      const depth = random.int(0, 9);
      const dtype = random.pick(['float32', 'int32', 'bool']);
      const [onValue, offValue] = dtype === 'bool' ? random.shuffle([0, 1]) : random.ints([2]).data;
      return {
        inputs: {indices: random.ints(random.shape(0, 3), -1, depth)},
        attrs: {depth, onValue, offValue, dtype},
      };
    },
    reference: ({indices}, {depth, onValue, offValue, dtype}) =>
      build(
        [...indices.shape, depth],
        (...index) => (indices.get(...index.slice(0, -1)) === index.at(-1) ? onValue : offValue),
        dtype,
      ),
    cases: [
      {
        inputs: {indices: ints([1])},
        attrs: {depth: 2, onValue: 16777217, offValue: 0, dtype: 'int32'},
        expected: array([1, 2], [0, 16777217], 'int32'),
      },
    ],
    bad: [
      {inputs: {indices: ints([0])}, attrs: {depth: -1}, error: /negative/},
      {inputs: {indices: ints([0])}, attrs: {depth: 2.5}, error: /integers/},
      {inputs: {indices: ints([0, 1])}, attrs: {depth: 2 ** 30}, error: /limit/},
      {inputs: {indices: ints([0])}, attrs: {depth: 2, dtype: 'string'}, error: /string/},
    ],
  },
];
