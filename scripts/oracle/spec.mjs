// The form of a spec: a small model, its data and its training, which Keras and tfjs both build.
// Names and options are tfjs's. keras_values.py translates them.
import {createHash} from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';

import {root} from '../lib/process.mjs';

/**
 * @typedef {object} Data A tensor whose values come from a formula, unless `data` lists them.
 * @property {number[]} [shape] For a target, that of the model's output by default.
 * @property {'float' | 'large' | 'positive' | 'binary' | 'sign' | 'ids' | 'onehot' | 'tokens' |
 *   'padded'} [kind] The sequences of `tokens` and `padded` end in 0, 1 or 2 steps of zeros.
 * @property {number} [classes] Of `ids` and `tokens`; 5 by default.
 * @property {unknown[]} [data]
 *
 * @typedef {object} Graph
 * @property {Node[]} nodes
 * @property {string[]} [outputs] By default the last node.
 * @property {boolean} [sequential]
 *
 * @typedef {object} NodeFields One call of a layer, or of a nested model if it has `nodes`.
 * @property {string} [type] The name of a factory in `tf.layers`.
 * @property {Record<string, unknown>} [args] A value may be made by `inner`, `penalty` or `limit`.
 * @property {Record<string, unknown>} [kerasArgs] Keras's own options, which override `args`.
 *   A null removes an option.
 * @property {string[]} [from] Such as 'x1' for an input, 'n2' for a node, and 'n2:1' for its second
 *   output. By default the node before.
 * @property {string[]} [state] The initial state of a recurrent layer.
 * @property {Record<string, unknown>} [call] Such as {training: false}.
 * @property {Record<string, string>} [tensors] The call's tensors, such as {attentionMask: 'x2'}.
 * @property {string} [op] In place of a layer: one op in Python, on the inputs x, y and z.
 * @property {number} [same] Calls the layer of that node again.
 * @property {boolean} [frozen]
 * @typedef {NodeFields & Partial<Graph>} Node
 *
 * @typedef {[className: string, options?: Record<string, unknown>]} KerasObject
 * @typedef {string | {js: string, keras: string | KerasObject}} Named A loss or a metric. A name
 *   such as 'tf.metrics.r2Score' stands for that function.
 *
 * @typedef {object} SpecFields
 * @property {Data[]} inputs
 * @property {2 | 3} [keras] Keras 2 decides, unless it lacks the feature or a convention says so.
 * @property {boolean} [file] tfjs loads the topology that Keras 2 saved, and does not build one.
 * @property {number} [batch] A fixed batch size, as stateful layers need.
 * @property {false} [gradients] Leaves out the gradients by the inputs.
 * @property {number} [scale] Of the weights; 0.5 by default.
 * @property {Data[]} [targets]
 * @property {Named | Named[]} [loss] The mean squared error by default.
 * @property {number[]} [lossWeights]
 * @property {Named[]} [metrics]
 * @property {{js: [string, ...unknown[]], keras: KerasObject}} [optimizer] SGD at 0.1 by default.
 * @property {number} [batchSize] All the samples by default.
 * @property {number} [epochs] 3 by default.
 * @property {boolean} [dataset] Uses fitDataset and evaluateDataset.
 * @property {boolean} [validate] Validates on the training data.
 * @property {unknown[]} [sampleWeight] For `fit`.
 * @property {Record<number, number>} [classWeight]
 * @property {Record<string, unknown>} [stop] The options of EarlyStopping.
 * @typedef {SpecFields & Graph} Spec
 * @typedef {Record<string, Spec>} Specs
 *
 * @typedef {object} Values What Keras gave for a spec. Each tensor is a `digest`.
 * @property {string} name
 * @property {string} hash Of the spec.
 * @property {string} from The version of Keras.
 * @property {number[][]} shapes Of the predictions.
 * @property {number[][]} predictions
 * @property {number[][]} [gradients] By the inputs, unless some are indices.
 * @property {number[]} [evaluation] This and the next two need a weight to train.
 * @property {number[][]} [history]
 * @property {number[][]} [weights]
 * @property {object} [topology]
 * @property {Record<string, object>} [ops] The config of each KerasOp, by the name of its node.
 */

/** @type {(type: string, args?: Record<string, unknown>, more?: Node) => Node} */
export const layer = (type, args = {}, more = {}) => ({type, args, ...more});

/**
 * The option of a wrapper that is itself a layer or a cell.
 * @type {(type: string, args: Record<string, unknown>) => object}
 */
export const inner = (type, args) => ({layer: [type, args]});

/** @type {(l1: number, l2: number) => object} */
export const penalty = (l1, l2) => ({penalty: [l1, l2]});

/** @type {(name: string, args?: Record<string, unknown>) => object} */
export const limit = (name, args = {}) => ({constraint: [name, args]});

/**
 * A model of one input, with each node after the one before.
 * @type {(input: number[] | Data, nodes: Node | Node[], more?: Partial<Spec>) => Spec}
 */
export const chain = (input, nodes, more = {}) => ({
  inputs: [Array.isArray(input) ? {shape: input} : input],
  nodes: [nodes].flat(),
  ...more,
});

/**
 * Irregular numbers in [-1, 1]. keras_values.py has the same formula, so no data is stored.
 * @type {(count: number, seed: number) => number[]}
 */
export const wave = (count, seed) =>
  Array.from({length: count}, (_, i) => Math.fround(Math.sin(seed * 7.3 + i * i * 0.37 + i * 1.9)));

const DIGEST_LENGTH = 6;

/**
 * A short list as it is, and a long one as a few projections. Every element counts in each of them.
 * @param {number[]} values
 */
export function digest(values) {
  if (values.length <= DIGEST_LENGTH) return values;
  return Array.from({length: DIGEST_LENGTH}, (_, k) => {
    const sum = wave(values.length, 50 + k).reduce((total, w, i) => total + w * values[i], 0);
    return sum / Math.sqrt(values.length);
  });
}

/** @param {Spec} spec */
export const hashOf = (spec) =>
  createHash('sha256').update(JSON.stringify(spec)).digest('hex').slice(0, 8);

/** Each file of specs/, with the values that are stored for it in tests/oracle/. */
export function readTopics() {
  const files = fs.readdirSync(new URL('specs', import.meta.url));
  return Promise.all(
    files.map(async (file) => {
      const topic = path.basename(file, '.mjs');
      /** @type {{specs: Specs}} */
      const {specs} = await import(new URL(`specs/${file}`, import.meta.url).href);
      const valuesFile = path.join(root, `tests/oracle/${topic}.jsonl`);
      const lines = fs.existsSync(valuesFile)
        ? fs.readFileSync(valuesFile, 'utf8').split('\n')
        : [];
      /** @type {Values[]} */
      const stored = lines.filter(Boolean).map((line) => JSON.parse(line));
      return {topic, specs, valuesFile, values: new Map(stored.map((each) => [each.name, each]))};
    }),
  );
}
