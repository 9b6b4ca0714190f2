import {ones, sizeOf} from '../support/arrays.mjs';

export const rows = [
  {
    kernel: 'Identity',
    sample: (random) => ({inputs: {x: random.array(random.shape())}}),
    reference: ({x}) => x,
    bad: [{inputs: {}, error: /x is missing/}],
  },
  {
    kernel: 'Reshape',
    sample(random) {
      const x = random.array(random.shape());
      const shape = random.shuffle([...x.shape, 1]);
      return {
        inputs: {x},
        attrs: {shape: x.size > 0 && random.chance() ? shape.with(0, -1) : shape},
      };
    },
    reference: ({x}, {shape}) => x.reshape(shape.map((n) => (n < 0 ? x.size / -sizeOf(shape) : n))),
    bad: [
      {inputs: {x: ones(2, 3)}, attrs: {shape: [4, 2]}, error: /does not fit/},
      {inputs: {x: ones(2, 3)}, attrs: {shape: [4, -1]}, error: /does not fit/},
      {inputs: {x: ones(2, 3)}, attrs: {shape: [-1, -1]}, error: /at most one -1/},
      {inputs: {x: ones(2, 3)}, attrs: {shape: [1.5, 4]}, error: /integers/},
    ],
  },
  {
    kernel: 'ExpandDims',
    sample(random) {
      const input = random.array(random.shape());
      return {inputs: {input}, attrs: {dim: random.int(-input.rank - 1, input.rank)}};
    },
    reference: ({input}, {dim}) =>
      input.reshape(input.shape.toSpliced(dim < 0 ? dim + input.rank + 1 : dim, 0, 1)),
    bad: [{inputs: {input: ones(2)}, attrs: {dim: 2}, error: /interval/}],
  },
];
