// Trains in a Web Worker, so that the page stays responsive on any backend. One worker does one run.
import * as tf from '@tensorflow/tfjs';
import {backendInfo, setThreadsCount} from 'tfjs-backend-wasmgrad';

import {loadDigits, SIDE} from '../mnist/digits.mjs';
import type {Digits} from '../mnist/digits.mjs';
import {createModel} from '../mnist/model.mjs';
import type {Choice, Report, Request} from './messages.js';

const STEPS = 1500;
const BATCH_SIZE = 32;
const STEPS_PER_TEST = 250;
const REPORT_MS = 100;
const STEPS_IN_MEAN = 25;

// tfjs seeds its weights, batches and dropout from Math.random. With this, every run is the same.
let seed = 1;
Math.random = () => (seed = (seed * 48271) % 0x7fffffff) / 0x7fffffff;

const report = (message: Report): void => postMessage(message);
let model: tf.Sequential | undefined;

function describe(backend: string): string {
  if (backend !== 'wasmgrad') return backend;
  const {variant, threads, fallbacks} = backendInfo();
  const why = fallbacks.threads ? `, because ${fallbacks.threads}` : '';
  return `wasmgrad-${variant}.wasm on ${threads} ${threads > 1 ? 'threads' : 'thread'}${why}`;
}

async function step(network: tf.Sequential, {images, labels}: Digits): Promise<number> {
  const batch = tf.tidy(() => {
    const picks = tf.randomUniform([BATCH_SIZE], 0, images.shape[0], 'int32');
    return [images.gather(picks), labels.gather(picks)];
  });
  const loss = (await network.trainOnBatch(batch[0], batch[1])) as number;
  tf.dispose(batch);
  return loss;
}

function accuracyOf(network: tf.Sequential, {images, labels}: Digits): number {
  return tf.tidy(() => {
    const scores = network.predict(images, {batchSize: 100}) as tf.Tensor;
    return tf.metrics.categoricalAccuracy(labels, scores).mean().dataSync()[0];
  });
}

async function train({backend, threads}: Choice): Promise<void> {
  if (threads) setThreadsCount(threads);
  if (!(await tf.setBackend(backend))) {
    throw new Error(backendInfo().error ?? `${backend} does not start in this browser`);
  }
  const {training, heldOut} = loadDigits();
  model = createModel();
  model.compile({optimizer: tf.train.adam(0.003), loss: 'categoricalCrossentropy'});
  report({kind: 'status', text: `Training with ${describe(backend)}`, finished: false});

  const losses: number[] = [];
  let seconds = 0;
  let accuracy: number | undefined;
  while (losses.length < STEPS) {
    const start = performance.now();
    let steps: number;
    do steps = losses.push(await step(model, training));
    while (steps % STEPS_PER_TEST !== 0 && performance.now() - start < REPORT_MS);
    seconds += (performance.now() - start) / 1000;
    if (steps % STEPS_PER_TEST === 0) accuracy = accuracyOf(model, heldOut);
    const recent = losses.slice(-STEPS_IN_MEAN);
    const loss = recent.reduce((a, b) => a + b) / recent.length;
    report({kind: 'progress', steps, seconds, loss, accuracy});
    // Lets a drawing in.
    await new Promise((resolve) => setTimeout(resolve));
  }
  report({kind: 'status', text: `Trained with ${describe(backend)}`, finished: true});
}

function read(pixels: Float32Array): void {
  tf.tidy(() => {
    if (!model) return;
    const scores = model.predict(tf.tensor(pixels, [1, SIDE, SIDE, 1])) as tf.Tensor;
    report({kind: 'scores', scores: [...scores.dataSync()]});
  });
}

onmessage = ({data}: MessageEvent<Request>) => {
  if (data.kind === 'read') return read(data.pixels);
  train(data.choice).catch((error) =>
    report({kind: 'status', text: String(error), finished: true}),
  );
};
