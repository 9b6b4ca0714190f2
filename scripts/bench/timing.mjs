// The ways in which a row is timed.

/** @typedef {import('@tensorflow/tfjs').Tensor} Tensor */
/** @typedef {import('./measure.mjs').Context} Context */
/** @typedef {import('./measure.mjs').Measurement} Measurement */

/** How many values of each output are compared among the contenders. */
const SAMPLES = 64;

/** @param {() => unknown} action */
export async function timeOnce(action) {
  const start = performance.now();
  const pending = action();
  if (pending instanceof Promise) await pending;
  return performance.now() - start;
}

/**
 * Repeats a step for a while, and at least once. A busy machine only ever adds time, and so does
 * code that the engine has yet to optimise, so the best step counts.
 * @param {number} milliseconds
 * @param {() => unknown} step
 */
export async function bestTime(milliseconds, step) {
  const end = performance.now() + milliseconds;
  let best = Infinity;
  do best = Math.min(best, await timeOnce(step));
  while (performance.now() < end);
  return best;
}

/** @param {ArrayLike<number>[]} outputs */
export const sample = (outputs) =>
  outputs.map((values) => {
    const length = Math.min(SAMPLES, values.length);
    return Array.from({length}, (_, i) => values[Math.floor((i * values.length) / length)]);
  });

/**
 * Times a step that returns tensors.
 * @param {Context} context
 * @param {() => Tensor | Tensor[] | Promise<Tensor[]>} step
 * @param {{unread?: boolean}} [options] Whether to leave out copying them into JavaScript.
 * @returns {Promise<Measurement>}
 */
export async function timeStep({tf, milliseconds, startedAt}, step, {unread} = {}) {
  const run = (reads = true) => {
    /** @param {Tensor | Tensor[]} outputs */
    const finish = (outputs) => {
      const values = reads ? [outputs].flat().map((tensor) => tensor.dataSync()) : [];
      tf.engine().endScope();
      return values;
    };
    tf.engine().startScope();
    const outputs = step();
    return outputs instanceof Promise ? outputs.then(finish) : finish(outputs);
  };
  const first = await run();
  const firstMs = performance.now() - startedAt;
  const samples = [first, await run()].map(sample);
  return {ms: await bestTime(milliseconds, () => run(!unread)), firstMs, samples};
}

/**
 * Times one step of a job that runs several at a time.
 * @param {number} milliseconds
 * @param {{steps: number, learns?: boolean}} job If it learns, its loss must fall.
 * @param {() => number | Promise<number>} run Returns the loss.
 * @returns {Promise<Measurement>}
 */
export async function timeJob(milliseconds, {steps, learns = true}, run) {
  const first = await run();
  let last = await run();
  const ms = await bestTime(milliseconds, async () => (last = await run()));
  if (!Number.isFinite(last) || (learns && last >= first)) {
    throw new Error(`the loss went from ${first} to ${last}`);
  }
  return {ms: ms / steps};
}
