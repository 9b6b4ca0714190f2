// Rows that show how a cost grows: with a size, with threads, with jit or with checkpoints.
import {createGpt, createTrainer} from '../../lib/networks.mjs';
import {bestTime, timeOnce} from '../timing.mjs';
import {call} from './ops.mjs';

/** @typedef {import('../measure.mjs').Case} Case */
/** @typedef {import('@tensorflow/tfjs').Tensor} Tensor */

const SAMPLES_PER_SECOND = 16_000;

/** The gradient of cutting audio into frames of 25 ms, every 10 ms. @param {number} seconds */
const frameGradient = (seconds) =>
  call([[seconds * SAMPLES_PER_SECOND]], (tf, audio) =>
    tf.grad((/** @type {any} */ x) => tf.signal.frame(x, 400, 160).square().sum())(audio),
  );

/** @type {Record<string, Case>} */
export const SCALING = {
  // Nearly all of the time goes to the QR decomposition in the orthogonal initializer.
  'create/lstm-of-512-units': async ({tf}) => ({
    ms: await timeOnce(() => {
      const layer = tf.layers.lstm({units: 512, inputShape: [10, 32]});
      for (const weights of tf.sequential({layers: [layer]}).getWeights()) weights.dataSync();
    }),
  }),
  'frames/gradient-of-3-seconds': frameGradient(3),
  'frames/gradient-of-30-seconds': frameGradient(30),
  async 'one-core/cnn-step'({tf, milliseconds}) {
    const trainer = createTrainer(tf, 28);
    const batch = trainer.batch(32);
    // One step can fit between two visits of a competing thread, so time several.
    const steps = 10;
    const ms = await bestTime(milliseconds, () => {
      for (let i = 0; i < steps; i++) trainer.step(batch);
    });
    return {ms: ms / steps};
  },
};

/** Each time step runs a product, a sum and a tanh, and four kernels in the backward pass. */
const KERNELS_PER_TIME_STEP = 7;

/** A training step of a recurrent net, unrolled to a given length. @type {(kernels: number) => Case} */
const unrolled =
  (kernels) =>
  async ({tf, jit, uniform, milliseconds}) => {
    const weights = tf.variable(uniform([32, 32], -0.1, 0.1));
    const sgd = tf.train.sgd(0.01);
    const step = jit((/** @type {Tensor} */ x) => {
      const loss = () => {
        let h = x;
        for (let i = 0; i < kernels; i += KERNELS_PER_TIME_STEP)
          h = h.matMul(weights).add(x).tanh();
        return /** @type {import('@tensorflow/tfjs').Scalar} */ (h.square().mean());
      };
      return sgd.minimize(loss, true);
    });
    const x = uniform([16, 32]);
    const run = () => tf.tidy(() => void step(x)?.dataSync());
    const firstMs = await timeOnce(() => [run(), run(), run()]);
    return {ms: await bestTime(milliseconds, run), firstMs};
  };

/** @type {Record<string, Case>} */
export const JIT_START = Object.fromEntries(
  [1000, 10_000, 100_000].map((kernels) => [`program/${kernels}-kernels`, unrolled(kernels)]),
);

/** @typedef {(h: Tensor) => Tensor} Block */
/** @typedef {(block: Block, context: Parameters<Case>[0]) => Block} Wrap */

/** One step of Adam. @type {(wrap: Wrap) => Case} */
const gpt = (wrap) => async (context) => {
  const {tf} = context;
  const sizes = {layers: 6, width: 384, heads: 6, context: 256, batch: 8};
  const {variables, loss} = createGpt(tf, sizes, (block) => wrap(block, context));
  const adam = tf.train.adam(1e-3);
  // Creates Adam's state, which every step but the first has to make room for.
  tf.tidy(() => adam.applyGradients(variables.map((v) => ({name: v.name, tensor: v.mul(0)}))));
  return {ms: await timeOnce(() => adam.minimize(loss, true, variables)?.dataSync())};
};

/** @type {Record<string, Case>} */
export const MEMORY = {
  'gpt/plain': gpt((block) => block),
  'gpt/tidy-per-block': gpt(
    (block, {tf}) =>
      (h) =>
        tf.tidy(() => block(h)),
  ),
  'gpt/checkpoint-per-block': gpt((block, {wasmgrad}) => wasmgrad.checkpoint(block)),
};
