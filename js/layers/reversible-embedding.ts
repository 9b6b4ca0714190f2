// An embedding that can also turn vectors back into a logit for each token.
import * as tf from '@tensorflow/tfjs-core';

import {define, weightOf} from './definition.js';
import * as option from './options.js';
import {areCompatible, check, show} from './shapes.js';

export const reversibleEmbedding = define({
  className: 'ReversibleEmbedding',
  options: {
    inputDim: option.count,
    outputDim: option.count,
    tieWeights: option.flag(true),
    maskZero: option.flag(false),
    logitSoftCap: option.optional(option.number),
    ...option.weightOptions('embeddings', 'randomUniform'),
    reverseDtype: option.oneOf('float32'),
    quantizationConfig: option.unsupported,
  },
  arguments: ['reverse'],
  weights: (layer) => ({
    embeddings: weightOf(layer, 'embeddings', [layer.inputDim, layer.outputDim]),
    reverse_embeddings: !layer.tieWeights && {
      shape: [layer.outputDim, layer.inputDim],
      initializer: layer.embeddingsInitializer,
    },
  }),
  outputShape({inputDim, outputDim}, [shape], {reverse}) {
    if (!reverse) return [...shape, outputDim];
    const fits = areCompatible(shape.slice(-1), [outputDim]);
    check(fits, `it reverses vectors of ${outputDim}, but got the shape ${show(shape)}`);
    return [...shape.slice(0, -1), inputDim];
  },
  outputMask: ([ids], _, {reverse}, {maskZero}) =>
    maskZero && !reverse ? tf.notEqual(ids, 0) : null,
  call({logitSoftCap: cap}, [x], {kwargs, weights: {embeddings, reverse_embeddings: own}}) {
    if (!kwargs.reverse) return tf.gather(embeddings, tf.cast(x, 'int32'));
    const rows = tf.reshape(x, [-1, x.shape.at(-1)!]);
    const product = tf.matMul(rows, own ?? embeddings, false, !own);
    const logits = tf.reshape(product, [...x.shape.slice(0, -1), product.shape[1]!]);
    return cap === null ? logits : tf.mul(tf.tanh(tf.div(logits, cap)), cap);
  },
});
