// A physics-informed network learns the motion of a damped oscillator from its equation alone:
//
//   u'' + 2 d u' + w² u = 0,   u(0) = 1,   u'(0) = 0,   0 <= t <= 1
//
// The loss holds the network's second derivative, so each step takes a third-order gradient.
//
//   node examples/pinn/oscillator.mjs
import * as tf from '@tensorflow/tfjs';
import {jit} from 'tfjs-backend-wasmgrad';

const DAMPING = 1.5;
const FREQUENCY = 10;
const STEPS = 800;
const TRAINING_POINTS = 48;
const TEST_POINTS = 501;

if (!(await tf.setBackend('wasmgrad'))) throw new Error('The backend did not start');

/** @param {number} t */
function exact(t) {
  const w = Math.sqrt(FREQUENCY ** 2 - DAMPING ** 2);
  return Math.exp(-DAMPING * t) * (Math.cos(w * t) + (DAMPING / w) * Math.sin(w * t));
}

/** @type {(stddev: number, seed: number) => ReturnType<typeof tf.initializers.randomNormal>} */
const normal = (stddev, seed) => tf.initializers.randomNormal({stddev, seed});
const network = tf.sequential({
  layers: [
    tf.layers.dense({
      inputShape: [1],
      units: 24,
      activation: 'tanh',
      kernelInitializer: normal(4, 1),
      biasInitializer: normal(2, 2),
    }),
    tf.layers.dense({units: 24, activation: 'tanh', kernelInitializer: normal(0.2, 3)}),
    tf.layers.dense({units: 1, kernelInitializer: normal(0.2, 4)}),
  ],
});

/**
 * The factor tanh²(5t) and its slope are zero at t = 0, so the initial conditions always hold.
 * @param {tf.Tensor} t
 */
function position(t) {
  const free = /** @type {tf.Tensor} */ (network.apply(t.sub(0.5)));
  return t.mul(5).tanh().square().mul(free).add(1);
}
const velocity = tf.grad(position);
const acceleration = tf.grad(velocity);

const times = (/** @type {number} */ count) => tf.linspace(0, 1, count).expandDims(1);
const t = times(TRAINING_POINTS);

/** @returns {tf.Scalar} The mean square of the equation's left side, over w². */
function loss() {
  const force = acceleration(t).add(velocity(t).mul(2 * DAMPING));
  return force
    .div(FREQUENCY ** 2)
    .add(position(t))
    .square()
    .mean();
}

// Large steps find the shape, and small ones settle it.
const RATES = [1e-2, 3e-3, 1e-3, 3e-4];
const start = performance.now();
for (const [stage, rate] of RATES.entries()) {
  const optimizer = tf.train.adam(rate);
  const step = jit(() => void optimizer.minimize(loss), {pure: true});
  for (let i = 0; i < STEPS / RATES.length; i++) step();
  step.dispose();
  optimizer.dispose();
  const value = tf.tidy(() => loss().arraySync());
  console.log(`step ${((stage + 1) * STEPS) / RATES.length}  loss ${value.toExponential(2)}`);
}
console.log(`Trained in ${((performance.now() - start) / 1000).toFixed(1)} s\n`);

const grid = times(TEST_POINTS);
const [ts, learned] = [await grid.data(), await position(grid).data()];
const solution = Array.from(ts, exact);
console.log('   t   network     exact');
for (let i = 0; i < TEST_POINTS; i += (TEST_POINTS - 1) / 10) {
  const columns = [learned[i], solution[i]].map((u) => u.toFixed(4).padStart(10));
  console.log(`${ts[i].toFixed(2)}${columns.join('')}`);
}
const error = Math.max(...solution.map((u, i) => Math.abs(learned[i] - u)));
const share = error / (Math.max(...solution) - Math.min(...solution));
console.log(`\nLargest error: ${(100 * share).toFixed(3)}% of the solution's range`);
