import {array, build, filled, floats, ones, range, total} from '../support/arrays.mjs';
import {attention, attentionGradients} from '../support/attention.mjs';
import {FUSED} from '../support/elementwise.mjs';

function sample(random) {
  const length = (most) => (random.chance(0.04) ? 0 : random.int(1, most));
  const [batch, keyHeads, group] = [length(2), random.int(1, 2), random.int(1, 2)];
  const [queries, keys, depth] = [random.chance(0.25) ? 1 : length(7), length(9), length(6)];
  const scores = [batch, keyHeads * group, queries, keys];
  const inputs = {
    q: random.floats(scores.with(3, depth)),
    k: random.floats([batch, keyHeads, keys, depth]),
    v: random.floats([batch, keyHeads, keys, random.int(1, 6)]),
  };
  if (random.chance()) inputs.mask = random.array(random.broadcastable(scores), 'bool');
  return {inputs, attrs: {scale: random.real(-1, 1), causal: random.chance()}};
}

function sampleGradient(random) {
  const {inputs, attrs} = sample(random);
  const [y, normalizers] = attention(inputs, attrs);
  const dy = random.floats(y.shape);
  const statistics = build(y.shape.with(3, 3), (b, h, i, field) =>
    field < 2
      ? normalizers.get(b, h, i, field)
      : total(range(y.shape[3]).map((d) => dy.get(b, h, i, d) * y.get(b, h, i, d))),
  );
  return {inputs: {...inputs, dy, statistics}, attrs};
}

const column = (...values) => floats(values, [1, 1, values.length, 1]);
const pairs = (...values) => floats(values, [1, 1, values.length / 2, 2]);

const legal = {q: ones(1, 2, 3, 4), k: ones(1, 2, 5, 4), v: ones(1, 2, 5, 6)};
const bad = (changed, error, attrs = {scale: 1}) => ({
  inputs: {...legal, ...changed},
  attrs,
  error,
});
const forGradient = {dy: ones(1, 2, 3, 6), statistics: ones(1, 2, 3, 3)};

export const rows = [
  {
    kernel: 'Attention',
    sample,
    reference: attention,
    hasStatistics: true,
    cases: [
      // The last query sees all three keys, and the one before it two.
      {
        inputs: {q: column(0, 0), k: column(1, 2, 3), v: column(2, 4, 9)},
        attrs: {scale: 1, causal: true},
        expected: [column(3, 5), pairs(0, 1 / 2, 0, 1 / 3)],
      },
      {
        inputs: {
          q: column(1),
          k: column(NaN, 1e30, 1e30),
          v: column(Infinity, 2, 4),
          mask: array([3], [0, 1, 1], 'bool'),
        },
        attrs: {scale: 1},
        expected: [column(3), pairs(1e30, 1 / 2)],
      },
    ],
    bad: [
      bad({q: ones(2, 3, 4)}, /q must have rank 4/),
      bad({k: ones(1, 2, 5, 3)}, /k must have shape \[1,2,5,4\]/),
      bad({k: ones(2, 2, 5, 4)}, /k must have shape \[1,2,5,4\]/),
      bad({v: ones(1, 2, 4, 6)}, /v must have shape \[1,2,5,6\]/),
      bad({q: ones(1, 3, 3, 4)}, /the 3 heads of q must be a multiple of the 2 of k/),
      bad({k: ones(1, 0, 5, 4), v: ones(1, 0, 5, 6)}, /multiple of the 0 of k/),
      bad({mask: ones(5)}, /mask must be bool/),
      bad({mask: filled([5, 3], 1, 'bool')}, /broadcast/),
      bad({}, /scale must be finite/, {scale: 1e39}),
      bad({}, /scale/, {}),
    ],
  },
  {
    kernel: 'AttentionGrad',
    sample: sampleGradient,
    reference: attentionGradients,
    noGradient: FUSED,
    bad: [
      bad({...forGradient, dy: ones(1, 2, 3, 4)}, /dy must have shape/),
      bad({...forGradient, statistics: ones(1, 2, 3, 2)}, /statistics must have shape/),
    ],
  },
];
