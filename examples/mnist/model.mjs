import * as tf from '@tensorflow/tfjs';

import {CLASSES, SIDE} from './digits.mjs';

/** @typedef {{images: tf.Tensor4D, labels: tf.Tensor}} Examples The labels are one-hot. */

/**
 * @param {import('./digits.mjs').Digit[]} digits
 * @returns {Examples}
 */
export function toExamples(digits) {
  const pixels = new Float32Array(digits.length * SIDE * SIDE);
  digits.forEach((digit, i) => pixels.set(digit.pixels, i * SIDE * SIDE));
  for (let i = 0; i < pixels.length; i++) pixels[i] /= 255;
  const labels = digits.map(({label}) => label);
  return {
    images: tf.tensor4d(pixels, [digits.length, SIDE, SIDE, 1]),
    labels: tf.oneHot(labels, CLASSES, 1, 0, 'float32'),
  };
}

/** @returns {tf.Sequential} A small convolutional network, from an image to a score per digit. */
export function createModel() {
  return tf.sequential({
    layers: [
      tf.layers.conv2d({
        inputShape: [SIDE, SIDE, 1],
        filters: 16,
        kernelSize: 5,
        activation: 'relu',
      }),
      tf.layers.maxPooling2d({poolSize: 2}),
      tf.layers.conv2d({filters: 32, kernelSize: 3, activation: 'relu'}),
      tf.layers.maxPooling2d({poolSize: 2}),
      tf.layers.flatten(),
      tf.layers.dropout({rate: 0.25}),
      tf.layers.dense({units: CLASSES, activation: 'softmax'}),
    ],
  });
}
