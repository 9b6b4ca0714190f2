// Loads, embeds and trains in a Web Worker, so that the page stays responsive.
import * as tf from 'tfjs-backend-wasmgrad/tfjs';

import {filesOfFolder, filesOfHub} from '../hub/browser-files.mjs';
import {Classifier, shuffledBatches} from './classifier.mjs';
import {similarities} from './embed.mjs';
import {loadEncoder} from './load.mjs';
import type {Encoder} from './load.mjs';
import type {Report, Request, Source} from './messages.js';
import {readTable} from './table.mjs';
import type {Table} from './table.mjs';

const EPOCHS = 4;

const report = (message: Report): void => postMessage(message);
const progress = (text: string, share = 0): void => report({kind: 'progress', text, share});

let encoder: Encoder | undefined;
let tuned: {classifier: Classifier; accuracy: string} | undefined;

async function tableOf(csv: File | string): Promise<Table> {
  if (csv instanceof File) return readTable(new Uint8Array(await csv.arrayBuffer()), csv.name);
  const response = await fetch(csv);
  if (!response.ok) throw new Error(`Cannot download ${csv}: HTTP ${response.status}`);
  return readTable(new Uint8Array(await response.arrayBuffer()), csv);
}

async function load(source: Source): Promise<void> {
  progress('Loading the model');
  if (!(await tf.setBackend('wasmgrad'))) throw new Error(tf.backendInfo().error);
  const files =
    'folder' in source
      ? filesOfFolder(source.folder)
      : filesOfHub(source, (name, bytes, total) => progress(`Downloading ${name}`, bytes / total));
  const loaded = await loadEncoder(files);
  tuned?.classifier.dispose();
  tf.dispose(encoder?.weights);
  [encoder, tuned] = [loaded, undefined];
}

function fineTune(pretrained: Encoder, table: Table): void {
  progress('Embedding the rows');
  tuned?.classifier.dispose();
  tuned = undefined;
  tf.random.seed(1);
  const classifier = new Classifier(pretrained, table);
  try {
    const before = classifier.test();
    const batches = shuffledBatches(table.training, EPOCHS);
    for (const {step, loss} of classifier.train(batches)) {
      progress(`Step ${step}/${batches.length}: loss ${loss.toFixed(3)}`, step / batches.length);
    }
    const counts = `${before} were right before fine-tuning, and ${classifier.test()} after`;
    tuned = {classifier, accuracy: `Of ${table.heldOut.length} held-out rows, ${counts}.`};
  } finally {
    if (!tuned) classifier.dispose();
  }
}

async function answer({source, csv, sentences}: Request): Promise<void> {
  const table = csv ? await tableOf(csv) : undefined;
  if (source) await load(source);
  if (table) fineTune(encoder!, table);
  const [cosines] = similarities(encoder!, sentences);
  const guesses = tuned?.classifier.classify(sentences);
  const results = sentences.map((sentence, i) => ({
    sentence,
    cosine: cosines[i],
    guess: guesses?.[i],
  }));
  report({kind: 'results', results, accuracy: tuned?.accuracy ?? ''});
}

onmessage = ({data}: MessageEvent<Request>) =>
  answer(data).catch((error: Error) => report({kind: 'failure', text: error.message}));
