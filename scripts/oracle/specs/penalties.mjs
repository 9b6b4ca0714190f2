// Every regulariser and constraint that a layer takes.
import {chain, inner, layer, limit, penalty} from '../spec.mjs';

const [ROWS, SEQUENCE, IMAGE] = [
  [4, 3],
  [3, 4, 2],
  [2, 3, 4, 2],
];
/** @type {import('../spec.mjs').Data} */
const TOKENS = {shape: ROWS, kind: 'ids'};
const WINDOW = {filters: 2, kernelSize: 2};
const RECURRENT = ['kernel', 'recurrent', 'bias'];

/** @type {Record<string, [number[] | import('../spec.mjs').Data, object, weights: string[]]>} */
const LAYERS = {
  dense: [ROWS, {units: 2}, ['kernel', 'bias']],
  embedding: [TOKENS, {inputDim: 5, outputDim: 2}, ['embeddings']],
  conv1d: [SEQUENCE, WINDOW, ['kernel', 'bias']],
  conv2d: [IMAGE, WINDOW, ['kernel', 'bias']],
  conv2dTranspose: [IMAGE, WINDOW, ['kernel', 'bias']],
  depthwiseConv2d: [IMAGE, {kernelSize: 2}, ['depthwise', 'bias']],
  separableConv2d: [IMAGE, WINDOW, ['depthwise', 'pointwise', 'bias']],
  batchNormalization: [ROWS, {}, ['gamma', 'beta']],
  layerNormalization: [ROWS, {}, ['gamma', 'beta']],
  prelu: [ROWS, {}, ['alpha']],
  simpleRNN: [SEQUENCE, {units: 2}, RECURRENT],
  gru: [SEQUENCE, {units: 2}, RECURRENT],
  lstm: [SEQUENCE, {units: 2}, RECURRENT],
  convLstm2d: [[2, 2, 3, 3, 2], WINDOW, RECURRENT],
};

const dense = (/** @type {object} */ options) => layer('dense', {units: 2, ...options});
const ACTIVITY = {activityRegularizer: penalty(0.02, 0.05)};

/** @type {import('../spec.mjs').Specs} */
export const specs = {
  'by name': chain(ROWS, dense({kernelRegularizer: 'l2', biasRegularizer: 'l1'})),
  'by name, from a file': chain(
    ROWS,
    {
      ...dense({kernelRegularizer: 'l2', biasRegularizer: 'l1'}),
      kerasArgs: {kernel_initializer: 'lecun_normal', bias_initializer: 'lecun_uniform'},
    },
    {file: true},
  ),
  'of a frozen layer': chain(ROWS, [
    {...dense({kernelRegularizer: penalty(0, 0.1)}), frozen: true},
    dense({}),
  ]),
  'in a nested model': chain(ROWS, [
    {nodes: [dense({...ACTIVITY, kernelRegularizer: penalty(0, 0.1)})]},
    dense({}),
  ]),
  'of a shared layer': chain(
    [4, 2],
    [dense({...ACTIVITY, kernelRegularizer: penalty(0, 0.1)}), {same: 0}],
  ),
  'in timeDistributed': chain(
    SEQUENCE,
    layer('timeDistributed', {
      layer: inner('dense', {units: 2, kernelRegularizer: penalty(0, 0.1)}),
    }),
  ),
  'in bidirectional': chain(
    SEQUENCE,
    layer('bidirectional', {
      layer: inner('gru', {
        units: 2,
        kernelRegularizer: penalty(0, 0.1),
        recurrentConstraint: limit('nonNeg'),
      }),
    }),
  ),
  'activity of a layer without weights': chain(ROWS, [dense({}), layer('reLU', ACTIVITY)]),
  'activity in batches, with validation': chain([8, 3], dense(ACTIVITY), {
    batchSize: 3,
    validate: true,
  }),
  unitNorm: chain(ROWS, dense({kernelConstraint: limit('unitNorm', {axis: 1})})),
  minMaxNorm: chain(
    ROWS,
    dense({kernelConstraint: limit('minMaxNorm', {minValue: 0.1, maxValue: 0.3, rate: 0.5})}),
  ),
  nonNeg: chain(ROWS, dense({kernelConstraint: limit('nonNeg')})),
};

for (const [type, [input, required, weights]] of Object.entries(LAYERS)) {
  /** @type {(suffix: string, value: (scale: number) => object) => import('../spec.mjs').Spec} */
  const onEachWeight = (suffix, value) => {
    const options = weights.map((weight, i) => [weight + suffix, value(i + 1)]);
    return chain(input, layer(type, {...required, ...Object.fromEntries(options)}));
  };
  specs[`${type}, regularisers`] = onEachWeight('Regularizer', (n) => penalty(n / 100, n / 20));
  specs[`${type}, constraints`] = onEachWeight('Constraint', (n) =>
    limit('maxNorm', {maxValue: n / 10}),
  );
  specs[`${type}, activity`] = chain(input, layer(type, {...required, ...ACTIVITY}));
}
