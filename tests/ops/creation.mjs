import {array, broadcastShapes, build, filled, floats, ints, ones} from '../support/arrays.mjs';

const element = (dtype, value) => (dtype === 'complex64' ? [value, 0] : value);
const call = (attrs, rest) => ({inputs: {}, attrs, ...rest});

export const rows = [
  {
    kernel: 'Fill',
    sample(random) {
      const [value] = random.array([], ['float32', 'int32', 'string']).data;
      const dtypes = Number.isInteger(value) ? ['int32', 'bool'] : ['float32', 'complex64'];
      const dtype = typeof value === 'string' ? 'string' : random.pick(dtypes);
      return call({shape: random.shape(), value, dtype});
    },
    reference: (_, {shape, value, dtype}) =>
      filled(shape, dtype === 'bool' ? Number(value !== 0) : element(dtype, value), dtype),
    cases: [
      call({shape: [2], value: 1.5}, {expected: floats([1.5, 1.5])}),
      call({shape: [1], value: true}, {expected: array([1], [1], 'bool')}),
      call({shape: [], value: 'a'}, {expected: array([], ['a'], 'string')}),
      call({shape: [1], value: -2.9, dtype: 'int32'}, {expected: ints([-2])}),
      call({shape: [3], value: 2 ** 31 - 1, dtype: 'int32'}),
      call({shape: [3], value: NaN, dtype: 'float32'}),
      call({shape: [40001], value: 3, dtype: 'complex64'}),
      call({shape: [40001], value: 0, dtype: 'float32'}),
    ],
    bad: [
      call({shape: [-1], value: 0}, {error: /negative/}),
      call({shape: [-1], value: 'a'}, {error: /negative/}),
      call({shape: [65536, 65536], value: 0}, {error: /limit/}),
      call({shape: [1], value: 'a', dtype: 'float32'}, {error: /must be numeric/}),
      call({shape: [1], value: 1, dtype: 'string'}, {error: /must be a string/}),
      call({shape: [1], value: 1, dtype: 'float64'}, {error: /float64/}),
    ],
  },
  {
    kernel: 'ZerosLike',
    sample: (random) => ({inputs: {x: random.array(random.shape())}}),
    reference: ({x}) => x.map(() => (x.dtype === 'string' ? '' : element(x.dtype, 0))),
    bad: [{inputs: {}, error: /x is missing/}],
  },
  {
    kernel: 'OnesLike',
    sample: (random) => ({
      inputs: {x: random.array(random.shape(), ['float32', 'int32', 'bool', 'complex64'])},
    }),
    reference: ({x}) => x.map(() => element(x.dtype, 1)),
    bad: [{inputs: {x: array([], ['a'], 'string')}, error: /but is string/}],
  },
  {
    kernel: 'Range',
    sample(random) {
      const dtype = random.pick(['float32', 'int32']);
      const step = random.pick(dtype === 'int32' ? [-3, -1, 2, 5] : [-2.5, -0.25, 0.125, 3]);
      return call({start: random.int(-20, 20), stop: random.int(-20, 20), step, dtype});
    },
    reference(_, {start, stop, step, dtype}) {
      const values = [];
      for (let value = start; (stop - value) * step > 0; value += step) values.push(value);
      return array([values.length], values, dtype);
    },
    cases: [
      call({start: 2.5, stop: 0, step: 1}, {expected: floats([2.5, 1.5, 0.5])}),
      call({start: 2, stop: 0, step: 0.5}, {expected: floats([])}),
      call({start: 2 ** 31 - 3, stop: 2 ** 31, step: 1, dtype: 'int32'}),
      call({start: 0, stop: 2, step: 0.5, dtype: 'int32'}, {expected: ints([0, 0, 1, 1])}),
      // A running float32 sum would be off by 1.4 at the end.
      call({start: 0, stop: 1e4, step: 0.1}, {expected: build([1e5], (i) => i / 10)}),
    ],
    bad: [
      call({start: 0, stop: 1, step: 0}, {error: /not be zero/}),
      call({start: NaN, stop: 1, step: 1}, {error: /finite/}),
      call({start: 0, stop: 1, step: 1e-300}, {error: /limit/}),
      call({start: 0, stop: 1, step: 1, dtype: 'bool'}, {error: /float32 or int32/}),
    ],
  },
  {
    kernel: 'LinSpace',
    sample: (random) =>
      call({start: random.real(-9, 9), stop: random.real(-9, 9), num: random.int(2, 40)}),
    reference: (_, {start, stop, num}) =>
      build([num], (i) => (start * (num - 1 - i) + stop * i) / (num - 1)),
    cases: [
      call({start: 3, stop: 7, num: 1}, {expected: floats([3])}),
      call({start: 0, stop: 1, num: 100001}),
    ],
    bad: [
      call({start: 0, stop: 1, num: 0}, {error: /positive/}),
      call({start: 0, stop: 1, num: 2.5}, {error: /integers/}),
      call({start: 0, stop: Infinity, num: 2}, {error: /finite/}),
    ],
  },
  {
    kernel: 'BroadcastArgs',
    sample(random) {
      const shape = random.shape();
      const [s0, s1] = [0, 1].map(() => ints(random.broadcastable(shape)));
      return {inputs: {s0, s1}};
    },
    reference: ({s0, s1}) => ints(broadcastShapes(s0.data, s1.data)),
    cases: [{inputs: {s0: ints([6, -1]), s1: ints([3, 1, 1])}, expected: ints([3, 6, -1])}],
    bad: [
      {inputs: {s0: ints([2]), s1: ints([3])}, error: /could not be broadcast/},
      {inputs: {s0: ints([2], []), s1: ints([1])}, error: /rank 1/},
      {inputs: {s0: ones(1), s1: ints([1])}, error: /int32/},
    ],
  },
];
