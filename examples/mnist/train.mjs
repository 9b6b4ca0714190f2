// Trains a small convolutional network on handwritten digits, saves it, loads it and predicts.
//
//   node examples/mnist/train.mjs [FOLDER_FOR_THE_MODEL]
import {fileURLToPath} from 'node:url';

import * as tf from 'tfjs-backend-wasmgrad/node';

import {unpackDigits} from './digits.mjs';
import {createModel, toExamples} from './model.mjs';
import {packDigits} from './pack.mjs';

// One per epoch. The smaller steps at the end settle the weights.
const LEARNING_RATES = [0.005, 0.003, 0.001, 0.0003];
const BATCH_SIZE = 32;
const folder = process.argv[2] ?? fileURLToPath(new URL('saved-model', import.meta.url));

const digits = unpackDigits(packDigits());
const [training, heldOut] = [digits.training, digits.heldOut].map(toExamples);
const [trainingCount, heldOutCount] = [training, heldOut].map(({images}) => images.shape[0]);

const model = createModel();
const optimizer = tf.train.adam();
model.compile({optimizer, loss: 'categoricalCrossentropy'});

console.log(`Training on ${trainingCount} MNIST digits, with the backend ${tf.getBackend()}`);
const start = performance.now();
await model.fit(training.images, training.labels, {
  batchSize: BATCH_SIZE,
  epochs: LEARNING_RATES.length,
  callbacks: {
    // tfjs's types hide Adam's rate.
    onEpochBegin: (epoch) => void Object.assign(optimizer, {learningRate: LEARNING_RATES[epoch]}),
  },
});
console.log(`Trained in ${((performance.now() - start) / 1000).toFixed(1)} s`);

const scores = /** @type {tf.Tensor} */ (model.predict(heldOut.images));
const [accuracy] = await tf.metrics.categoricalAccuracy(heldOut.labels, scores).mean().data();
console.log(`Accuracy on ${heldOutCount} held-out digits: ${(100 * accuracy).toFixed(1)}%`);

await model.save(`file://${folder}`);
console.log(`Saved to ${folder}`);

const loaded = await tf.loadLayersModel(`file://${folder}/model.json`);
const picks = tf.range(0, heldOutCount, Math.ceil(heldOutCount / 20), 'int32');
const guesses = /** @type {tf.Tensor} */ (loaded.predict(heldOut.images.gather(picks)));
console.log(`The loaded model reads ${(await guesses.argMax(1).data()).join(' ')}`);
console.log(
  `and the labels are     ${(await heldOut.labels.gather(picks).argMax(1).data()).join(' ')}`,
);
