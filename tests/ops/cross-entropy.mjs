import {floats, ints, ones, range} from '../support/arrays.mjs';
import {crossEntropy, crossEntropyGradient} from '../support/cross-entropy.mjs';
import {FUSED} from '../support/elementwise.mjs';
import {Random} from '../support/random.mjs';

const SHAPES = [...range(20).map((i) => [3, i + 1]), [203, 10], [2, 4101]];

/** A masked class, a masked class that has the label, large logits, NaN, and NaN in padding. */
const EDGES = floats(
  [
    [1, -Infinity, 2],
    [1, -Infinity, 2],
    [900, -900, 899],
    [1, NaN, 2],
    [NaN, Infinity, -Infinity],
  ].flat(),
  [5, 3],
);

function rowsOf(kernel, labelsOf, edges, bad) {
  const random = new Random(kernel);
  const sample = (from, shape = from.shape(1, 4)) => ({
    inputs: {logits: from.floats(shape, -4, 4), labels: labelsOf(from, shape)},
  });
  const withGradientInputs = (from, {inputs}) => {
    const [losses, statistics] = crossEntropy(inputs);
    return {inputs: {dy: from.floats(losses.shape), statistics, ...inputs}};
  };
  const cases = [...SHAPES.map((shape) => sample(random, shape)), {inputs: edges}];
  const legal = withGradientInputs(random, sample(random, [2, 3])).inputs;
  return [
    {
      kernel,
      sample,
      reference: crossEntropy,
      hasStatistics: true,
      cases,
      bad: [
        {inputs: {...legal, logits: ones()}, error: /is a scalar/},
        {inputs: {...legal, logits: ones(3, 3)}, error: /labels must have shape/},
        ...bad,
      ],
    },
    {
      kernel: `${kernel}Grad`,
      sample: (from) => withGradientInputs(from, sample(from)),
      reference: crossEntropyGradient,
      cases: cases.map((call) => withGradientInputs(random, call)),
      bad: [
        {inputs: {...legal, dy: ones(3)}, error: /dy must have shape/},
        {inputs: {...legal, statistics: ones(2)}, error: /statistics must have shape/},
      ],
      noGradient: FUSED,
    },
  ];
}

export const rows = [
  ...rowsOf(
    'CrossEntropy',
    (random, shape) => random.floats(shape, 0, 1),
    {
      logits: floats(EDGES.data.slice(0, 12), [4, 3]),
      labels: floats([0.25, 0, 0.75, 0, 1, 0, 0, 0.5, 0.5, 1, 0, 0], [4, 3]),
    },
    [{inputs: {logits: ones(2), labels: ints([0, 1])}, error: /labels must be float32/}],
  ),
  ...rowsOf(
    'SparseCrossEntropy',
    (random, shape) => random.ints(shape.slice(0, -1), -1, shape.at(-1) - 1),
    {logits: EDGES, labels: ints([2, 1, 1, 0, -100])},
    [
      {inputs: {logits: ones(2, 3), labels: ints([0, 3])}, error: /id 3 is out of range for 3/},
      {inputs: {logits: ones(2, 3), labels: ones(2)}, error: /labels must be int32/},
    ],
  ),
];
