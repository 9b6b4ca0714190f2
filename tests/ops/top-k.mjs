import {build, floats, ints, ones, range, total} from '../support/arrays.mjs';
import {mapGroups} from '../support/groups.mjs';
import {Random} from '../support/random.mjs';

// Array.prototype.sort is stable.
const orderOf = (row, sign) => range(row.length).sort((i, j) => sign * (row[i] - row[j]));

/** Long rows, with each way of selecting: random, full of ties, and in the worst order. */
function longCases() {
  const random = new Random('long rows');
  const inputs = [random.floats([2, 501]), random.ints([2, 501]), floats(range(501))];
  return inputs.flatMap((x) => [1, 16, 17, 250, 499, 501].map((k) => ({inputs: {x}, attrs: {k}})));
}

export const rows = [
  {
    kernel: 'TopK',
    sample(random) {
      const x = random.array(random.shape(1), ['float32', 'float32', 'int32', 'bool']);
      return {
        inputs: {x},
        attrs: {
          k: random.int(0, x.shape.at(-1)),
          sorted: random.chance(),
          ascending: random.chance(),
        },
      };
    },
    reference({x}, {k, ascending}) {
      const order = mapGroups([x], -1, (row) => orderOf(row, ascending ? 1 : -1));
      const shape = x.shape.with(-1, k);
      return [
        build(shape, (...index) => x.get(...index.with(-1, order.get(...index))), x.dtype),
        build(shape, (...index) => order.get(...index), 'int32'),
      ];
    },
    cases: [
      ...longCases(),
      {
        inputs: {x: floats([-0, -Infinity, 0, NaN, Infinity])},
        attrs: {k: 5},
        expected: [floats([NaN, Infinity, -0, 0, -Infinity]), ints([3, 4, 0, 2, 1])],
      },
      {inputs: {x: ints([-(2 ** 31), 2 ** 24, 2 ** 31 - 1, 2 ** 24 + 1])}, attrs: {k: 4}},
    ],
    bad: [
      {inputs: {x: ones(3)}, attrs: {k: 4}, error: /k must be in/},
      {inputs: {x: ones(3)}, attrs: {k: -1}, error: /k must be in/},
      {inputs: {x: ones()}, attrs: {k: 1}, error: /rank/},
    ],
  },
  {
    kernel: 'TopKGrad',
    sample(random) {
      const [shape, length] = [random.shape(1, 3), random.int(1, 9)];
      const inputs = {dy: random.floats(shape), indices: random.ints(shape, 0, length - 1)};
      return {inputs, attrs: {length}};
    },
    reference: ({dy, indices}, {length}) =>
      build(dy.shape.with(-1, length), (...index) => {
        const sources = range(dy.shape.at(-1)).map((i) => index.with(-1, i));
        const hits = sources.filter((source) => indices.get(...source) === index.at(-1));
        return total(hits.map((source) => dy.get(...source)));
      }),
    bad: [
      {inputs: {dy: ones(1), indices: ints([3])}, attrs: {length: 3}, error: /index 3/},
      {inputs: {dy: ones(1), indices: ints([-1])}, attrs: {length: 3}, error: /index -1/},
      {inputs: {dy: ones(2), indices: ints([0])}, attrs: {length: 3}, error: /indices must/},
    ],
  },
];
