// Trains in a Web Worker, so that the page stays responsive on any backend. One worker serves one
// choice of backend, for any number of runs.
import * as tf from '@tensorflow/tfjs';
import {backendInfo, setThreadsCount} from 'tfjs-backend-wasmgrad';

import {SIDE, unpackDigits} from '../mnist/digits.mjs';
import type {Digit} from '../mnist/digits.mjs';
import {createModel, toExamples} from '../mnist/model.mjs';
import type {Examples} from '../mnist/model.mjs';
import {nextBatch, seededRandom} from './batches.js';
import type {Choice, News, Report, Request} from './messages.js';

const TEST_BATCH_SIZE = 100;
const STEPS_PER_TEST = 250;
const REPORT_MS = 100;
const STEPS_IN_MEAN = 25;

const report = (message: Report): void => postMessage(message);
const letRequestsIn = (): Promise<void> => new Promise((resolve) => setTimeout(resolve));

let data: Promise<{training: Digit[]; heldOut: Examples}>;
let model: tf.Sequential | undefined;
/** The run that the page wants. Any other ends at its next pause. */
let wanted: number | undefined;
let lastRun = Promise.resolve();

async function setUp({backend, threads}: Choice, records: Uint8Array): typeof data {
  if (threads) setThreadsCount(threads);
  if (!(await tf.setBackend(backend))) {
    throw new Error(backendInfo().error ?? `${backend} does not start in this browser`);
  }
  const {training, heldOut} = unpackDigits(records);
  return {training, heldOut: toExamples(heldOut)};
}

function describeBackend(): string {
  if (tf.getBackend() !== 'wasmgrad') return tf.getBackend();
  const {variant, threads, fallbacks} = backendInfo();
  const why = fallbacks.threads ? `, because ${fallbacks.threads}` : '';
  return `wasmgrad-${variant}.wasm on ${threads} ${threads > 1 ? 'threads' : 'thread'}${why}`;
}

async function step(network: tf.Sequential, batch: Digit[]): Promise<number> {
  const {images, labels} = toExamples(batch);
  const loss = (await network.trainOnBatch(images, labels)) as number;
  tf.dispose([images, labels]);
  return loss;
}

async function accuracyOf(
  network: tf.Sequential,
  {images, labels}: Examples,
  run: number,
): Promise<number> {
  let correct = 0;
  for (let first = 0; first < images.shape[0] && run === wanted; first += TEST_BATCH_SIZE) {
    correct += tf.tidy(() => {
      const [x, y] = [images, labels].map((all) => all.slice(first, TEST_BATCH_SIZE));
      const scores = network.predictOnBatch(x) as tf.Tensor;
      return tf.metrics.categoricalAccuracy(y, scores).sum().dataSync()[0];
    });
    await letRequestsIn();
  }
  return correct / images.shape[0];
}

async function train(run: number, totalSteps: number): Promise<void> {
  const tell = (news: News): void => report({...news, run});
  const {training, heldOut} = await data;
  if (run !== wanted) return;
  model?.optimizer.dispose();
  model?.dispose();
  // tfjs draws its seeds from Math.random. With this, every run starts from the same weights.
  Math.random = seededRandom();
  model = createModel();
  model.compile({optimizer: tf.train.adam(0.003), loss: 'categoricalCrossentropy'});
  tell({kind: 'status', text: `Training with ${describeBackend()}`, finished: false});

  const random = seededRandom();
  const losses: number[] = [];
  let seconds = 0;
  let accuracy: number | undefined;
  while (losses.length < totalSteps && run === wanted) {
    const start = performance.now();
    let steps: number;
    do steps = losses.push(await step(model, nextBatch(training, random)));
    while (steps % STEPS_PER_TEST !== 0 && performance.now() - start < REPORT_MS);
    seconds += (performance.now() - start) / 1000;
    if (steps % STEPS_PER_TEST === 0) accuracy = await accuracyOf(model, heldOut, run);
    const recent = losses.slice(-STEPS_IN_MEAN);
    const loss = recent.reduce((a, b) => a + b) / recent.length;
    tell({kind: 'progress', steps, seconds, loss, accuracy});
    await letRequestsIn();
  }
  tell({kind: 'status', text: `Trained with ${describeBackend()}`, finished: true});
}

function read(network: tf.Sequential, pixels: Float32Array): number[] {
  return tf.tidy(() => {
    const scores = network.predict(tf.tensor(pixels, [1, SIDE, SIDE, 1])) as tf.Tensor;
    return [...scores.dataSync()];
  });
}

onmessage = ({data: request}: MessageEvent<Request>) => {
  if (request.kind === 'setUp') data = setUp(request.choice, request.records);
  if (request.kind === 'read')
    report({kind: 'scores', scores: model ? read(model, request.pixels) : []});
  if (request.kind === 'stop') wanted = undefined;
  if (request.kind === 'train') {
    const {run, steps} = request;
    wanted = run;
    lastRun = lastRun
      .then(() => train(run, steps))
      .catch((error) => report({kind: 'failure', text: String(error)}));
  }
};
