// Stock tfjs, without our package: stock-models.mjs JOBS.json
//
// A job is the seed of a random model to build and save, or a saved model to load. The results take
// the place of the jobs in the file.
import fs from 'node:fs';

import tf from '@tensorflow/tfjs';

import {fileOf, modelOf, predictionOf, randomModel} from './random-models.mjs';

async function run(job) {
  if (typeof job === 'string') {
    const model = randomModel(tf, job);
    return {file: await fileOf(tf, model), prediction: predictionOf(tf, model)};
  }
  return modelOf(tf, job).then(
    (model) => ({prediction: predictionOf(tf, model)}),
    ({message}) => ({refusal: message}),
  );
}

// tfjs warns of each call that has an initial state.
console.warn = () => {};
const results = [];
for (const job of JSON.parse(fs.readFileSync(process.argv[2], 'utf8')))
  results.push(await run(job));
fs.writeFileSync(process.argv[2], JSON.stringify(results));
