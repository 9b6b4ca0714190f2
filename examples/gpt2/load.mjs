// Loads a GPT-2 from its files, and checks that they fit model.mjs.
import * as tf from 'tfjs-backend-wasmgrad/tfjs';

import {loadWeights, readConfig} from '../hub/load.mjs';

/** @typedef {import('./model.mjs').Config} Config */
/** @typedef {import('../hub/load.mjs').ModelFiles} ModelFiles */

const ARCHITECTURE = {
  type: 'gpt2',
  numbers: [
    'n_layer',
    'n_head',
    'n_embd',
    'n_positions',
    'vocab_size',
    'layer_norm_epsilon',
    'eos_token_id',
  ],
  settings: {
    activation_function: 'gelu_new',
    scale_attn_weights: true,
    scale_attn_by_inverse_layer_idx: false,
    tie_word_embeddings: true,
  },
};

/** @param {ModelFiles} files */
export const loadConfig = async (files) =>
  /** @type {Config} */ (await readConfig(files, ARCHITECTURE));

/** @param {Config} config */
function shapesOf({n_layer, n_embd: width, n_inner, n_positions, vocab_size}) {
  const inner = n_inner ?? 4 * width;
  /** @type {import('../hub/load.mjs').Shapes} */
  const shapes = {'wte.weight': [vocab_size, width], 'wpe.weight': [n_positions, width]};
  /** @type {(name: string, ...shape: number[]) => void} */
  const addLayer = (name, ...shape) => {
    shapes[`${name}.weight`] = shape;
    shapes[`${name}.bias`] = shape.slice(-1);
  };
  for (let i = 0; i < n_layer; i++) {
    addLayer(`h.${i}.ln_1`, width);
    addLayer(`h.${i}.attn.c_attn`, width, 3 * width);
    addLayer(`h.${i}.attn.c_proj`, width, width);
    addLayer(`h.${i}.ln_2`, width);
    addLayer(`h.${i}.mlp.c_fc`, width, inner);
    addLayer(`h.${i}.mlp.c_proj`, inner, width);
  }
  addLayer('ln_f', width);
  return shapes;
}

/**
 * The matrices of products hold nearly all of the weights. The others stay float32.
 * @type {(weight: tf.Tensor, name: string) => tf.Tensor}
 */
const toInt8 = (weight, name) =>
  weight.rank === 2 && name !== 'wpe.weight' ? tf.quantize(weight, 'int8') : weight.clone();

/**
 * @param {ModelFiles} files
 * @param {{int8?: boolean}} [options]
 * @returns {Promise<import('./model.mjs').Gpt2>}
 */
export async function loadGpt2(files, {int8} = {}) {
  const config = await loadConfig(files);
  const weights = await loadWeights(await files('model.safetensors'), shapesOf(config), {
    title: 'model.safetensors',
    rename: (name) => name.replace(/^transformer\./, ''),
    convert: int8 ? toInt8 : undefined,
  });
  return {config, weights};
}
