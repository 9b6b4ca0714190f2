// Where the masks of padded sequences go, and which layers and losses use them.
import {chain, inner, layer} from '../spec.mjs';

/** @typedef {import('../spec.mjs').Node} Node */
/** @typedef {import('../spec.mjs').Spec} Spec */

/** @type {import('../spec.mjs').Data} */
const TOKENS = {shape: [3, 4], kind: 'tokens'};
/** @type {import('../spec.mjs').Data} */
const PADDED = {shape: [3, 4, 2], kind: 'padded'};
const EMBEDDING = layer('embedding', {inputDim: 5, outputDim: 3, maskZero: true});
const GRU = layer('gru', {units: 2});
const ALL_STEPS = {units: 2, returnSequences: true};

/** @type {(nodes: Node[], more?: Partial<Spec>) => Spec} */
const embedded = (nodes, more) => chain(TOKENS, [EMBEDDING, ...nodes], more);

/** @type {import('../spec.mjs').Specs} */
export const specs = {
  masking: chain(PADDED, [layer('masking'), GRU]),
  'masking, in a sequential model': chain(PADDED, [layer('masking'), GRU], {sequential: true}),
  'two recurrent layers': embedded([layer('lstm', ALL_STEPS), GRU]),
  backwards: embedded([layer('lstm', {units: 2, goBackwards: true})]),
  bidirectional: embedded([layer('bidirectional', {layer: inner('lstm', {units: 2})})]),
  'bidirectional, and a layer after it': embedded([
    layer('bidirectional', {layer: inner('gru', ALL_STEPS)}),
    GRU,
  ]),
  'the last states': embedded([layer('lstm', {units: 2, returnState: true})], {
    outputs: ['n1:1', 'n1:2'],
  }),
  'average pooling': embedded([layer('globalAveragePooling1d')]),
  'average pooling, keepdims': embedded([layer('globalAveragePooling1d', {keepdims: true})]),
  'max pooling ignores it': embedded([layer('globalMaxPooling1d')]),
  'a convolution ends it': embedded([
    layer('conv1d', {filters: 2, kernelSize: 2, padding: 'same'}),
    GRU,
  ]),
  'a last step ends it': embedded([GRU, layer('repeatVector', {n: 4}), GRU]),
  'another branch has none': {
    inputs: [TOKENS, {shape: [3, 4, 2]}],
    nodes: [EMBEDDING, GRU, {...GRU, from: ['x1']}, layer('add', {}, {from: ['n1', 'n2']})],
  },
  'out of a nested model': chain(TOKENS, [{nodes: [EMBEDDING]}, GRU]),
  'into a nested model': embedded([{nodes: [layer('dense', {units: 2}), GRU]}]),
  'into a nested sequential model': embedded([{nodes: [GRU], sequential: true}]),
  'in the loss and the metrics': embedded(
    [layer('lstm', ALL_STEPS), layer('dense', {units: 3, activation: 'softmax'})],
    {
      loss: 'categoricalCrossentropy',
      targets: [{kind: 'onehot'}],
      metrics: ['accuracy', 'mae'],
      batchSize: 2,
      validate: true,
    },
  ),
  'in the loss, with weights of samples': embedded([layer('dense', {units: 2})], {
    sampleWeight: [1, 0.5, 2],
  }),
};

const PASSING = [
  layer('activation', {activation: 'tanh'}),
  layer('dense', {units: 2}),
  layer('dropout', {rate: 0}),
  layer('elu'),
  layer('layerNormalization'),
  layer('leakyReLU'),
  layer('prelu', {sharedAxes: [1]}),
  layer('reLU'),
  layer('spatialDropout1d', {rate: 0}),
  layer('thresholdedReLU', {theta: 0.1}),
  layer('timeDistributed', {layer: inner('dense', {units: 2})}),
];
for (const node of PASSING) specs[`through ${node.type}`] = embedded([node, GRU]);

for (const type of ['add', 'average', 'concatenate', 'maximum', 'minimum', 'multiply']) {
  const merge = layer(type, {}, {from: ['n0', 'n1']});
  specs[`${type} of two masks`] = {
    inputs: [TOKENS, TOKENS],
    nodes: [EMBEDDING, {...EMBEDDING, from: ['x1']}, merge, GRU],
  };
  specs[`${type} of a mask and none`] = {
    inputs: [TOKENS, {shape: [3, 4, 2]}],
    nodes: [EMBEDDING, layer('dense', {units: 3}, {from: ['x1']}), merge, GRU],
  };
}
