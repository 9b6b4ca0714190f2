// Rows that show what threads, compiling and a large step cost.
import {createGpt, createTrainer} from '../../lib/networks.mjs';
import {bestTime, timeOnce} from '../timing.mjs';

/** @typedef {import('../backend.mjs').Case} Case */
/** @typedef {import('@tensorflow/tfjs').Tensor} Tensor */

/** @type {Record<string, Case>} */
export const ONE_CORE = {
  'one-core/cnn-step'({tf}) {
    const trainer = createTrainer(tf, 28);
    const batch = trainer.batch(32);
    // One step can fit between two visits of a competing thread, so time several.
    const steps = 10;
    const run = () => {
      for (let i = 0; i < steps; i++) trainer.step(batch);
    };
    return async (milliseconds) => ({ms: (await bestTime(milliseconds, run)) / steps});
  },
};

/** Each time step runs a product, a sum and a tanh, and four kernels in the backward pass. */
const KERNELS_PER_TIME_STEP = 7;

/** A training step of a recurrent net, unrolled to a given length. @type {(kernels: number) => Case} */
const unrolled =
  (kernels) =>
  async ({tf, jit, uniform}) => {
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
    return async (milliseconds) => ({ms: await bestTime(milliseconds, run), firstMs});
  };

/** @type {Record<string, Case>} */
export const COMPILING = Object.fromEntries(
  [1000, 10_000].map((kernels) => [`program/${kernels}-kernels`, unrolled(kernels)]),
);

/** @typedef {(h: Tensor) => Tensor} Block */
/** @typedef {(block: Block, context: Parameters<Case>[0]) => Block} Wrap */

/** One step of Adam. @type {(wrap: Wrap) => Case} */
const gpt = (wrap) => (context) => {
  const {tf} = context;
  const sizes = {layers: 6, width: 384, heads: 6, context: 256, batch: 8};
  const {variables, loss} = createGpt(tf, sizes, (block) => wrap(block, context));
  const adam = tf.train.adam(1e-3);
  // Creates Adam's state, which every step but the first has to make room for.
  tf.tidy(() => adam.applyGradients(variables.map((v) => ({name: v.name, tensor: v.mul(0)}))));
  return async () => ({ms: await timeOnce(() => adam.minimize(loss, true, variables)?.dataSync())});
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
