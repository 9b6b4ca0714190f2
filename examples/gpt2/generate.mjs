// Writes text with GPT-2, a token at a time.
import * as tf from 'tfjs-backend-wasmgrad/tfjs';

import {hiddenStates, logitsOf} from './model.mjs';

/** @typedef {import('./model.mjs').Gpt2} Gpt2 */

/** @type {(config: import('./model.mjs').Config, prompt: number[], count: number) => void} */
export function checkContext({n_positions}, prompt, count) {
  if (prompt.length + count <= n_positions) return;
  throw new Error(
    `The prompt's ${prompt.length} tokens and ${count} new ones do not fit in the model's context of ${n_positions}`,
  );
}

/**
 * Yields the tokens that follow a prompt, until there are `count` or the model ends its text.
 * @param {Gpt2} model
 * @param {number[]} prompt At least one token.
 * @param {number} count
 * @param {number} [temperature] 0 always takes the likeliest token.
 * @returns {Generator<number>}
 */
export function* generate(model, prompt, count, temperature = 0) {
  checkContext(model.config, prompt, count);
  const {n_layer, n_head, n_embd, eos_token_id} = model.config;
  const shape = [1, n_head, prompt.length + count, n_embd / n_head];
  const emptyCache = () =>
    Array.from({length: n_layer}, () => tf.tidy(() => tf.variable(tf.zeros(shape), false)));
  const [keys, values] = [emptyCache(), emptyCache()];

  /** @type {(ids: tf.Tensor, start: tf.Scalar) => tf.Tensor} */
  function nextToken(ids, start) {
    const [, length] = ids.shape;
    const last = hiddenStates(model, ids, {keys, values, start}).slice([0, length - 1]);
    const logits = logitsOf(model, last);
    return temperature ? tf.random.categorical(logits.div(temperature)) : logits.argMax(-1);
  }
  // The start is a tensor, so one program serves every step after the prompt.
  const step = tf.jit(nextToken, {pure: true});

  try {
    for (let i = 0, ids = prompt, start = 0; i < count; i++) {
      const [token] = tf.tidy(() =>
        step(tf.tensor([ids], undefined, 'int32'), tf.scalar(start, 'int32')).dataSync(),
      );
      if (token === eos_token_id) return;
      yield token;
      start += ids.length;
      ids = [token];
    }
  } finally {
    step.dispose();
    tf.dispose([keys, values]);
  }
}
