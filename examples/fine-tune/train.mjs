// Fine-tunes a converted model, saves it, and draws a saliency map. The model is the emotion
// classifier of @vladmandic/human. It has seven outputs, so it learns to read the digits 0 to 6.
//
//   node examples/fine-tune/train.mjs [FOLDER_FOR_THE_MODEL_AND_THE_MAP]
import fs from 'node:fs';
import {fileURLToPath} from 'node:url';

import * as tf from 'tfjs-backend-wasmgrad/node';

import {unpackDigits} from '../mnist/digits.mjs';
import {toExamples} from '../mnist/model.mjs';
import {packDigits} from '../mnist/pack.mjs';

const CLASSES = 7;
const SIDE = 64;
const STEPS = 100;
const BATCH_SIZE = 8;
/** The node before the softmax. */
const LOGITS = 'StatefulPartitionedCall/model_1/global_average_pooling2d_1/Mean';
const folder = process.argv[2] ?? fileURLToPath(new URL('saved-model', import.meta.url));

/** @param {import('../mnist/digits.mjs').Digit[]} digits */
function prepare(digits) {
  return tf.tidy(() => {
    const {images, labels} = toExamples(digits);
    return {
      images: tf.image.resizeBilinear(images, [SIDE, SIDE]),
      labels: labels.slice([0, 0], [-1, CLASSES]),
    };
  });
}

/** @type {(model: tf.GraphModel, images: tf.Tensor) => tf.Tensor} */
const logitsOf = (model, images) => /** @type {tf.Tensor} */ (model.execute(images, LOGITS));

const digits = unpackDigits(packDigits());
const [training, heldOut] = [digits.training, digits.heldOut].map((all) =>
  all.filter(({label}) => label < CLASSES),
);
const test = prepare(heldOut.filter((_, i) => i % 20 === 0));

/** @type {(title: string, model: tf.GraphModel) => void} */
function printAccuracy(title, model) {
  const [share] = tf.tidy(() =>
    tf.metrics.categoricalAccuracy(test.labels, logitsOf(model, test.images)).mean().dataSync(),
  );
  console.log(`${title}: ${(100 * share).toFixed(1)}% of ${test.labels.shape[0]} held-out digits`);
}

const model = await tf.loadGraphModel(
  new URL('../models/emotion.json', import.meta.resolve('@vladmandic/human')).href,
);
printAccuracy('Before', model);

const variables = tf.trainable(model);
const optimizer = tf.train.adam(0.001);
/**
 * @param {tf.Tensor} images
 * @param {tf.Tensor} labels
 */
function descend(images, labels) {
  const loss = () =>
    /** @type {tf.Scalar} */ (tf.losses.softmaxCrossEntropy(labels, logitsOf(model, images)));
  return /** @type {tf.Scalar} */ (optimizer.minimize(loss, true, variables));
}
const step = tf.jit(descend, {pure: true});

// The digits are sorted by label. Steps of a large prime mix them, the same way in every run.
const pick = (/** @type {number} */ i) => training[(i * 3469) % training.length];
for (let i = 0; i < STEPS; i++) {
  tf.tidy(() => {
    const {images, labels} = prepare(
      Array.from({length: BATCH_SIZE}, (_, j) => pick(i * BATCH_SIZE + j)),
    );
    const loss = step(images, labels);
    if (i % 20 === 0) console.log(`Step ${i}: loss ${loss.dataSync()[0].toFixed(3)}`);
  });
}
printAccuracy(`After training ${variables.length} weights`, model);

await model.save(`file://${folder}`);
printAccuracy('Saved and loaded', await tf.loadGraphModel(`file://${folder}/model.json`));

// A pixel's saliency is how fast it changes the score of the right digit. It is drawn in red.
const shown = prepare(
  Array.from({length: CLASSES}, (_, label) => heldOut.filter((digit) => digit.label === label)[0]),
);
const slopes = tf
  .grad((images) => logitsOf(model, images).mul(shown.labels).sum())(shown.images)
  .abs();
const saliency = slopes.div(slopes.max([1, 2], true));
const ink = shown.images.mul(0.4);
const pictures = tf.concat([ink.maximum(saliency), ink, ink], 3).mul(255);
const strip = /** @type {tf.Tensor3D} */ (tf.concat(pictures.unstack(), 1));
fs.writeFileSync(`${folder}/saliency.png`, await tf.node.encodePng(strip));
console.log(`The model and saliency.png are in ${folder}`);
