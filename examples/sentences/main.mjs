// Embeds sentences with MiniLM, fine-tunes it as a classifier on a CSV file, and classifies them.
//
//   npm run sentences -- [OPTIONS] [SENTENCE...]      docs/pretrained.md lists the options
//
// The sample file, messages.csv, is model-written and model-labelled.
import {fileURLToPath} from 'node:url';
import {parseArgs} from 'node:util';

import * as tf from 'tfjs-backend-wasmgrad/node';

import {numberOf, readFile, runCommand} from '../hub/command.mjs';
import {filesOf} from '../hub/node-files.mjs';
import {Classifier, shuffledBatches} from './classifier.mjs';
import {similarities} from './embed.mjs';
import {loadEncoder} from './load.mjs';
import {readTable} from './table.mjs';

const SENTENCES = [
  'My parcel is a week late.',
  'The package still has not come.',
  'Do you ship to islands?',
  'What a comfortable chair!',
];

const percent = (/** @type {number} */ share) => `${Math.round(100 * share)}%`;

await runCommand(async () => {
  const {values, positionals} = parseArgs({
    options: {
      model: {type: 'string', default: 'sentence-transformers/all-MiniLM-L6-v2'},
      csv: {type: 'string', default: fileURLToPath(new URL('messages.csv', import.meta.url))},
      epochs: {type: 'string', default: '4'},
      seed: {type: 'string', default: '1'},
    },
    allowPositionals: true,
  });
  const sentences = positionals.length > 0 ? positionals : SENTENCES;
  const epochs = numberOf('epochs', values.epochs);
  tf.random.seed(numberOf('seed', values.seed));
  const table = epochs > 0 ? readTable(readFile(values.csv), values.csv) : undefined;
  const encoder = await loadEncoder(filesOf(values.model));

  console.log('The cosine of each pair of sentences:');
  for (const [i, row] of similarities(encoder, sentences).entries()) {
    console.log(...row.map((cosine) => cosine.toFixed(2).padStart(5)), '', sentences[i]);
  }
  if (!table) return;

  const {labels, training, heldOut} = table;
  console.log(`\nFine-tuning on ${training.length} rows with the labels ${labels.join(', ')}`);
  const classifier = new Classifier(encoder, table);
  console.log(`Before: ${classifier.test()} of ${heldOut.length} held-out rows are right`);
  const batches = shuffledBatches(training, epochs);
  for (const {step, loss, accuracy} of classifier.train(batches)) {
    console.log(
      `Step ${step}/${batches.length}: loss ${loss.toFixed(3)}, accuracy ${percent(accuracy)}`,
    );
  }
  console.log(`After: ${classifier.test()} of ${heldOut.length} held-out rows are right\n`);
  for (const [i, {label, probability}] of classifier.classify(sentences).entries()) {
    console.log(`${label} (${percent(probability)}): ${sentences[i]}`);
  }
});
