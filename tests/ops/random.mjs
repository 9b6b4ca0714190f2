import {build, filled, floats, ones, range} from '../support/arrays.mjs';

const draw = (logits, attrs) => ({inputs: {logits}, attrs: {numSamples: 1, seed: 1, ...attrs}});

// Rows with one possible outcome. tests/node/multinomial.test.mjs checks the frequencies of others.
export const rows = [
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
