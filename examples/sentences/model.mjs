// A BERT encoder (Devlin et al., 2019), such as MiniLM, that turns a sentence into a unit vector.
// The weights have the names that they have in the model's file.
import * as tf from 'tfjs-backend-wasmgrad/tfjs';

const {nn} = tf;

/**
 * @typedef {object} Config
 * @property {number} num_hidden_layers
 * @property {number} num_attention_heads
 * @property {number} hidden_size The width.
 * @property {number} intermediate_size The width of the MLP.
 * @property {number} max_position_embeddings
 * @property {number} type_vocab_size
 * @property {number} vocab_size
 * @property {number} layer_norm_eps
 */

/** @typedef {{config: Config, weights: import('../hub/load.mjs').Weights}} Bert */

/**
 * @typedef {object} Batch
 * @property {tf.Tensor} ids [batch, length]
 * @property {tf.Tensor} isToken [batch, length], and false for the padding of a shorter sentence.
 */

/**
 * PyTorch stores a matrix as [outputs, inputs].
 * @type {(model: Bert, name: string, x: tf.Tensor) => tf.Tensor}
 */
const linear = ({weights}, name, x) =>
  tf.matMul(x, weights[`${name}.weight`], false, true).add(weights[`${name}.bias`]);

/** @type {(model: Bert, name: string, x: tf.Tensor) => tf.Tensor} */
const norm = ({config, weights}, name, x) =>
  nn.layerNorm(x, weights[`${name}.weight`], weights[`${name}.bias`], config.layer_norm_eps);

/**
 * The sum of the vectors for a token, for its place, and for the first of BERT's two segments.
 * @type {(model: Bert, ids: tf.Tensor) => tf.Tensor}
 */
function embedTokens(model, ids) {
  const table = (/** @type {string} */ kind) =>
    model.weights[`embeddings.${kind}_embeddings.weight`];
  const [, length] = ids.shape;
  const x = table('word')
    .gather(ids)
    .add(table('position').slice(0, length))
    .add(table('token_type').slice(0, 1));
  return norm(model, 'embeddings.LayerNorm', x);
}

/** @type {(model: Bert, name: string, x: tf.Tensor, isToken: tf.Tensor) => tf.Tensor} */
function selfAttention(model, name, x, isToken) {
  const [batch, length] = x.shape;
  const [q, k, v] = ['query', 'key', 'value'].map((part) =>
    linear(model, `${name}.self.${part}`, x)
      .reshape([batch, length, model.config.num_attention_heads, -1])
      .transpose([0, 2, 1, 3]),
  );
  const heads = nn.attention(q, k, v, {mask: isToken.reshape([batch, 1, 1, length])});
  return linear(model, `${name}.output.dense`, heads.transpose([0, 2, 1, 3]).reshape(x.shape));
}

/** @type {(model: Bert, name: string, x: tf.Tensor) => tf.Tensor} */
function mlp(model, name, x) {
  const wide = nn.gelu(linear(model, `${name}.intermediate.dense`, x));
  return linear(model, `${name}.output.dense`, wide);
}

/** Scales each row to the length 1. @type {(x: tf.Tensor) => tf.Tensor} */
export const normalize = (x) => x.mul(x.square().sum(-1, true).maximum(1e-24).rsqrt());

/**
 * @param {Bert} model
 * @param {Batch} batch
 * @returns {tf.Tensor} [batch, width]. The dot product of two rows says how alike their sentences are.
 */
export function encode(model, {ids, isToken}) {
  let x = embedTokens(model, ids);
  for (let layer = 0; layer < model.config.num_hidden_layers; layer++) {
    const name = `encoder.layer.${layer}`;
    const attended = selfAttention(model, `${name}.attention`, x, isToken);
    x = norm(model, `${name}.attention.output.LayerNorm`, x.add(attended));
    x = norm(model, `${name}.output.LayerNorm`, x.add(mlp(model, name, x)));
  }
  // The sum of the tokens has the direction of their mean.
  return normalize(x.mul(isToken.cast('float32').expandDims(2)).sum(1));
}
