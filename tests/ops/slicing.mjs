import {floats, ones, range} from '../support/arrays.mjs';
import {counting, remap, scatterBack} from '../support/movement.mjs';

const has = (mask, entry) => ((mask ?? 0) >> entry) % 2 === 1;

/** The positions that Python's begin:end:step takes. An open end is undefined. */
function positions(length, begin, end, step) {
  const order = step > 0 ? range(length) : range(length).reverse();
  const past = (i, bound) => (i - (bound < 0 ? bound + length : bound)) * step >= 0;
  return order
    .filter((i) => (begin === undefined || past(i, begin)) && (end === undefined || !past(i, end)))
    .filter((_, n) => n % step === 0);
}

function stridedSlice(x, attrs) {
  const {begin, end, strides, beginMask, endMask, ellipsisMask, newAxisMask} = attrs;
  const named = begin.filter((_, i) => !has(ellipsisMask | newAxisMask, i)).length;
  const taken = [];
  const shape = [];
  const take = (list) => taken.push(list) && shape.push(list.length);
  const takeWhole = (count) => range(count).forEach(() => take(range(x.shape[taken.length])));
  begin.forEach((first, i) => {
    const length = x.shape[taken.length];
    const bounds = [has(beginMask, i) ? undefined : first, has(endMask, i) ? undefined : end[i]];
    if (has(ellipsisMask, i)) takeWhole(x.rank - named);
    else if (has(newAxisMask, i)) shape.push(1);
    else if (has(attrs.shrinkAxisMask, i)) taken.push([(first + length) % length]);
    else take(positions(length, ...bounds, strides?.[i] ?? 1));
  });
  takeWhole(x.rank - taken.length);
  const lengths = taken.map((list) => list.length);
  return remap(x, lengths, (index) => index.map((i, axis) => taken[axis][i])).reshape(shape);
}

function sampleSlice(random, shape) {
  const attrs = {begin: [], end: [], strides: []};
  const add = (masks, begin = 0, end = 0, step = 1) => {
    for (const mask of masks) attrs[mask] = (attrs[mask] ?? 0) | (1 << attrs.begin.length);
    attrs.begin.push(begin);
    attrs.end.push(end);
    attrs.strides.push(step);
  };
  for (let axis = 0; axis < shape.length;) {
    const length = shape[axis];
    if (random.chance(0.15)) {
      add(['newAxisMask']);
    } else if (!attrs.ellipsisMask && random.chance(0.25)) {
      if (random.chance(0.3)) break;
      add(['ellipsisMask']);
      axis = random.int(axis, shape.length);
    } else if (length > 0 && random.chance(0.2)) {
      add(['shrinkAxisMask'], random.int(-length, length - 1));
      axis++;
    } else {
      const open = ['beginMask', 'endMask'].filter(() => random.chance(0.6));
      const [begin, end] = range(2).map(() => random.int(-length - 2, length + 2));
      add(open, begin, end, random.pick([1, 1, 2, 3, -1, -1, -2]));
      axis++;
    }
  }
  return attrs;
}

const on = (x) => (attrs, rest) => ({inputs: {x}, attrs, ...rest});
const onThree = on(floats([1, 2, 3]));

export const rows = [
  {
    kernel: 'Slice',
    sample(random) {
      const x = random.array(random.shape(1));
      const begin = x.shape.map((n) => (random.chance() ? 0 : random.int(0, n >> 1)));
      const size = x.shape.map((n, axis) =>
        random.chance(0.3) ? -1 : random.int(Math.min(n, 1), n - begin[axis]),
      );
      const kept = random.chance(0.7) ? x.rank : random.int(1, x.rank);
      return on(x)({begin: begin.slice(0, kept), size: size.slice(0, kept)});
    },
    reference: ({x}, {begin, size}) =>
      remap(
        x,
        x.shape.map((n, axis) => (size[axis] >= 0 ? size[axis] : n - (begin[axis] ?? 0))),
        (index) => index.map((i, axis) => i + (begin[axis] ?? 0)),
      ),
    cases: [
      onThree({begin: 1}, {expected: floats([2, 3])}),
      onThree({begin: 1, size: 1}, {expected: floats([2])}),
      onThree({begin: [3], size: [0]}),
      on(counting(3000, 9))({begin: [1, 2], size: [-1, 5]}),
    ],
    bad: [
      onThree({begin: [-1]}, {error: /negative begin/}),
      onThree({begin: [4]}, {error: /passes the end/}),
      onThree({begin: [1], size: [2 ** 31 - 1]}, {error: /passes the end/}),
      onThree({begin: [1], size: [-2]}, {error: /-1 or more/}),
      onThree({begin: [0, 0]}, {error: /rank 1/}),
      onThree({begin: [0.5]}, {error: /integers/}),
    ],
  },
  {
    kernel: 'StridedSlice',
    sample(random) {
      const x = random.array(random.shape());
      return on(x)(sampleSlice(random, x.shape));
    },
    reference: ({x}, attrs) => stridedSlice(x, attrs),
    cases: [
      onThree({begin: [1], end: [Infinity]}, {expected: floats([2, 3])}),
      onThree({begin: [2], end: [1], strides: [1]}, {expected: floats([])}),
      onThree({begin: [9], end: [-(2 ** 53)], strides: [-2]}, {expected: floats([3, 1])}),
      onThree({begin: [2], end: [0], strides: [-(2 ** 31)]}, {expected: floats([3])}),
      on(counting(2, 3))({begin: [1], end: [2], strides: [2 ** 31 - 1]}),
    ],
    bad: [
      onThree({begin: [0], end: [1], strides: [0]}, {error: /non-zero/}),
      onThree({begin: [0, 0], end: [1, 1]}, {error: /names 2 axes/}),
      onThree({begin: [0, 0], end: [1, 1], ellipsisMask: 3}, {error: /Multiple ellipses/}),
      onThree({begin: [3], end: [4], shrinkAxisMask: 1}, {error: /outside axis 0/}),
      onThree({begin: [0], end: [1], strides: [-1], shrinkAxisMask: 1}, {error: /positive/}),
      onThree({begin: [0], end: []}, {error: /too few/}),
      onThree({begin: [NaN], end: [1]}, {error: /integers/}),
      onThree({begin: range(20), end: range(20), newAxisMask: -1}, {error: /limit/}),
    ],
  },
  {
    kernel: 'StridedSliceGrad',
    sample(random) {
      const shape = random.shape();
      const attrs = sampleSlice(random, shape);
      const dy = random.floats(stridedSlice(counting(...shape), attrs).shape);
      return {inputs: {dy}, attrs: {...attrs, shape}};
    },
    reference: ({dy}, attrs) => scatterBack((x) => stridedSlice(x, attrs), attrs.shape, dy),
    bad: [
      {inputs: {dy: ones(3)}, attrs: {shape: [4], begin: [0], end: [2]}, error: /dy must/},
      {inputs: {dy: ones(1)}, attrs: {shape: [65536, 65536], begin: []}, error: /limit/},
    ],
  },
];
