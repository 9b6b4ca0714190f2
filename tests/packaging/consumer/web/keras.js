// Loads a Keras file, but only after the page's own script has run and asked for /started.
import * as tf from 'tfjs-backend-wasmgrad/tfjs';

import {publish} from '../exercise.mjs';

async function run() {
  await tf.setBackend('wasmgrad');
  await fetch('/started');
  const model = await tf.loadLayersModel('/model.keras');
  publish(model.predict(tf.tensor([[1]])).arraySync());
}

run();
