const tf = require('@tensorflow/tfjs');
const wasmgrad = require('tfjs-backend-wasmgrad');

import('../exercise.mjs').then(async ({exercise, publish}) =>
  publish(await exercise(tf, wasmgrad)),
);
