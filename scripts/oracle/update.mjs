// Asks Keras for the values of the specs that are new or changed, and writes them to tests/oracle/.
// To renew all of a topic's values, delete its file there.
//
//   TOPIC...                only these files of specs/
//   WASMGRAD_KERAS_PYTHON   a Python with tensorflow, tf-keras and keras; else one is installed
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

import {announce, main, root, run, SetupError} from '../lib/process.mjs';
import {ensureKeras} from '../lib/toolchain.mjs';
import {digest, hashOf, readTopics} from './spec.mjs';

/** @typedef {import('./spec.mjs').Values} Values */

/**
 * @param {import('./spec.mjs').Spec[]} specs
 * @returns {Promise<(Values & {error?: string})[]>} With whole tensors.
 */
async function askKeras(specs) {
  if (specs.length === 0) return [];
  const python = await ensureKeras();
  announce(`Running ${specs.length} specs in Keras`);
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'wasmgrad-oracle-'));
  const [question, answer] = ['specs.json', 'values.json'].map((file) => path.join(folder, file));
  try {
    fs.writeFileSync(question, JSON.stringify(specs));
    const script = path.join(root, 'scripts/oracle/keras_values.py');
    await run(python, [script, question, answer], {quiet: true});
    return JSON.parse(fs.readFileSync(answer, 'utf8'));
  } finally {
    fs.rmSync(folder, {recursive: true});
  }
}

/** @type {(values: number[]) => number[]} */
const rounded = (values) => values.map((value) => Number(value.toPrecision(6)));

/** @type {(values: Values) => Values} */
const compact = (values) => ({
  ...values,
  predictions: values.predictions.map(digest).map(rounded),
  gradients: values.gradients?.map(digest).map(rounded),
  evaluation: values.evaluation && rounded(values.evaluation),
  history: values.history?.map(rounded),
  weights: values.weights?.map(digest).map(rounded),
});

await main(async () => {
  const wanted = process.argv.slice(2);
  const topics = (await readTopics()).filter(({topic}) => !wanted.length || wanted.includes(topic));
  const stale = topics.flatMap(({specs, values}) =>
    Object.entries(specs)
      .filter(([name, spec]) => values.get(name)?.hash !== hashOf(spec))
      .map(([name, spec]) => ({name, spec, values})),
  );
  const answers = await askKeras(stale.map(({spec}) => spec));

  const failures = [];
  for (const [i, {name, spec, values}] of stale.entries()) {
    if (answers[i].error) failures.push(`${name}: ${answers[i].error}`);
    else values.set(name, Object.assign({name, hash: hashOf(spec)}, compact(answers[i])));
  }
  for (const {specs, values, valuesFile} of topics) {
    const known = Object.keys(specs).filter((name) => values.has(name));
    fs.writeFileSync(
      valuesFile,
      known.map((name) => `${JSON.stringify(values.get(name))}\n`).join(''),
    );
  }
  if (failures.length > 0) throw new SetupError(`Keras failed on:\n${failures.join('\n')}`);
});
