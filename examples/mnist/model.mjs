import * as tf from '@tensorflow/tfjs';

import {CLASSES, SIDE} from './digits.mjs';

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
