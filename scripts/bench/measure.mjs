// The contender's end of the benchmark: it is asked for a row, and replies with a measurement.

/** @typedef {import('./timing.mjs').Timer} Timer */

/**
 * @typedef {object} Contender
 * @property {'node26' | 'node22' | 'node20' | 'chromium' | 'python'} host
 * @property {'wasmgrad' | 'wasm' | 'torch' | 'jax' | 'jax-js' | 'litert' | 'onnx' | 'ml-matrix' | 'peak'} library
 *   `wasm` is tfjs-backend-wasm, and `peak` is a loop that runs at the core's peak FLOPS.
 * @property {number} [threads] By default 1.
 * @property {'eager' | 'jit' | 'pure'} [mode] `eager` turns the flag WASMGRAD_JIT off. By default the
 *   program runs as it was written for tfjs, with no call of `jit`.
 * @property {boolean} [wide] Lets Node run pairs of 128-bit operations as 256-bit ones.
 * @property {boolean} [oneCore] Confines the process to one core.
 * @property {RegExp} [only] The rows that it runs. By default all.
 */

/** @typedef {{row: string, milliseconds: number}} Request */
/** @typedef {import('./timing.mjs').Measurement | {error: string}} Reply */
/** @typedef {(row: string) => Promise<Timer>} SetUp It may free the row before. */

/**
 * A row stays set up until another is asked for, so that a further round costs only its timing.
 * @param {SetUp} setUp
 * @returns {(request: Request) => Promise<Reply>}
 */
export function measurer(setUp) {
  /** @type {{row: string, timer: Promise<Timer>} | undefined} */
  let current;
  return ({row, milliseconds}) => {
    if (current?.row !== row) current = {row, timer: setUp(row)};
    return current.timer
      .then((timer) => timer(milliseconds))
      .catch((error) => ({error: String(error)}));
  };
}
