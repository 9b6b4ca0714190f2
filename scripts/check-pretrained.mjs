// Checks examples/gpt2 and examples/sentences on the real weights, beside Python's transformers.
// It installs what it needs, builds, and downloads 640 MB. It fails if a figure misses its goal.
//
//   CHECK...     only these: logits, greedy, lora, perplexity, speed, heap, embeddings
//   --no-build   checks dist/ as it is
import {createHash} from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import {parseArgs} from 'node:util';

import {buildDist} from './lib/dist.mjs';
import {
  announce,
  cacheFolder,
  ensureFolder,
  main,
  report,
  root,
  run,
  SetupError,
} from './lib/process.mjs';
import {ensureToolchain, ensureTransformers} from './lib/toolchain.mjs';

const GPT2 = {kind: 'gpt2', name: 'openai-community/gpt2'};
const MINILM = {kind: 'bert', name: 'sentence-transformers/all-MiniLM-L6-v2'};
/** @type {Record<string, typeof GPT2>} */
const MODEL_OF_CHECK = {
  logits: GPT2,
  greedy: GPT2,
  lora: GPT2,
  perplexity: GPT2,
  speed: GPT2,
  heap: GPT2,
  embeddings: MINILM,
};
const REFERENCE = 'scripts/pretrained/reference.py';
const SAMPLES = ['examples/gpt2/opticks.txt', 'examples/sentences/messages.csv'];

/** Python reads the files that the examples have downloaded. @param {string} name */
async function ensureModel(name) {
  // It imports the hub's library, which may have been installed only just now.
  const {pathOf} = await import('../examples/hub/node-files.mjs');
  for (const file of ['tokenizer.json', 'tokenizer_config.json', 'model.safetensors']) {
    await pathOf(name, file);
  }
  return path.dirname(await pathOf(name, 'config.json'));
}

/**
 * Python's values are kept until its script or a sample changes.
 * @param {string} python
 * @param {string} kind
 * @param {string} model
 */
function ensureReference(python, kind, model) {
  const hash = createHash('sha256');
  for (const file of [REFERENCE, ...SAMPLES]) hash.update(fs.readFileSync(path.join(root, file)));
  const folder = path.join(cacheFolder, `reference-${kind}-${hash.digest('hex').slice(0, 8)}`);
  return ensureFolder(folder, () => {
    announce(`Running ${model} in Python`);
    fs.mkdirSync(folder);
    return run(python, [REFERENCE, kind, model, folder], {quiet: true});
  });
}

await main(async () => {
  const {values, positionals} = parseArgs({
    options: {'no-build': {type: 'boolean'}},
    allowPositionals: true,
  });
  const all = Object.keys(MODEL_OF_CHECK);
  const unknown = positionals.find((check) => !all.includes(check));
  if (unknown) throw new SetupError(`${unknown} is none of the checks ${all.join(', ')}`);

  if (!values['no-build']) await buildDist();
  const {node} = await ensureToolchain();
  const python = await ensureTransformers();
  const env = {...process.env, HF_HUB_DISABLE_PROGRESS_BARS: '1'};
  for (const check of positionals.length > 0 ? positionals : all) {
    const {kind, name} = MODEL_OF_CHECK[check];
    const model = await ensureModel(name);
    const reference = await ensureReference(python, kind, model);
    const args = ['scripts/pretrained/checks.mjs', check, model, reference, python];
    await run(node, args, {env, stdout: true}).catch(report);
  }
});
