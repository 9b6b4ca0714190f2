import {build, floats, ints, ones, range, strings, total} from '../support/arrays.mjs';
import {counting, remap} from '../support/movement.mjs';

/** The axis as it is, or counted from the end. */
const signed = (random, axis, rank) => (random.chance() ? axis : axis - rank);
const positive = (axis, rank) => (axis + rank) % rank;

function concat(xs, axis) {
  const lines = xs.flatMap((x) => range(x.shape.at(axis)).map((i) => [x, i]));
  const element = (...index) => {
    const [x, i] = lines[index.at(axis)];
    return x.get(...index.with(axis, i));
  };
  return build(xs[0].shape.with(axis, lines.length), element, xs[0].dtype);
}

function split(x, sizes, axis) {
  return sizes.map((size, part) => {
    const offset = total(sizes.slice(0, part));
    return remap(x, x.shape.with(axis, size), (index) => index.with(axis, index.at(axis) + offset));
  });
}

function sampleParts(random) {
  const shape = random.shape(1, 4);
  const axis = signed(random, random.int(0, shape.length - 1), shape.length);
  return {shape, axis, sizes: range(random.int(1, 8)).map(() => random.int(0, 4))};
}

export const rows = [
  {
    kernel: 'Concat',
    sample(random) {
      const {shape, axis, sizes} = sampleParts(random);
      const {dtype} = random.array([]);
      return {inputs: sizes.map((n) => random.array(shape.with(axis, n), dtype)), attrs: {axis}};
    },
    reference: (inputs, {axis}) => concat(inputs, axis),
    cases: [
      {inputs: [floats([0.5]), ints([2])], attrs: {axis: 0}, expected: floats([0.5, 2])},
      {inputs: [floats([]), ints([2])], attrs: {axis: 0}, expected: ints([2])},
      {inputs: [counting(2500, 3), counting(2500, 1), counting(2500, 9)], attrs: {axis: 1}},
      {inputs: [counting(35001), counting(300)], attrs: {axis: 0}},
    ],
    bad: [
      {inputs: [], attrs: {axis: 0}, error: /at least one/},
      {inputs: [ones(2, 3), ones(3, 3)], attrs: {axis: 1}, error: /must match/},
      {inputs: [ones(2, 3), ones(2)], attrs: {axis: 1}, error: /must match/},
      {inputs: [ones(2), ones(2)], attrs: {axis: 1}, error: /out of range/},
      {inputs: [ones(0, 2 ** 30), ones(0, 2 ** 30)], attrs: {axis: 1}, error: /limit/},
      {inputs: [ones(1), strings(['a'])], attrs: {axis: 0}, error: /string/},
    ],
  },
  {
    kernel: 'Pack',
    sample(random) {
      const shape = random.shape(0, 4);
      const {dtype} = random.array([]);
      return {
        inputs: range(random.int(1, 8)).map(() => random.array(shape, dtype)),
        attrs: {axis: random.int(-shape.length - 1, shape.length)},
      };
    },
    reference(inputs, {axis}) {
      const shape = inputs[0].shape.toSpliced(positive(axis, inputs[0].rank + 1), 0, 1);
      const parts = inputs.map((x) => x.reshape(shape));
      return concat(parts, axis);
    },
    cases: [{inputs: range(300).map((i) => ints(range(70).map((j) => i * j))), attrs: {axis: 1}}],
    bad: [
      {inputs: [ones(2), ones(3)], attrs: {axis: 0}, error: /matching shapes/},
      {inputs: [ones(1), ints([1])], attrs: {axis: 0}, error: /matching dtypes/},
      {inputs: [ones(1), ones(1)], attrs: {axis: -3}, error: /out of range/},
    ],
  },
  {
    kernel: 'SplitV',
    sample(random) {
      const {shape, axis, sizes} = sampleParts(random);
      const even = random.chance(0.3);
      if (even) sizes.fill(sizes[0]);
      const listed = random.chance() ? sizes : sizes.with(random.int(0, sizes.length - 1), -1);
      return {
        inputs: {x: random.array(shape.with(axis, total(sizes)))},
        attrs: {numOrSizeSplits: even ? sizes.length : listed, axis},
      };
    },
    reference({x}, {numOrSizeSplits: asked, axis}) {
      const length = x.shape.at(axis);
      const sizes = Array.isArray(asked)
        ? asked.map((size) => (size < 0 ? length - total(asked) - 1 : size))
        : range(asked).fill(length / asked);
      return split(x, sizes, axis);
    },
    cases: [{inputs: {x: counting(2500, 7)}, attrs: {numOrSizeSplits: [-1, 2], axis: 1}}],
    bad: [
      {inputs: {x: ones(5)}, attrs: {numOrSizeSplits: 2}, error: /evenly divide/},
      {inputs: {x: ones(5)}, attrs: {numOrSizeSplits: 0}, error: /evenly divide/},
      {inputs: {x: ones(5)}, attrs: {numOrSizeSplits: [2, 2]}, error: /add up to 4/},
      {inputs: {x: ones(5)}, attrs: {numOrSizeSplits: [6, -1]}, error: /add up to 6/},
      {inputs: {x: ones(5)}, attrs: {numOrSizeSplits: [-1, -1]}, error: /only one/},
      {inputs: {x: ones(5)}, attrs: {numOrSizeSplits: [7, -2]}, error: /-1 or more/},
      {inputs: {x: ones(0)}, attrs: {numOrSizeSplits: 2 ** 30}, error: /limit/},
    ],
  },
  {
    kernel: 'Unpack',
    sample(random) {
      const {shape, axis} = sampleParts(random);
      return {inputs: {value: random.array(shape.with(axis, random.int(0, 8)))}, attrs: {axis}};
    },
    reference: ({value}, {axis}) =>
      split(value, range(value.shape.at(axis)).fill(1), axis).map((part) =>
        part.reshape(value.shape.toSpliced(axis, 1)),
      ),
    cases: [{inputs: {value: counting(70, 300)}, attrs: {axis: 1}}],
    bad: [
      {inputs: {value: ones()}, attrs: {axis: 0}, error: /out of range/},
      {inputs: {value: ones(2 ** 30, 0)}, attrs: {axis: 0}, error: /limit/},
    ],
  },
];
