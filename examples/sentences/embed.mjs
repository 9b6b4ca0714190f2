// From sentences to padded batches of tokens, and to their embeddings.
import * as tf from 'tfjs-backend-wasmgrad/tfjs';

import {encode} from './model.mjs';

/** @typedef {import('./load.mjs').Encoder} Encoder */

const BATCH_SIZE = 16;
/** A longer sentence loses its end. */
const MOST_TOKENS = 256;

/** @type {<T>(items: T[]) => T[][]} */
export const inBatches = (items) =>
  Array.from({length: Math.ceil(items.length / BATCH_SIZE)}, (_, i) =>
    items.slice(i * BATCH_SIZE, (i + 1) * BATCH_SIZE),
  );

/** @type {(encoder: Encoder, sentences: string[]) => import('./model.mjs').Batch} */
export function tokenize({config, tokenizer}, sentences) {
  const most = Math.min(MOST_TOKENS, config.max_position_embeddings);
  const rows = sentences.map((sentence) => {
    const {ids} = tokenizer.encode(sentence);
    // The last token marks the end, and must stay.
    return ids.length > most ? [...ids.slice(0, most - 1), ...ids.slice(-1)] : ids;
  });
  const places = [...Array(Math.max(...rows.map((row) => row.length))).keys()];
  const ids = rows.map((row) => places.map((i) => row[i] ?? 0));
  const isToken = rows.map((row) => places.map((i) => i < row.length));
  return {ids: tf.tensor(ids, undefined, 'int32'), isToken: tf.tensor(isToken)};
}

/**
 * @param {Encoder} encoder
 * @param {string[]} sentences At least one.
 * @returns {tf.Tensor} [sentences, width]
 */
export function embed(encoder, sentences) {
  /** @param {string[]} batch */
  const embedBatch = (batch) => encode(encoder, tokenize(encoder, batch));
  // jit frees each activation at its last use.
  const step = tf.jit(embedBatch);
  try {
    return tf.tidy(() => tf.concat(inBatches(sentences).map((batch) => step(batch))));
  } finally {
    step.dispose();
  }
}

/**
 * The cosine of each pair of sentences.
 * @type {(encoder: Encoder, sentences: string[]) => number[][]}
 */
export const similarities = (encoder, sentences) =>
  tf.tidy(() => {
    const vectors = embed(encoder, sentences);
    return /** @type {number[][]} */ (tf.matMul(vectors, vectors, false, true).arraySync());
  });
