// Recovers the settings of a small synthesiser from a tone: its pitch, its decay, and the level of
// each harmonic. The loss compares spectrograms, so its gradient passes through complex tensors.
//
//   node examples/synth/fit.mjs
import * as tf from '@tensorflow/tfjs';
import {jit} from 'tfjs-backend-wasmgrad';

const SAMPLE_RATE = 8000;
const SAMPLES = 2048;
const STEPS = 200;
// Short windows blur the harmonics, which leads a distant pitch to its place. Long ones tune it.
const WINDOWS = [64, 256];
// The pitch is in Hz, and the sound fades as exp(-decay * seconds).
const TRUTH = {pitch: 440, decay: 6, levels: [0.8, 0.3, 0.5, 0.2]};
const GUESS = {pitch: 392, decay: 3, levels: [0.4, 0.4, 0.4, 0.4]};

if (!(await tf.setBackend('wasmgrad'))) throw new Error('The backend did not start');

const seconds = tf.range(0, SAMPLES).div(SAMPLE_RATE);
const harmonics = tf.range(1, TRUTH.levels.length + 1);
const phasesAtOneHertz = tf.outerProduct(harmonics, seconds.as1D()).mul(2 * Math.PI);

/** @param {Record<keyof typeof TRUTH, tf.Tensor | tf.TensorLike>} settings */
function synthesise({pitch, decay, levels}) {
  const envelope = seconds.mul(decay).neg().exp();
  return tf.dot(levels, phasesAtOneHertz.mul(pitch).sin()).mul(envelope).as1D();
}

/** @param {tf.Tensor1D} sound */
function spectrograms(sound) {
  return WINDOWS.map((size) =>
    tf.signal
      .stft(sound, size, size / 2)
      .abs()
      .div(size),
  );
}

const targets = tf.tidy(() => spectrograms(synthesise(TRUTH)));

// In these units, one learning rate suits all the variables.
const semitones = tf.variable(tf.scalar(0));
const logDecay = tf.variable(tf.log(GUESS.decay));
const logLevels = tf.variable(tf.log(GUESS.levels));
const settings = () => ({
  pitch: tf.pow(2, semitones.div(12)).mul(GUESS.pitch),
  decay: logDecay.exp(),
  levels: logLevels.exp(),
});

/** @returns {tf.Scalar} */
function loss() {
  const made = spectrograms(synthesise(settings()));
  return tf.addN(made.map((one, i) => one.squaredDifference(targets[i]).sum())).asScalar();
}

const optimizer = tf.train.adam(0.05);
// The step depends only on its variables, so jit may skip its JavaScript.
const step = jit(() => /** @type {tf.Scalar} */ (optimizer.minimize(loss, true)), {pure: true});

const start = performance.now();
for (let i = 1; i <= STEPS; i++) {
  const value = step();
  if (i === 1 || i % 50 === 0) console.log(`step ${i}  loss ${value.arraySync().toExponential(2)}`);
  value.dispose();
}
console.log(`Fitted in ${((performance.now() - start) / 1000).toFixed(1)} s\n`);

const names = ['pitch', 'decay', ...TRUTH.levels.map((_, i) => `level ${i + 1}`)];
const [guess, truth] = [GUESS, TRUTH].map((values) => Object.values(values).flat());
const found = Object.values(settings()).flatMap((tensor) => [...tensor.dataSync()]);
const errors = found.map((value, i) => 100 * Math.abs(value / truth[i] - 1));
console.log('             guess     found     truth     error');
names.forEach((name, i) => {
  const columns = [guess, found, truth, errors].map((list) => list[i].toFixed(4).padStart(10));
  console.log(`${name.padEnd(8)}${columns.join('')}%`);
});
console.log(`\nLargest error: ${Math.max(...errors).toFixed(4)}%`);
