// Fine-tunes the encoder as a classifier. Each class has a vector, and a sentence's score for the
// class is the cosine of its embedding with that vector.
import * as tf from 'tfjs-backend-wasmgrad/tfjs';

import {embed, inBatches, tokenize} from './embed.mjs';
import {encode, normalize} from './model.mjs';

/** @typedef {import('./table.mjs').Example} Example */
/** @typedef {import('./table.mjs').Table} Table */

/** Cosines lie between -1 and 1, which is too narrow a range for logits. */
const SHARPNESS = 20;
const LEARNING_RATE = 1e-4;

export class Classifier {
  /**
   * Each class starts at the mean of its examples. The given encoder stays as it is.
   * @param {import('./load.mjs').Encoder} encoder
   * @param {Table} table
   */
  constructor(encoder, table) {
    this.table = table;
    this.classes = tf.tidy(() => {
      const members = tf.oneHot(this.idsOf(table.training), table.labels.length).cast('float32');
      const vectors = embed(encoder, textsOf(table.training));
      return tf.variable(normalize(tf.matMul(members, vectors, true)));
    });
    // The embeddings stay frozen: they are half of the weights, and a small file has few of their words.
    const layers = Object.entries(encoder.weights)
      .filter(([name]) => name.startsWith('encoder.'))
      .map(([name, weight]) => /** @type {const} */ ([name, tf.variable(weight)]));
    this.encoder = {...encoder, weights: {...encoder.weights, ...Object.fromEntries(layers)}};
    this.variables = [this.classes, ...layers.map(([, variable]) => variable)];
  }

  /** @param {Example[]} examples */
  idsOf(examples) {
    const ids = examples.map(({label}) => this.table.labels.indexOf(label));
    return tf.tensor1d(ids, 'int32');
  }

  /** @param {tf.Tensor} vectors */
  logitsOf(vectors) {
    return tf.matMul(vectors, normalize(this.classes), false, true).mul(SHARPNESS);
  }

  /** @param {string[]} sentences */
  classify(sentences) {
    const rows = tf.tidy(() => this.logitsOf(embed(this.encoder, sentences)).softmax().arraySync());
    return /** @type {number[][]} */ (rows).map((row) => {
      const probability = Math.max(...row);
      return {label: this.table.labels[row.indexOf(probability)], probability};
    });
  }

  /** How many of the held-out examples get their own label. */
  test() {
    const {heldOut} = this.table;
    const guesses = this.classify(textsOf(heldOut));
    return guesses.filter(({label}, i) => label === heldOut[i].label).length;
  }

  /**
   * Makes a step for each batch, and yields its loss and the share of it that was right.
   * @param {Example[][]} batches
   * @returns {Generator<{step: number, loss: number, accuracy: number}>}
   */
  *train(batches) {
    const warmup = Math.floor(batches.length / 10);
    const decay = tf.schedules.cosine(LEARNING_RATE, batches.length - warmup);
    const optimizer = tf.adamw({
      learningRate: tf.schedules.warmup(decay, warmup),
      decays: (variable) => variable.rank > 1,
      clipNorm: 1,
    });
    const descend = tf.jit((/** @type {Example[]} */ batch) => {
      const [tokens, ids] = [tokenize(this.encoder, textsOf(batch)), this.idsOf(batch)];
      const {value, grads, metrics} = tf.variableGradsWithMetrics(() => {
        const logits = this.logitsOf(encode(this.encoder, tokens));
        return {
          loss: /** @type {tf.Scalar} */ (tf.nn.crossEntropy(logits, ids).mean()),
          metrics: {accuracy: logits.argMax(-1).equal(ids).mean()},
        };
      }, this.variables);
      optimizer.applyGradients(grads);
      return tf.stack([value, metrics.accuracy]);
    });
    try {
      for (const [i, batch] of batches.entries()) {
        const [loss, accuracy] = tf.tidy(() => descend(batch).dataSync());
        yield {step: i + 1, loss, accuracy};
      }
    } finally {
      descend.dispose();
      optimizer.dispose();
    }
  }

  dispose() {
    tf.dispose(this.variables);
  }
}

/** @param {Example[]} examples */
const textsOf = (examples) => examples.map(({text}) => text);

/**
 * The batches of some epochs, each in a new order.
 * @type {(examples: Example[], epochs: number) => Example[][]}
 */
export const shuffledBatches = (examples, epochs) =>
  Array.from({length: epochs}, () => {
    const order = tf.tidy(() => tf.random.permutation(examples.length).dataSync());
    return inBatches(Array.from(order, (i) => examples[i]));
  }).flat();
