import {floats, ints, ones} from '../support/arrays.mjs';
import {counting, remap, scatterBack, zeroOf} from '../support/movement.mjs';

const padded = (shape, paddings) =>
  shape.map((n, axis) => paddings[axis][0] + n + paddings[axis][1]);

function mirrorPad(x, {paddings, mode}) {
  // The mirrors stand on the edge elements, or half a step outside them.
  const gap = mode === 'reflect' ? 0 : 0.5;
  const fold = (position, axis) => {
    const [i, low, high] = [position - paddings[axis][0], -gap, x.shape[axis] - 1 + gap];
    if (i < low) return 2 * low - i;
    return i > high ? 2 * high - i : i;
  };
  return remap(x, padded(x.shape, paddings), (index) => index.map(fold));
}

function sampleMirror(random, shape) {
  const mode = random.pick(['reflect', 'symmetric']);
  const widest = (n) => Math.min(Math.max(mode === 'reflect' ? n - 1 : n, 0), 12 >> shape.length);
  const paddings = shape.map((n) => [0, 1].map(() => random.int(0, widest(n) || Number(n > 1))));
  return {paddings, mode};
}

const onThree = (attrs, rest) => ({inputs: {x: floats([1, 2, 3])}, attrs, ...rest});

export const rows = [
  {
    kernel: 'PadV2',
    sample(random) {
      const x = random.array(random.shape());
      const paddings = x.shape.map(() => [0, 1].map(() => random.pick([0, 0, 0, 1, 2])));
      return {inputs: {x}, attrs: {paddings, constantValue: random.int(0, 1)}};
    },
    reference: ({x}, {paddings, constantValue: value}) =>
      remap(
        x,
        padded(x.shape, paddings),
        (index) => index.map((i, axis) => i - paddings[axis][0]),
        {string: zeroOf('string'), complex64: [value, 0]}[x.dtype] ?? value,
      ),
    cases: [
      onThree({paddings: [[1, 0]]}, {expected: floats([0, 1, 2, 3])}),
      onThree({paddings: [[1, 2]], constantValue: -Infinity}),
      {inputs: {x: ints([1])}, attrs: {paddings: [[1, 1]], constantValue: 2 ** 31 - 1}},
      ...[
        [0, 0, 0, 0, 1, 4],
        [1, 2, 3, 1, 0, 0],
        [0, 0, 90, 0, 0, 0],
      ].map(([a, b, c, d, e, f]) => ({
        inputs: {x: counting(40, 50, 3)},
        attrs: {
          paddings: [
            [a, b],
            [c, d],
            [e, f],
          ],
          constantValue: -7,
        },
      })),
    ],
    bad: [
      onThree({paddings: [[-1, 0]]}, {error: /negative/}),
      onThree({paddings: [[1]]}, {error: /pairs/}),
      onThree({paddings: [[2 ** 31 - 1, 1]]}, {error: /limit/}),
    ],
  },
  {
    kernel: 'MirrorPad',
    sample(random) {
      const x = random.array(random.shape());
      return {inputs: {x}, attrs: sampleMirror(random, x.shape)};
    },
    reference: ({x}, attrs) => mirrorPad(x, attrs),
    cases: [
      onThree({paddings: [[2, 1]], mode: 'reflect'}, {expected: floats([3, 2, 1, 2, 3, 2])}),
      onThree({paddings: [[3, 1]], mode: 'symmetric'}, {expected: floats([3, 2, 1, 1, 2, 3, 3])}),
    ],
    bad: [
      onThree({paddings: [[3, 0]], mode: 'reflect'}, {error: /too wide/}),
      onThree({paddings: [[0, 4]], mode: 'symmetric'}, {error: /too wide/}),
      onThree({paddings: [[0, 1]], mode: 'wrap'}, {error: /wrap/}),
    ],
  },
  {
    kernel: 'MirrorPadGrad',
    sample(random) {
      const shape = random.shape();
      const attrs = sampleMirror(random, shape);
      return {inputs: {dy: random.floats(padded(shape, attrs.paddings))}, attrs};
    },
    reference: ({dy}, attrs) =>
      scatterBack(
        (x) => mirrorPad(x, attrs),
        dy.shape.map((n, axis) => n - attrs.paddings[axis][0] - attrs.paddings[axis][1]),
        dy,
      ),
    cases: [
      // tfjs's own gradient drops the margins, and gives [3, 4, 5].
      {
        inputs: {dy: floats([1, 2, 3, 4, 5, 6])},
        attrs: {paddings: [[2, 1]], mode: 'reflect'},
        expected: floats([3, 12, 6]),
      },
    ],
    bad: [
      {inputs: {dy: ones(3)}, attrs: {paddings: [[2, 2]], mode: 'reflect'}, error: /do not fit/},
      {inputs: {dy: ones(3)}, attrs: {paddings: [[1, 1]], mode: 'reflect'}, error: /too wide/},
    ],
  },
];
