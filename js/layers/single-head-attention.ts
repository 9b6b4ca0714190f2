// Attention and AdditiveAttention, which compare queries and keys without projecting them.
import * as tf from '@tensorflow/tfjs-core';

import {allOf, attentionCall, checkSequences, distances, masksOf, named} from './attention-call.js';
import {define} from './definition.js';
import type {Call, Definition} from './definition.js';
import * as option from './options.js';
import {areCompatible, check, knownSize} from './shapes.js';

const COMMON = {dropout: option.optional(option.rate, 0), seed: option.seed};

/** The members of a layer whose `compare` gives a number for each query and each key. */
function comparing<L extends {dropout: number}>(
  compare: (query: tf.Tensor, key: tf.Tensor, weights: Call['weights']) => tf.Tensor,
): Omit<Definition<unknown, L>, 'className' | 'options'> {
  return {
    ...attentionCall,
    tensorArguments: ['queryMask', 'valueMask', 'keyMask'],
    outputShape(_, shapes, kwargs) {
      const {query, value, key} = named(shapes, kwargs);
      checkSequences({query, value, key});
      check(areCompatible(query.slice(-1), key.slice(-1)), 'the query and the key differ in depth');
      const [output, scores] = [value.at(-1)!, key.at(-2)!].map((n) => [...query.slice(0, -1), n]);
      return kwargs.returnAttentionScores ? [output, scores] : output;
    },
    call({dropout}, inputs, {kwargs, masks, weights, training, dropoutMask}) {
      const {query, value, key} = named(inputs, kwargs);
      // As in Keras, the key's mask has no effect.
      const {queryMask, valueMask} = masksOf(inputs, masks, kwargs);
      const logits = compare(query, key, weights);
      const [queries, keys] = logits.shape.slice(-2);
      const seen = allOf([
        valueMask && tf.expandDims(valueMask, -2),
        Boolean(kwargs.useCausalMask) && tf.greaterEqual(distances(queries, keys), 0),
      ]);
      let scores = tf.softmax(seen ? tf.where(seen, logits, tf.sub(logits, 1e9)) : logits);
      if (training && dropout > 0) scores = tf.mul(scores, dropoutMask(scores.shape, dropout));
      let y = tf.matMul(scores, value);
      if (queryMask) y = tf.where(tf.expandDims(queryMask, -1), y, 0);
      return kwargs.returnAttentionScores ? [y, scores] : y;
    },
  };
}

const scaled = (x: tf.Tensor, scale?: tf.Tensor): tf.Tensor => (scale ? tf.mul(x, scale) : x);

/** The sum of each query and each key. */
const pairs = (query: tf.Tensor, key: tf.Tensor): tf.Tensor =>
  tf.add(tf.expandDims(query, -2), tf.expandDims(key, -3));

export const attention = define({
  className: 'Attention',
  options: {useScale: option.flag(false), scoreMode: option.oneOf('dot', 'concat'), ...COMMON},
  ...comparing((query, key, {scale, concat_score_weight: outer}) =>
    outer
      ? tf.mul(tf.sum(tf.tanh(scaled(pairs(query, key), scale)), -1), outer)
      : scaled(tf.matMul(query, key, false, true), scale),
  ),
  weights: ({useScale, scoreMode}) => ({
    scale: useScale && {shape: [], fill: 1},
    concat_score_weight: scoreMode === 'concat' && {shape: [], fill: 1},
  }),
});

export const additiveAttention = define({
  className: 'AdditiveAttention',
  options: {useScale: option.flag(true), ...COMMON},
  ...comparing((query, key, {scale}) => tf.sum(scaled(tf.tanh(pairs(query, key)), scale), -1)),
  weights: ({useScale}, [query]) => ({
    scale: useScale && {shape: [knownSize(query, -1)], initializer: 'glorotUniform'},
  }),
});
