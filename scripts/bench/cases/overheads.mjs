// Programs in which compiling cannot pay. Each must take no longer than it does with the flag off.
import {timeOnce} from '../timing.mjs';

/** @typedef {import('../backend.mjs').Case} Case */
/** @typedef {import('../backend.mjs').Context} Context */
/** @typedef {import('@tensorflow/tfjs').Tensor} Tensor */

/** @param {Context} context */
function smallModel({tf, jit}) {
  const hidden = tf.layers.dense({inputShape: [16], units: 32, activation: 'relu'});
  return jit(tf.sequential({layers: [hidden, tf.layers.dense({units: 1})]}));
}

/** A gradient of a small network. @param {Context} context */
function slopeOf({tf, uniform}) {
  const [first, second] = [uniform([16, 32]), uniform([32, 1])];
  return tf.grad((/** @type {Tensor} */ x) => x.matMul(first).tanh().matMul(second).square().sum());
}

/**
 * The mean time of a run with the flag on, and with it off. The two differ by less than the machine
 * drifts within a second, so they take turns at every run, in one process.
 * @type {(context: Context, run: () => unknown) => Promise<import('../timing.mjs').Timer>}
 */
async function timeBothWays({tf}, run) {
  /** @param {boolean} isOn */
  const timeWith = (isOn) => (tf.env().set('WASMGRAD_JIT', isOn), timeOnce(run));
  for (const isOn of [false, true]) await timeWith(isOn);
  return async (milliseconds) => {
    let [on, off, turns] = [0, 0, 0];
    for (; on + off < milliseconds; turns++) {
      off += await timeWith(false);
      on += await timeWith(true);
    }
    return {ms: on / turns, eagerMs: off / turns};
  };
}

/** @type {(context: Context, count: number, call: (i: number) => Tensor) => ReturnType<Case>} */
function timeCalls(context, count, call) {
  let calls = 0;
  return timeBothWays(context, () => {
    for (let i = 0; i < count; i++) context.tf.tidy(() => void call(calls++).dataSync());
  });
}

/** More than the programs that are kept, so no shape is met again in time. */
const SHAPES = 2000;

/** @type {Record<string, Case>} */
export const OVERHEADS = {
  // As in an evolutionary search: each model is scored on a few samples, and thrown away.
  'overhead/300-short-lived-models'(context) {
    const x = context.uniform([4, 16]);
    return timeCalls(context, 300, () => {
      const model = smallModel(context);
      const scores = Array.from({length: 10}, () => /** @type {Tensor} */ (model.predict(x)));
      model.dispose();
      return context.tf.addN(scores);
    });
  },

  'overhead/new-shape-for-a-model'(context) {
    const [model, x] = [smallModel(context), context.uniform([SHAPES, 16])];
    return timeCalls(context, SHAPES, (i) => {
      const rows = x.slice(0, 1 + (i % SHAPES));
      return /** @type {Tensor} */ (model.predict(rows, {batchSize: SHAPES}));
    });
  },

  'overhead/new-shape-for-a-function'(context) {
    const [slope, x] = [context.jit(slopeOf(context)), context.uniform([SHAPES, 16])];
    return timeCalls(context, SHAPES, (i) => slope(x.slice(0, 1 + (i % SHAPES))));
  },

  'overhead/one-shot-calls'(context) {
    const [slope, x] = [slopeOf(context), context.uniform([32, 16])];
    return timeCalls(context, 500, () => context.jit((/** @type {Tensor} */ v) => slope(v))(x));
  },

  'overhead/compile-and-fit-three-steps'(context) {
    const model = smallModel(context);
    const [x, y] = [context.uniform([96, 16]), context.uniform([96, 1])];
    const run = async () => {
      for (let i = 0; i < 50; i++) {
        model.compile({optimizer: 'adam', loss: 'meanSquaredError'});
        await model.fit(x, y, {verbose: 0, yieldEvery: 'never'});
      }
    };
    return timeBothWays(context, run);
  },

  'overhead/video-frame-as-typed-array'(context) {
    const frame = new Uint8Array(480 * 640 * 3);
    const brightness = context.jit((/** @type {Uint8Array} */ pixels) =>
      context.tf.tensor(pixels, [480, 640, 3], 'int32').div(255).mean(),
    );
    return timeCalls(context, 20, (i) => brightness(frame.fill(i % 256)));
  },
};
