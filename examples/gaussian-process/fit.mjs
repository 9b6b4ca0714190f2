// Fits a Gaussian process to 200 noisy points, by gradient descent on its kernel's parameters. Then
// it draws the fit, with a band of two standard deviations that widens where there are no points.
//
//   node examples/gaussian-process/fit.mjs [PICTURE.svg]
import fs from 'node:fs';

import * as tf from '@tensorflow/tfjs';
import {jit, linalg} from 'tfjs-backend-wasmgrad';

import {gaussianProcess} from './model.mjs';

const NOISE = 0.2;
const STEPS = 150;
const [WIDTH, HEIGHT] = [800, 400];
const picture = process.argv[2] ?? 'gaussian-process.svg';

if (!(await tf.setBackend('wasmgrad'))) throw new Error('The backend did not start');

const truth = (/** @type {tf.Tensor} */ t) => t.mul(2).sin().add(t.mul(0.3));
const x = tf.concat([
  tf.randomUniform([120], -4, 0, 'float32', 1),
  tf.randomUniform([80], 2, 4, 'float32', 2),
]);
const y = truth(x).add(tf.randomNormal(x.shape, 0, NOISE, 'float32', 3));

const model = gaussianProcess(tf, linalg, x, y);
const optimizer = tf.train.adam(0.05);
const step = jit(() => void optimizer.minimize(() => model.loss()), {pure: true});
const start = performance.now();
for (let i = 0; i < STEPS; i++) step();
console.log(`${STEPS} steps took ${(performance.now() - start).toFixed(0)} ms`);

const [length, amplitude, noise] = model.parameters.map((p) => p.exp().dataSync()[0].toFixed(3));
console.log(`Length ${length}, amplitude ${amplitude}, noise ${noise} (really ${NOISE})`);

const grid = tf.linspace(-5, 5, 201);
const {mean, deviation} = tf.tidy(() => model.predict(grid));
const [low, high] = [-2, 2].map((times) => mean.add(deviation.mul(times)));
const isInside = truth(grid).greater(low).logicalAnd(truth(grid).less(high));
console.log(
  `The band holds ${(100 * isInside.mean().dataSync()[0]).toFixed(0)}% of the true curve`,
);

/** @type {(xs: tf.Tensor, ys: tf.Tensor) => string[]} */
function pixels(xs, ys) {
  const tops = ys
    .mul(-HEIGHT / 8)
    .add(HEIGHT / 2)
    .dataSync();
  const lefts = xs
    .mul(WIDTH / 10)
    .add(WIDTH / 2)
    .dataSync();
  return Array.from(lefts, (left, i) => `${left.toFixed(1)},${tops[i].toFixed(1)}`);
}
const band = [...pixels(grid, low), ...pixels(grid, high).reverse()];
const dots = pixels(x, y).map((point) => `M${point}h0`);
fs.writeFileSync(
  picture,
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" fill="none">
  <rect width="100%" height="100%" fill="white"/>
  <polygon points="${band.join(' ')}" fill="#cfe0f5"/>
  <path d="${dots.join('')}" stroke="#333" stroke-width="4" stroke-linecap="round"/>
  <polyline points="${pixels(grid, truth(grid)).join(' ')}" stroke="#c33" stroke-dasharray="4"/>
  <polyline points="${pixels(grid, mean).join(' ')}" stroke="#1a5fb4" stroke-width="2"/>
  <text x="12" y="24" fill="#333" font-family="sans-serif">The fit is blue, and the true curve is dashed.</text>
</svg>
`,
);
console.log(`Wrote ${picture}`);
