// Fits y = 2x - 1 with tf.layers.
import * as tf from '@tensorflow/tfjs';
import * as wasmgrad from 'tfjs-backend-wasmgrad';

import {exercise, publish} from '../exercise.mjs';

const outcome = await exercise(tf, wasmgrad);
const model = tf.sequential({layers: [tf.layers.dense({inputShape: [1], units: 1})]});
model.compile({optimizer: tf.train.sgd(0.2), loss: 'meanSquaredError'});
await model.fit(tf.tensor([[-1], [0], [1]]), tf.tensor([[-3], [-1], [1]]), {
  epochs: 60,
  verbose: 0,
});
publish({...outcome, line: model.getWeights().map((weight) => weight.dataSync()[0])});
