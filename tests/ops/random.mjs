import {build, filled, floats, ints, ones, range} from '../support/arrays.mjs';
import {uniformAt} from '../support/philox.mjs';

const draw = (logits, attrs) => ({inputs: {logits}, attrs: {numSamples: 1, seed: 1, ...attrs}});

/** `element` gets the draw's uniform numbers by position, its own position, and the attributes. */
function philoxRow(kernel, sampleAttrs, element, badAttrs) {
  const state = ints([1, 2, 3, 4]);
  return {
    kernel,
    sample: (random) => ({
      inputs: {state: someState(random)},
      attrs: {shape: random.shape(), ...sampleAttrs(random)},
    }),
    reference: (inputs, attrs) =>
      filled(attrs.shape, 0).map((_, i) =>
        element((at) => uniformAt(inputs.state.data, at), i, attrs),
      ),
    bad: [
      {inputs: {state}, attrs: {shape: [2], ...badAttrs}, error: /must be/},
      {
        inputs: {state: ints([1])},
        attrs: {shape: [2], min: 0, max: 1, mean: 0, stdDev: 1, rate: 0},
        error: /state/,
      },
    ],
  };
}

const someState = (random) => ints(range(4).map(() => random.int(-(2 ** 31), 2 ** 31 - 1)));
const fineAt = ({data}, i) => uniformAt(data, 2 * i) + uniformAt(data, 2 * i + 1) / 2 ** 24;
const withState = (attrs, error, inputs) => ({
  inputs: {state: ints([1, 2, 3, 4]), ...inputs},
  attrs,
  error,
});

export const rows = [
  {
    kernel: 'PhiloxIntegers',
    sample(random) {
      const [min, max] = random.chance()
        ? [-(2 ** 31), 2 ** 31]
        : [random.int(-9, 0), random.int(1, 9)];
      return {inputs: {state: someState(random)}, attrs: {shape: random.shape(), min, max}};
    },
    reference: ({state}, {shape, min, max}) =>
      ints(
        range(shape.reduce((a, b) => a * b, 1)).map(
          (i) => min + Math.floor(fineAt(state, i) * (max - min)),
        ),
        shape,
      ),
    bad: [
      [1, 1],
      [0.5, 2],
      [0, 2 ** 31 + 1],
    ].map(([min, max]) => withState({shape: [2], min, max}, /must be integers/)),
  },
  {
    kernel: 'PhiloxPermutation',
    sample: (random) => ({inputs: {state: someState(random)}, attrs: {count: random.int(0, 40)}}),
    reference({state}, {count}) {
      const order = range(count);
      for (const i of range(count)) {
        const other = Math.floor(fineAt(state, i) * (i + 1));
        [order[i], order[other]] = [order[other], order[i]];
      }
      return ints(order);
    },
    bad: [withState({count: -1}, /at least 0/)],
  },
  {
    kernel: 'PhiloxCategorical',
    sample: (random) => ({
      inputs: {
        state: someState(random),
        logits: random.floats([random.int(0, 3), random.int(1, 9)], -2, 2),
      },
      attrs: {samples: random.int(0, 5)},
    }),
    reference({state, logits}, {samples}) {
      const [rows, classes] = logits.shape;
      const outcome = (row, sample) => {
        let sum = 0;
        const totals = range(classes).map((j) => (sum += Math.exp(logits.get(row, j))));
        return totals.findIndex((total) => total > sum * fineAt(state, row * samples + sample));
      };
      return build([rows, samples], outcome, 'int32');
    },
    bad: [
      withState({samples: 1}, /rank 2/, {logits: ones(3)}),
      withState({samples: -1}, /at least 0/, {logits: ones(1, 3)}),
      withState({samples: 1}, /no distribution/, {logits: floats([0, NaN], [1, 2])}),
    ],
  },
  philoxRow(
    'PhiloxUniform',
    (random) => ({min: random.real(-3, 0), max: random.real(0, 3)}),
    (u, i, {min, max}) => min + u(i) * (max - min),
    {min: 1, max: 0},
  ),
  philoxRow(
    'PhiloxNormal',
    (random) => ({mean: random.real(), stdDev: random.real(0, 3)}),
    (u, i, {mean, stdDev}) => {
      const radius = Math.sqrt(-2 * Math.log(1 - u(i & ~1)));
      return mean + stdDev * radius * (i % 2 ? Math.sin : Math.cos)(2 * Math.PI * u(i | 1));
    },
    {mean: 0, stdDev: 'wide'},
  ),
  philoxRow(
    'PhiloxDropoutMask',
    (random) => ({rate: random.int(0, 7) / 8}),
    (u, i, {rate}) => (u(i) >= rate ? 1 / (1 - rate) : 0),
    {rate: 1},
  ),

  // It has one possible outcome. tests/node/multinomial.test.mjs checks the frequencies of others.
  {
    kernel: 'Multinomial',
    sample(random) {
      const [batch, outcomes, normalized] = [random.int(0, 4), random.int(1, 40), random.chance()];
      const winners = range(batch).map(() => random.int(0, outcomes - 1));
      const [certain, impossible] = normalized ? [1, 0] : [random.real(-9, 9), -Infinity];
      const logits = build([batch, outcomes], (i, j) => (j === winners[i] ? certain : impossible));
      return draw(logits, {numSamples: random.int(0, 9), seed: random.real(), normalized});
    },
    reference({logits}, {numSamples}) {
      const [batch, outcomes] = logits.shape;
      const rowOf = (i) => range(outcomes).map((j) => logits.get(i, j));
      return build([batch, numSamples], (i) => rowOf(i).indexOf(Math.max(...rowOf(i))), 'int32');
    },
    bad: [
      {...draw(ones(3)), error: /rank 2/},
      {...draw(ones(1, 3), {numSamples: -1}), error: /must not be negative/},
      {...draw(ones(1, 0)), error: /no distribution/},
      {...draw(floats([0, NaN], [1, 2])), error: /no distribution/},
      {...draw(filled([1, 2], 0), {normalized: true}), error: /no distribution/},
      {...draw(floats([2, -1], [1, 2]), {normalized: true}), error: /no distribution/},
    ],
    noGradient: 'its samples are integers',
  },
];
