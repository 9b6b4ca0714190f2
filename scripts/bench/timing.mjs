// The ways in which a row is timed. A row is set up once, and gives a timer that each round calls.

/** @typedef {import('@tensorflow/tfjs').Tensor} Tensor */

/**
 * @typedef {object} Measurement
 * @property {number} ms The best step.
 * @property {number} [eagerMs] The same with the flag WASMGRAD_JIT off, if the row measures that.
 * @property {number} [firstMs] What it took to get started, as the row defines it.
 * @property {number} [heapBytes] After all steps. The heap never shrinks, so this is its peak.
 * @property {number[][][]} [samples] Of each output of the first two steps.
 */

/** @typedef {(milliseconds: number) => Promise<Measurement>} Timer Repeats a step for that long. */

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
 * @param {import('./backend.mjs').Context} context
 * @param {() => Tensor | Tensor[] | Promise<Tensor[]>} step
 * @param {{unread?: boolean}} [options] Whether to leave out copying them into JavaScript.
 * @returns {Promise<Timer>}
 */
export async function stepTimer({tf, startedAt}, step, {unread} = {}) {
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
  return async (milliseconds) => ({
    ms: await bestTime(milliseconds, () => run(!unread)),
    firstMs,
    samples,
  });
}

/**
 * @typedef {object} Job
 * @property {number} steps How many one run makes.
 * @property {boolean} [learns] Whether its loss must fall. By default it must.
 * @property {number} [warmUpSteps] How many are made before any is timed, so that it is compiled.
 */

/**
 * Times one step of a job that runs several at a time. peers/timing.py does the same for Python.
 * @param {Job} job
 * @param {() => number | Promise<number>} run Returns the loss.
 * @returns {Promise<Timer>}
 */
export async function jobTimer({steps, learns = true, warmUpSteps = 4}, run) {
  const first = await run();
  for (let done = steps; done < warmUpSteps; done += steps) await run();
  return async (milliseconds) => {
    let last = first;
    const ms = await bestTime(milliseconds, async () => (last = await run()));
    if (!Number.isFinite(last) || (learns && last >= first)) {
      throw new Error(`the loss went from ${first} to ${last}`);
    }
    return {ms: ms / steps};
  };
}
