// Loads GPT-2, generates, fine-tunes it with LoRA on a text, saves the adapter, and generates again.
//
//   npm run gpt2 -- [OPTIONS]      docs/pretrained.md lists them
//
// The sample text, opticks.txt, is Queries 1 to 24 of Isaac Newton's Opticks (fourth edition, 1730),
// which is in the public domain. Suzanne Lybarger, steve harris, Josephine Paolucci and the Online
// Distributed Proofreading Team transcribed it.
import fs from 'node:fs';
import path from 'node:path';
import {fileURLToPath} from 'node:url';
import {parseArgs} from 'node:util';

import * as tf from 'tfjs-backend-wasmgrad/node';

import {numberOf, readFile, runCommand} from '../hub/command.mjs';
import {loadTokenizer} from '../hub/load.mjs';
import {filesOf} from '../hub/node-files.mjs';
import {textOf} from '../hub/text.mjs';
import {checkContext, generate} from './generate.mjs';
import {loadConfig, loadGpt2} from './load.mjs';
import {fineTune, loadAdapter, newAdapter} from './lora.mjs';

/** @typedef {import('@huggingface/tokenizers').Tokenizer} Tokenizer */

const here = (/** @type {string} */ name) => fileURLToPath(new URL(name, import.meta.url));

function readOptions() {
  const {values} = parseArgs({
    options: {
      model: {type: 'string', default: 'openai-community/gpt2'},
      int8: {type: 'boolean'},
      prompt: {type: 'string', default: 'The light of the sun'},
      tokens: {type: 'string', default: '50'},
      temperature: {type: 'string', default: '0.7'},
      seed: {type: 'string', default: '1'},
      text: {type: 'string', default: here('opticks.txt')},
      steps: {type: 'string', default: '30'},
      length: {type: 'string', default: '128'},
      adapter: {type: 'string'},
      out: {type: 'string', default: here('saved-model/adapter.safetensors')},
    },
  });
  return {
    ...values,
    tokens: numberOf('tokens', values.tokens),
    temperature: numberOf('temperature', values.temperature, {whole: false}),
    seed: numberOf('seed', values.seed),
    steps: numberOf('steps', values.steps),
    length: numberOf('length', values.length, {least: 1}),
  };
}

/**
 * For each step, a batch of one stretch of the text, from a random place.
 * @param {Tokenizer} tokenizer
 * @param {number} context
 * @param {{text: string, steps: number, length: number}} options
 */
function readBatches(tokenizer, context, {text, steps, length}) {
  if (length > context) throw new Error(`--length is more than the model's context of ${context}`);
  // Spaces that nobody sees would be tokens to learn.
  const lines = textOf(readFile(text), text).trimEnd().split('\n');
  const {ids} = tokenizer.encode(lines.map((line) => line.trimEnd()).join('\n'));
  // The last token of a stretch is only predicted.
  if (ids.length <= length) {
    throw new Error(
      `${text} has ${ids.length} tokens, and a step needs ${length + 1}. Give a longer text, or a smaller --length`,
    );
  }
  const starts = tf.tidy(() => tf.random.randint([steps], 0, ids.length - length).dataSync());
  return Array.from(starts, (start) => [ids.slice(start, start + length + 1)]);
}

/** Prints the text as its tokens come. @type {(tokenizer: Tokenizer, tokens: Iterable<number>) => void} */
function print(tokenizer, tokens) {
  /** @type {number[]} */
  let waiting = [];
  const decode = () => tokenizer.decode(waiting, {clean_up_tokenization_spaces: false});
  for (const token of tokens) {
    waiting.push(token);
    // A token may end in the middle of a character.
    if (decode().endsWith('\uFFFD')) continue;
    process.stdout.write(decode());
    waiting = [];
  }
  console.log(waiting.length > 0 ? decode() : '');
}

/** An earlier adapter stays until the new one is whole. @type {(file: string, bytes: Uint8Array) => void} */
function save(file, bytes) {
  fs.writeFileSync(`${file}.part`, bytes, {flush: true});
  fs.renameSync(`${file}.part`, file);
}

await runCommand(async () => {
  const options = readOptions();
  const {out, seed, steps} = options;
  tf.random.seed(seed);

  // The user's input is checked before the weights are downloaded.
  const files = filesOf(options.model);
  const config = await loadConfig(files);
  const tokenizer = await loadTokenizer(files);
  const prompt = options.prompt ? tokenizer.encode(options.prompt).ids : [config.eos_token_id];
  checkContext(config, prompt, options.tokens);
  const batches = steps > 0 ? readBatches(tokenizer, config.n_positions, options) : [];
  const given = options.adapter
    ? await loadAdapter(config, new Blob([readFile(options.adapter)]), options.adapter)
    : undefined;
  if (steps > 0) {
    fs.mkdirSync(path.dirname(out), {recursive: true});
    if (fs.statSync(out, {throwIfNoEntry: false})?.isDirectory()) {
      throw new Error(`--out needs a file's name, and ${out} is a folder`);
    }
  }

  const model = await loadGpt2(files, options);
  /** @param {import('../hub/load.mjs').Weights} [adapter] */
  function write(adapter) {
    tf.random.seed(seed);
    process.stdout.write(options.prompt);
    print(tokenizer, generate({...model, adapter}, prompt, options.tokens, options.temperature));
  }
  write(given);
  if (steps === 0) return;

  console.log(`\nFine-tuning on ${options.text}`);
  const adapter = fineTune(model, given ?? newAdapter(config), batches, (loss, step) =>
    console.log(`Step ${step}/${steps}: loss ${loss.toFixed(3)}`),
  );
  save(out, tf.saveSafetensors(adapter));
  console.log(`The adapter is in ${out}\n`);
  write(adapter);
});
