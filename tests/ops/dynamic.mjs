import {build, floats, ints, ones} from '../support/arrays.mjs';
import {counting, remap} from '../support/movement.mjs';

const at = (start) => ints([start], []);

function sampleStretch(random) {
  const x = random.array(random.shape(1));
  const axis = random.int(-x.rank, x.rank - 1);
  const size = random.int(0, x.shape.at(axis));
  return {x, axis, size, start: at(random.int(0, x.shape.at(axis) - size))};
}

const three = floats([1, 2, 3]);
const badSlice = (start, attrs, error) => ({inputs: {x: three, start}, attrs, error});
const badUpdate = (update, start, attrs, error) => ({
  inputs: {x: ones(2, 3), update, start},
  attrs,
  error,
});

export const rows = [
  {
    kernel: 'DynamicSlice',
    sample(random) {
      const {x, start, size, axis} = sampleStretch(random);
      return {inputs: {x, start}, attrs: {size, axis}};
    },
    reference: ({x, start}, {size, axis}) =>
      remap(x, x.shape.with(axis, size), (index) => index.with(axis, index.at(axis) + start.get())),
    cases: [
      {inputs: {x: three, start: at(1)}, attrs: {size: 2}, expected: floats([2, 3])},
      {inputs: {x: counting(4, 256, 64), start: at(200)}, attrs: {size: 50, axis: 1}},
    ],
    bad: [
      badSlice(at(2), {size: 2}, /the start 2 is not in \[0, 1\]/),
      badSlice(at(-1), {size: 1}, /the start -1 is not in \[0, 2\]/),
      badSlice(at(2 ** 31 - 1), {size: 1}, /the start 2147483647 /),
      badSlice(at(0), {size: 4}, /a size of 4 does not fit/),
      badSlice(at(0), {size: -1}, /a size of -1 does not fit/),
      badSlice(at(0), {size: 1, axis: 1}, /axis/),
      badSlice(ints([0]), {size: 1}, /start must/),
      badSlice(floats([0], []), {size: 1}, /start must be int32/),
    ],
  },
  {
    kernel: 'DynamicUpdate',
    sample(random) {
      const {x, start, size, axis} = sampleStretch(random);
      const update = random.array(x.shape.with(axis, size), x.dtype);
      return {inputs: {x, update, start}, attrs: {axis}};
    },
    reference: ({x, update, start}, {axis}) =>
      build(
        x.shape,
        (...index) => {
          const i = index.at(axis) - start.get();
          const isInside = i >= 0 && i < update.shape.at(axis);
          return isInside ? update.get(...index.with(axis, i)) : x.get(...index);
        },
        x.dtype,
      ),
    cases: [
      {inputs: {x: three, update: floats([7]), start: at(2)}, expected: floats([1, 2, 7])},
      {
        inputs: {x: counting(4, 256, 64), update: counting(4, 3, 64), start: at(253)},
        attrs: {axis: -2},
      },
    ],
    bad: [
      badUpdate(ones(2, 2), at(2), {axis: 1}, /the start 2 is not in \[0, 1\]/),
      badUpdate(ones(1, 3), at(-1), {}, /the start -1 is not in \[0, 1\]/),
      badUpdate(ones(3, 3), at(0), {}, /a size of 3 does not fit/),
      badUpdate(ones(1, 2), at(0), {}, /update must/),
      badUpdate(ones(3), at(0), {}, /update must/),
      badUpdate(counting(1, 3), at(0), {}, /update must be float32/),
      badUpdate(ones(1, 3), at(0), {axis: -3}, /axis/),
      badUpdate(ones(1, 3), ints([0]), {}, /start must/),
    ],
  },
];
