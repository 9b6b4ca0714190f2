// Fine-tunes GPT-2 with LoRA. The weights stay frozen, and each layer's attention gets two thin
// matrices, whose product is added to the matrix that makes its queries, keys and values.
import * as tf from 'tfjs-backend-wasmgrad/tfjs';

import {loadWeights} from '../hub/load.mjs';
import {lossOf} from './model.mjs';

/** @typedef {import('./model.mjs').Config} Config */
/** @typedef {import('../hub/load.mjs').Weights} Weights */

const RANK = 8;
const LEARNING_RATE = 2e-3;

/** @param {Config} config */
function shapesOf({n_layer, n_embd}) {
  /** @type {import('../hub/load.mjs').Shapes} */
  const shapes = {};
  for (let i = 0; i < n_layer; i++) {
    shapes[`h.${i}.attn.c_attn.lora_a`] = [n_embd, RANK];
    shapes[`h.${i}.attn.c_attn.lora_b`] = [RANK, 3 * n_embd];
  }
  return shapes;
}

/**
 * The second matrix of each pair is zero, so a new adapter changes nothing.
 * @type {(config: Config) => Weights}
 */
export function newAdapter(config) {
  const bound = config.n_embd ** -0.5;
  return Object.fromEntries(
    Object.entries(shapesOf(config)).map(([name, shape]) => [
      name,
      name.endsWith('lora_a') ? tf.random.uniform(shape, -bound, bound) : tf.zeros(shape),
    ]),
  );
}

/** @type {(config: Config, file: Blob, title: string) => Promise<Weights>} */
export const loadAdapter = (config, file, title) => loadWeights(file, shapesOf(config), {title});

/**
 * Makes a step for each batch, and returns the trained adapter. The first one stays as it is.
 * @param {import('./model.mjs').Gpt2} model
 * @param {Weights} first
 * @param {number[][][]} batches Each is [batch, length] tokens.
 * @param {(loss: number, step: number) => void} onStep
 * @returns {Weights}
 */
export function fineTune(model, first, batches, onStep) {
  const adapter = Object.fromEntries(
    Object.entries(first).map(([name, matrix]) => [name, tf.variable(matrix)]),
  );
  const warmup = Math.floor(batches.length / 10);
  const decay = tf.schedules.cosine(LEARNING_RATE, batches.length - warmup);
  const optimizer = tf.adamw({learningRate: tf.schedules.warmup(decay, warmup), clipNorm: 1});

  /** @param {tf.Tensor} ids */
  function descend(ids) {
    const loss = () => lossOf({...model, adapter}, ids);
    return /** @type {tf.Scalar} */ (optimizer.minimize(loss, true, Object.values(adapter)));
  }
  const step = tf.jit(descend, {pure: true});

  for (const [i, batch] of batches.entries()) {
    const [loss] = tf.tidy(() => step(tf.tensor(batch, undefined, 'int32')).dataSync());
    onStep(loss, i + 1);
  }
  step.dispose();
  optimizer.dispose();
  return adapter;
}
