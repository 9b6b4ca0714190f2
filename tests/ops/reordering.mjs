import {build, floats, ones, permute, range} from '../support/arrays.mjs';
import {counting, remap, zeroOf} from '../support/movement.mjs';

function reverse(x, axes) {
  const mirror = (index, axis) => index.with(axis, x.shape.at(axis) - 1 - index.at(axis));
  return remap(x, x.shape, (index) => axes.reduce(mirror, index));
}

export const rows = [
  {
    kernel: 'Transpose',
    sample(random) {
      const x = random.array(random.shape(0, 6));
      return {inputs: {x}, attrs: {perm: random.shuffle(range(x.rank))}};
    },
    reference: ({x}, {perm}) => permute(x, perm),
    cases: [
      ...[2, 3, 4, 5, 67].flatMap((channels) => [
        {inputs: {x: counting(2, 7, 19, channels)}, attrs: {perm: [0, 3, 1, 2]}},
        {inputs: {x: counting(2, channels, 7, 19)}, attrs: {perm: [0, 2, 3, 1]}},
      ]),
      {inputs: {x: counting(2, 9, 4, 32)}, attrs: {perm: [0, 2, 1, 3]}},
    ],
    bad: [[0, 0], [0, 2], [0], [-1, 0], [0, 1, 2]].map((perm) => ({
      inputs: {x: ones(2, 3)},
      attrs: {perm},
      error: /not a permutation/,
    })),
  },
  {
    kernel: 'Reverse',
    sample(random) {
      const x = random.array(random.shape());
      const dims = range(x.rank)
        .filter(() => random.chance())
        .map((axis) => (random.chance() ? axis : axis - x.rank));
      return {inputs: {x}, attrs: random.chance(0.8) ? {dims} : {}};
    },
    reference: ({x}, {dims}) => reverse(x, dims ?? range(x.rank)),
    cases: [
      {inputs: {x: floats([1, 2])}, attrs: {dims: 0}, expected: floats([2, 1])},
      {inputs: {x: floats([1, 2])}, attrs: {dims: [0, -1]}, expected: floats([1, 2])},
      {inputs: {x: counting(8195)}, attrs: {dims: [0]}},
      {inputs: {x: counting(3000, 3)}, attrs: {dims: [1]}},
    ],
    bad: [{inputs: {x: ones(2)}, attrs: {dims: [1]}, error: /out of range/}],
  },
  {
    kernel: 'FlipLeftRight',
    sample: (random) => ({inputs: {image: random.array(random.shape(4, 4))}}),
    reference: ({image}) => reverse(image, [2]),
    bad: [{inputs: {image: ones(2, 2, 3)}, error: /rank 4/}],
  },
  {
    kernel: 'Tile',
    sample(random) {
      const x = random.array(random.shape());
      const most = x.rank > 3 ? 2 : 4;
      const reps = x.shape.map(() => (random.chance(0.03) ? 0 : random.int(1, most)));
      return {inputs: {x}, attrs: {reps}};
    },
    reference: ({x}, {reps}) =>
      remap(
        x,
        x.shape.map((n, axis) => n * reps[axis]),
        (index) => index.map((i, axis) => i % x.shape[axis]),
      ),
    cases: [
      {
        inputs: {x: counting(...range(16).map((axis) => (axis % 5 === 0 ? 2 : 1)))},
        attrs: {reps: range(16).map((axis) => (axis % 3 === 0 ? 2 : 1))},
      },
      {inputs: {x: counting(9, 1)}, attrs: {reps: [2, 300]}},
      {inputs: {x: ones(0)}, attrs: {reps: [2 ** 31 - 1]}},
    ],
    bad: [
      {inputs: {x: ones(2)}, attrs: {reps: [-1]}, error: /negative/},
      {inputs: {x: ones(2)}, attrs: {reps: [1, 1]}, error: /one value per axis/},
      {inputs: {x: ones(2)}, attrs: {reps: [2 ** 30]}, error: /limit/},
      {inputs: {x: ones(1, 1)}, attrs: {reps: [65536, 65536]}, error: /limit/},
    ],
  },
  {
    kernel: 'Diag',
    sample: (random) => ({
      inputs: {x: random.array(range(random.int(0, 2)).map(() => random.int(0, 5)))},
    }),
    reference: ({x}) =>
      build([x.size, x.size], (i, j) => (i === j ? x.data[i] : zeroOf(x.dtype)), x.dtype).reshape([
        ...x.shape,
        ...x.shape,
      ]),
    bad: [
      {inputs: {x: ones(50000)}, error: /limit/},
      {inputs: {x: ones(...range(9).fill(1))}, error: /limit/},
    ],
  },
];
