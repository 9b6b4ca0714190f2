// GPT-2 (Radford et al., 2019), with low-rank adapters (Hu et al., 2021) and a KV cache.
// The weights have the names that they have in the model's file.
import * as tf from 'tfjs-backend-wasmgrad/tfjs';

const {nn} = tf;

/** The factor of an adapter's product, which LoRA's paper calls alpha / r. */
const LORA_SCALE = 2;

/** @typedef {import('../hub/load.mjs').Weights} Weights */

/**
 * @typedef {object} Config
 * @property {number} n_layer
 * @property {number} n_head
 * @property {number} n_embd The width.
 * @property {number | null} [n_inner] The width of the MLP, by default four times as much.
 * @property {number} n_positions The context: how many tokens the model can see.
 * @property {number} vocab_size
 * @property {number} layer_norm_epsilon
 * @property {number} eos_token_id The token that stands between two texts.
 */

/** @typedef {{config: Config, weights: Weights, adapter?: Weights}} Gpt2 */

/**
 * @typedef {object} Cache
 * @property {tf.Variable[]} keys For each layer, [batch, heads, capacity, depth].
 * @property {tf.Variable[]} values The same.
 * @property {tf.Scalar} start How many tokens it holds, in int32.
 */

/** @type {(model: Gpt2, name: string, x: tf.Tensor) => tf.Tensor} */
function linear({weights, adapter}, name, x) {
  const y = tf.matMul(x, weights[`${name}.weight`]).add(weights[`${name}.bias`]);
  const [a, b] = [adapter?.[`${name}.lora_a`], adapter?.[`${name}.lora_b`]];
  return a && b ? y.add(tf.matMul(x, a).mul(LORA_SCALE).matMul(b)) : y;
}

/** @type {(model: Gpt2, name: string, x: tf.Tensor) => tf.Tensor} */
const norm = ({config, weights}, name, x) =>
  nn.layerNorm(x, weights[`${name}.weight`], weights[`${name}.bias`], config.layer_norm_epsilon);

/**
 * Adds the new keys and values to the cache. Each query then sees the places up to its own.
 * @type {(cache: Cache, layer: number, q: tf.Tensor, k: tf.Tensor, v: tf.Tensor) => tf.Tensor}
 */
function attendWithCache({keys, values, start}, layer, q, k, v) {
  keys[layer].assign(nn.dynamicUpdate(keys[layer], k, start, 2));
  values[layer].assign(nn.dynamicUpdate(values[layer], v, start, 2));
  const [places, queries] = [keys[layer], q].map((x) =>
    tf.range(0, Number(x.shape[2]), 1, 'int32'),
  );
  const mask = places.lessEqual(queries.add(start).expandDims(1));
  return nn.attention(q, keys[layer], values[layer], {mask});
}

/** @type {(model: Gpt2, layer: number, x: tf.Tensor, cache?: Cache) => tf.Tensor} */
function selfAttention(model, layer, x, cache) {
  const [batch, length] = x.shape;
  const [q, k, v] = linear(model, `h.${layer}.attn.c_attn`, x)
    .split(3, 2)
    .map((part) => part.reshape([batch, length, model.config.n_head, -1]).transpose([0, 2, 1, 3]));
  const heads = cache
    ? attendWithCache(cache, layer, q, k, v)
    : nn.attention(q, k, v, {causal: true});
  return linear(model, `h.${layer}.attn.c_proj`, heads.transpose([0, 2, 1, 3]).reshape(x.shape));
}

/** @type {(model: Gpt2, layer: number, x: tf.Tensor) => tf.Tensor} */
function mlp(model, layer, x) {
  const wide = nn.gelu(linear(model, `h.${layer}.mlp.c_fc`, x), {approximate: true});
  return linear(model, `h.${layer}.mlp.c_proj`, wide);
}

/**
 * @param {Gpt2} model
 * @param {tf.Tensor} ids [batch, length]
 * @param {Cache} [cache] Holds the tokens that come before these.
 * @returns {tf.Tensor} [batch, length, width]
 */
export function hiddenStates(model, ids, cache) {
  const {config, weights} = model;
  const [, length] = ids.shape;
  const places = tf.range(0, length, 1, 'int32').add(cache?.start ?? tf.scalar(0, 'int32'));
  let x = weights['wte.weight'].gather(ids).add(weights['wpe.weight'].gather(places));
  for (let layer = 0; layer < config.n_layer; layer++) {
    x = x.add(selfAttention(model, layer, norm(model, `h.${layer}.ln_1`, x), cache));
    x = x.add(mlp(model, layer, norm(model, `h.${layer}.ln_2`, x)));
  }
  return norm(model, 'ln_f', x);
}

/**
 * The scores of the next token. The output layer is the token embedding, transposed.
 * @type {(model: Gpt2, hidden: tf.Tensor) => tf.Tensor}
 */
export const logitsOf = ({weights}, hidden) =>
  tf.matMul(hidden, weights['wte.weight'], false, true);

/**
 * The mean cross-entropy of each token, given those before it.
 * @type {(model: Gpt2, ids: tf.Tensor) => tf.Scalar}
 */
export function lossOf(model, ids) {
  const [batch, length] = ids.shape;
  const hidden = hiddenStates(model, ids.slice([0, 0], [batch, length - 1]));
  return nn.crossEntropy(logitsOf(model, hidden), ids.slice([0, 1])).mean();
}
