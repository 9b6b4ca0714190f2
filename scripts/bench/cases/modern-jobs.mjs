// Jobs of the kinds that people run today. They use the package's fused ops, as their twins in
// the folder peers use PyTorch's.
import {jobTimer} from '../timing.mjs';
import {fit, loopTimer, through} from './jobs.mjs';

/** @typedef {import('../backend.mjs').Case} Case */
/** @typedef {import('../backend.mjs').Context} Context */
/** @typedef {import('@tensorflow/tfjs').Tensor} Tensor */
/** @typedef {import('@tensorflow/tfjs').Scalar} Scalar */

/** @typedef {(q: Tensor, k: Tensor, v: Tensor, layer: number) => Tensor} Attend */

const HEADS = 4;

/** @type {(context: Context, shape: number[], count: number) => Tensor} */
const ids = ({uniform}, shape, count) => uniform(shape, 0, count - 1).toInt();

/**
 * A pre-norm transformer, whose last layer shares the weights of its embedding.
 * @param {Context} context
 * @param {{words: number, length: number, width: number, layers: number}} sizes
 * @param {(value: Tensor) => Tensor} toWeight
 */
function createGpt({tf, uniform, wasmgrad: {nn}}, {words, length, width, layers}, toWeight) {
  /** @type {(rows: number, columns: number) => Tensor} */
  const matrix = (rows, columns) => toWeight(uniform([rows, columns], -0.05, 0.05));
  /** @type {(inputs: number, outputs: number) => (h: Tensor) => Tensor} */
  const dense = (inputs, outputs) => {
    const [weights, bias] = [matrix(inputs, outputs), toWeight(tf.zeros([outputs]))];
    return (h) => h.matMul(weights).add(bias);
  };
  /** @type {() => (h: Tensor) => Tensor} */
  const layerNorm = () => {
    const [scale, offset] = [tf.ones([width]), tf.zeros([width])].map(toWeight);
    return (h) => nn.layerNorm(h, scale, offset, 1e-5);
  };
  const blocks = Array.from({length: layers}, () => ({
    norms: [layerNorm(), layerNorm()],
    project: dense(width, 3 * width),
    mix: dense(width, width),
    widen: dense(width, 4 * width),
    narrow: dense(4 * width, width),
  }));
  const [embedding, places, lastNorm] = [matrix(words, width), matrix(length, width), layerNorm()];

  /** Gives a row for each token of a batch of texts. @type {(texts: Tensor, places: Tensor, attend: Attend) => Tensor} */
  const logits = (texts, places, attend) => {
    /** @param {Tensor} h */
    const toHeads = (h) => h.reshape([...texts.shape, HEADS, -1]).transpose([0, 2, 1, 3]);
    let h = embedding.gather(texts).add(places).reshape([-1, width]);
    for (const [layer, {norms, project, mix, widen, narrow}] of blocks.entries()) {
      const [q, k, v] = tf.split(project(norms[0](h)), 3, 1).map(toHeads);
      h = h.add(mix(attend(q, k, v, layer).transpose([0, 2, 1, 3]).reshape([-1, width])));
      h = h.add(narrow(nn.gelu(widen(norms[1](h)))));
    }
    return tf.matMul(lastNorm(h), embedding, false, true);
  };
  return {places, logits};
}

/** @type {Case} */
function gpt(context) {
  const {tf, jit, wasmgrad} = context;
  const sizes = {words: 512, length: 256, width: 128, layers: 2};
  const {places, logits} = createGpt(context, sizes, (value) => tf.variable(value));
  /** @type {Attend} */
  const attend = (q, k, v) => wasmgrad.nn.attention(q, k, v, {causal: true});
  const adam = tf.train.adam(1e-3);
  const step = jit((/** @type {Tensor} */ texts, /** @type {Tensor} */ next) =>
    adam.minimize(() => wasmgrad.nn.crossEntropy(logits(texts, places, attend), next).mean(), true),
  );
  const texts = ids(context, [4, sizes.length], sizes.words);
  const next = ids(context, [texts.size], sizes.words);
  return loopTimer(context, {steps: 1}, () => /** @type {Tensor} */ (step(texts, next)));
}

