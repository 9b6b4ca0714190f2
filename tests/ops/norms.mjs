import {floats, ints, ones, range} from '../support/arrays.mjs';
import {FUSED} from '../support/elementwise.mjs';
import {norm, normGradients} from '../support/norms.mjs';
import {Random} from '../support/random.mjs';

/** Every tail of a vector loop, rows that share a vector, and several chunks with a ragged end. */
const SHAPES = [
  ...range(18).map((i) => [3, i + 1]),
  [2, 2051],
  [2, 3, 800],
  [300, 5],
  [2, 256, 3],
  [2, 131, 12],
  [1, 16, 20, 24],
  [3, 1024, 1],
];

function callOf(kernel, random, shape) {
  const channels = shape.at(-1);
  const optional = (size) =>
    random.chance(0.7) ? random.floats([channels], -size, size) : undefined;
  const inputs = {x: random.floats(shape), scale: optional(5)};
  if (kernel !== 'RmsNorm') inputs.offset = optional(2);
  const attrs = {epsilon: random.pick([0.01, 0.5])};
  if (kernel === 'GroupNorm') {
    attrs.groups = random.pick([1, ...range(channels + 1).filter((n) => channels % n === 0)]);
  } else if (kernel === 'BatchNormTraining') {
    attrs.activation = random.pick([undefined, 'relu', 'relu6']);
  }
  return {inputs, attrs};
}

function rowsOf(kernel) {
  const random = new Random(kernel);
  const sample = (from, shape = from.shape(kernel === 'GroupNorm' ? 2 : 1, 4)) =>
    callOf(kernel, from, shape);
  const sampleGradient = (from, shape) => {
    const {inputs, attrs} = sample(from, shape);
    const statistics = norm(kernel, inputs, attrs).at(-1);
    return {inputs: {dy: from.floats(inputs.x.shape), statistics, ...inputs}, attrs};
  };
  const attrs = {epsilon: 0.1, groups: 2};
  const x = ones(2, 4);
  const refused = (inputs, error, changes) => ({inputs, attrs: {...attrs, ...changes}, error});
  const ownBad = {
    GroupNorm: [
      refused({x}, /4 channels cannot form 3 equal groups/, {groups: 3}),
      refused({x}, /cannot form 0 equal groups/, {groups: 0}),
      refused({x: ones(4)}, /must have a batch axis/),
    ],
    BatchNormTraining: [refused({x}, /activation/, {activation: 'tanh'})],
  };
  return [
    {
      kernel,
      sample,
      reference: (inputs, given) => norm(kernel, inputs, given),
      hasStatistics: true,
      cases: [
        ...SHAPES.map((shape) => sample(random, shape)),
        {inputs: {x: floats([7, 7, 7, 7, 7, 7, 7, 7], [2, 4])}, attrs},
      ],
      bad: [
        refused({x: ones()}, /is a scalar/),
        refused({x: ints([1, 2], [1, 2])}, /x must be float32/),
        refused({x, scale: ones(2)}, /scale must have shape/),
        refused({x}, /epsilon must be finite and >= 0, but is -1/, {epsilon: -1}),
        ...(kernel === 'RmsNorm' ? [] : [refused({x, offset: ones(1, 4)}, /offset must have/)]),
        ...(ownBad[kernel] ?? []),
      ],
    },
    {
      kernel: `${kernel}Grad`,
      sample: sampleGradient,
      reference: (inputs, given) => normGradients(kernel, inputs, given),
      cases: SHAPES.map((shape) => sampleGradient(random, shape)),
      bad: [
        refused({dy: ones(2, 3), x, statistics: ones(2, 3)}, /dy must have shape/),
        refused({dy: x, x, statistics: ones(1, 3)}, /statistics must have shape/),
      ],
      noGradient: FUSED,
    },
  ];
}

export const rows = ['LayerNorm', 'RmsNorm', 'GroupNorm', 'BatchNormTraining'].flatMap(rowsOf);
