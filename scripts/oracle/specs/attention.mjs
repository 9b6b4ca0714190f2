// The attention layers, with their masks.
import {layer, limit, penalty} from '../spec.mjs';

/** @typedef {import('../spec.mjs').Spec} Spec */
/** @typedef {Record<string, unknown>} Options */

const [QUERY, VALUE, KEY] = [
  [3, 4, 6],
  [3, 5, 6],
  [3, 5, 2],
];
const HEADS = {numHeads: 2, keyDim: 3};
const GROUPS = {numQueryHeads: 4, numKeyValueHeads: 2, headDim: 3};
const CAUSAL = {useCausalMask: true};
const SCORES = {returnAttentionScores: true};

/**
 * The nodes and outputs of a model of one attention layer. Keras leaves the attention mask on the
 * scores, and then fails on it in the loss, so Flatten drops it.
 * @type {(node: import('../spec.mjs').Node) => import('../spec.mjs').Graph}
 */
const graphOf = (node) =>
  node.call?.returnAttentionScores
    ? {nodes: [node, layer('flatten', {}, {from: ['n0:1']})], outputs: ['n0', 'n1']}
    : {nodes: [node], outputs: ['n0']};

/**
 * One shape stands for attention of a sequence to itself.
 * @type {(type: string, options: Options, shapes: number[][], call?: Options) => Spec}
 */
const plain = (type, options, shapes, call = {}) => ({
  keras: 3,
  inputs: shapes.map((shape) => ({shape})),
  ...graphOf(
    layer(type, options, {call, from: shapes[1] ? shapes.map((_, i) => `x${i}`) : ['x0', 'x0']}),
  ),
});

/**
 * Both sequences end in padding. Flatten drops the mask, so the outputs at the padding count too.
 * @type {(type: string, options: Options, call?: Options, last?: string) => Spec}
 */
const padded = (type, options, call = {}, last = 'flatten') => ({
  keras: 3,
  inputs: [QUERY, VALUE].map((shape) => ({shape, kind: 'padded'})),
  nodes: [
    layer('masking'),
    layer('masking', {}, {from: ['x1']}),
    layer(type, options, {call, from: ['n0', 'n1']}),
    layer(last),
  ],
});

/**
 * The first query of the first sample sees nothing.
 * @type {(type: string, options: Options, call?: Options, shape?: number[]) => Spec}
 */
function masked(type, options, call = {}, shape = [3, 4, 5]) {
  const size = shape.reduce((a, b) => a * b);
  const data = Array.from({length: size}, (_, i) => Number(i >= 5 && i % 3 !== 0));
  return {
    keras: 3,
    inputs: [{shape: QUERY}, {shape: VALUE}, {shape, data}],
    ...graphOf(layer(type, options, {call, from: ['x0', 'x1'], tensors: {attentionMask: 'x2'}})),
  };
}

const [MULTI, GROUPED] = ['multiHeadAttention', 'groupQueryAttention'];
const IMAGES = [2, 3, 2, 4];

/** @type {import('../spec.mjs').Specs} */
export const specs = {
  'multi-head': plain(MULTI, HEADS, [QUERY]),
  'multi-head, in Keras 2': {...plain(MULTI, HEADS, [QUERY], CAUSAL), keras: 2},
  'multi-head, with a key': plain(MULTI, {...HEADS, valueDim: 5}, [QUERY, VALUE, KEY]),
  'multi-head, causal': plain(MULTI, HEADS, [QUERY], CAUSAL),
  'multi-head, causal with more keys': plain(MULTI, HEADS, [QUERY, VALUE], CAUSAL),
  'multi-head, causal with fewer keys': plain(MULTI, HEADS, [VALUE, QUERY], CAUSAL),
  'multi-head, scores': plain(MULTI, HEADS, [QUERY], {...SCORES, ...CAUSAL}),
  'multi-head, output shape': plain(MULTI, {...HEADS, outputShape: [2, 3]}, [QUERY, VALUE]),
  'multi-head, no bias': plain(MULTI, {...HEADS, useBias: false}, [QUERY]),
  'multi-head, gate': plain(MULTI, {...HEADS, valueDim: 2, useGate: true}, [QUERY, VALUE]),
  'multi-head, window': plain(MULTI, {...HEADS, slidingWindow: 2}, [QUERY, VALUE]),
  'multi-head, causal window': plain(MULTI, {...HEADS, slidingWindow: 2}, [VALUE], CAUSAL),
  'multi-head, over an image': plain(MULTI, HEADS, [IMAGES]),
  'multi-head, along columns': plain(MULTI, {...HEADS, attentionAxes: 1}, [IMAGES]),
  'multi-head, along rows': plain(MULTI, {...HEADS, attentionAxes: [-2]}, [IMAGES]),
  'multi-head, penalty and limit': plain(
    MULTI,
    {
      ...HEADS,
      kernelRegularizer: penalty(0.01, 0.02),
      biasConstraint: limit('nonNeg'),
    },
    [QUERY],
  ),
  'multi-head, padding': padded(MULTI, HEADS),
  'multi-head, padding and causal': padded(MULTI, HEADS, CAUSAL),
  'multi-head, padding passed on': padded(MULTI, HEADS, {}, 'globalAveragePooling1d'),
  'multi-head, padding and a dropout rate': padded(MULTI, {...HEADS, dropout: 1e-12}),
  'multi-head, padding and a dropout rate in Keras 2': {
    ...padded(MULTI, {...HEADS, dropout: 1e-12, queryShape: QUERY, trainable: false}),
    keras: 2,
    // Keras 2 gives hidden scores a gradient, though they change nothing.
    gradients: false,
  },
  'multi-head, mask': masked(MULTI, HEADS),
  'multi-head, mask for each head': masked(MULTI, HEADS, {}, [3, 2, 4, 5]),
  'multi-head, mask and causal': masked(MULTI, HEADS, CAUSAL),

  grouped: plain(GROUPED, GROUPS, [QUERY, VALUE]),
  'grouped, one key head': plain(GROUPED, {...GROUPS, numKeyValueHeads: 1}, [QUERY], CAUSAL),
  'grouped, gate and scores': plain(GROUPED, {...GROUPS, useGate: true}, [QUERY, VALUE], SCORES),
  'grouped, padding': padded(GROUPED, GROUPS),
  'grouped, mask': masked(GROUPED, GROUPS),
  'grouped, mask and scores': masked(GROUPED, GROUPS, SCORES),

  dot: plain('attention', {}, [QUERY, VALUE]),
  'dot, scaled': plain('attention', {useScale: true}, [QUERY, KEY, VALUE], SCORES),
  'dot, causal': plain('attention', {}, [QUERY, VALUE], CAUSAL),
  'dot, padding': padded('attention', {useScale: true}),
  'dot, padding passed on': padded('attention', {}, CAUSAL, 'globalAveragePooling1d'),
  concat: plain('attention', {useScale: true, scoreMode: 'concat'}, [QUERY, VALUE]),
  additive: plain('additiveAttention', {}, [QUERY, VALUE], SCORES),
  'additive, padding': padded('additiveAttention', {useScale: false}),
};