/** Chooses the last tokens of a text greedily, with a cache of keys and values. @type {Case} */
function decode(context) {
  const {tf, jit, uniform, wasmgrad} = context;
  const [length, width, layers, steps] = [256, 256, 4, 64];
  const {places, logits} = createGpt(context, {words: 4096, length, width, layers}, (w) => w);
  const createCache = () => tf.variable(uniform([1, HEADS, length, width / HEADS]), false);
  const caches = Array.from({length: layers}, () => [createCache(), createCache()]);
  const indices = tf.range(0, length, 1, 'int32');

  const step = jit((/** @type {Tensor} */ token, /** @type {Tensor} */ place) => {
    const mask = indices.lessEqual(place);
    /** @type {Attend} */
    const attend = (q, k, v, layer) => {
      const [keys, values] = caches[layer];
      keys.assign(wasmgrad.nn.dynamicUpdate(keys, k, place, 2));
      values.assign(wasmgrad.nn.dynamicUpdate(values, v, place, 2));
      return wasmgrad.nn.attention(q, keys, values, {mask});
    };
    return logits(token, places.gather(place), attend).argMax(1);
  });
  /** @type {(token: number, place: number) => number} */
  const choose = (token, place) =>
    tf.tidy(
      () => step(tf.tensor([token], [1, 1], 'int32'), tf.scalar(place, 'int32')).dataSync()[0],
    );
  return jobTimer({steps, learns: false}, () => {
    let token = 1;
    for (let place = length - steps; place < length; place++) token = choose(token, place);
    return token;
  });
}

/** Five inverted residual blocks, as in MobileNetV2. @type {import('./jobs.mjs').Network} */
function mobilenet(layers, input) {
  const plain = /** @type {const} */ ({padding: 'same', useBias: false});
  /** @type {(filters: number, kernelSize?: number, strides?: number) => import('./jobs.mjs').Layer} */
  const conv = (filters, kernelSize = 1, strides = 1) =>
    layers.conv2d({filters, kernelSize, strides, ...plain});
  const activation = () => [layers.batchNormalization(), layers.reLU({maxValue: 6})];
  let h = through(input, conv(16, 3, 2), ...activation());
  for (const filters of [24, 24, 32, 32, 64]) {
    const channels = Number(h.shape[3]);
    const strides = filters > channels ? 2 : 1;
    const depthwise = layers.depthwiseConv2d({kernelSize: 3, strides, ...plain});
    const wide = through(h, conv(6 * channels), ...activation(), depthwise, ...activation());
    const branch = through(wide, conv(filters), layers.batchNormalization());
    h = strides > 1 ? branch : through([h, branch], layers.add());
  }
  return through(h, layers.globalAveragePooling2d({}));
}

/** Predicts ratings from the embeddings of a user and an item, with Adagrad. @type {Case} */
function recommender(context) {
  const {tf, jit, uniform} = context;
  /** @param {number[]} shape */
  const weights = (...shape) => tf.variable(uniform(shape, -0.1, 0.1));
  const tables = [weights(50_000, 32), weights(20_000, 32)];
  const [hidden, bias, last] = [weights(64, 64), weights(64), weights(64, 1)];
  const batches = Array.from({length: 10}, () => ({
    rows: tables.map((table) => ids(context, [256], table.shape[0])),
    ratings: uniform([256, 1]),
  }));
  /** @param {(typeof batches)[number]} batch */
  const lossOf = ({rows, ratings}) => {
    const [user, item] = tables.map((table, i) => table.gather(rows[i]));
    const mixed = tf.concat([user, item], 1).matMul(hidden).add(bias).relu().matMul(last);
    return /** @type {Scalar} */ (
      mixed.add(user.mul(item).sum(1, true)).sub(ratings).square().mean()
    );
  };
  const adagrad = tf.train.adagrad(0.1);
  const step = jit((/** @type {(typeof batches)[number]} */ batch) =>
    adagrad.minimize(() => lossOf(batch), true),
  );
  return loopTimer(
    context,
    {steps: batches.length},
    (i) => /** @type {Tensor} */ (step(batches[i])),
  );
}

/** @type {Record<string, Case>} */
export const MODERN_JOBS = {
  'modern/gpt': gpt,
  'modern/decode': decode,
  'modern/mobilenet': fit({shape: [8, 64, 64, 3], steps: 2, classes: 10}, mobilenet),
  'modern/recommender': recommender,
};
