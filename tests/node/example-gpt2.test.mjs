// examples/gpt2 on a tiny model, against the values of transformers and PyTorch.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {describe, it} from 'node:test';

import {tf} from '../support/node-entry.mjs';

import {generate} from '../../examples/gpt2/generate.mjs';
import {loadGpt2} from '../../examples/gpt2/load.mjs';
import {fineTune, loadAdapter, newAdapter} from '../../examples/gpt2/lora.mjs';
import {hiddenStates, logitsOf, lossOf} from '../../examples/gpt2/model.mjs';
import {filesOf} from '../../examples/hub/node-files.mjs';
import {temporaryFolder} from '../support/folder.mjs';
import {
  assertRefused,
  changedFiles,
  outputOf,
  temporaryFile,
  tinyModel,
} from '../support/pretrained.mjs';

const tiny = tinyModel('gpt2');
const {expected} = tiny;
const model = await loadGpt2(filesOf(tiny.folder));
const ids = tf.tensor(expected.batches[0], undefined, 'int32');
const {logits} = tf.loadSafetensors(tiny.read('expected.safetensors'));
const distance = (a, b) => tf.tidy(() => a.sub(b).abs().max().dataSync()[0]);

describe('the model', () => {
  it("gives transformers' logits, also with a new adapter", () => {
    for (const adapter of [undefined, newAdapter(model.config)]) {
      const error = distance(logitsOf(model, hiddenStates({...model, adapter}, ids)), logits);
      assert.ok(error < 1e-4, String(error));
    }
  });

  it("gives transformers' greedy tokens, up to the end of the context, and leaves nothing behind", () => {
    const before = tf.memory().numTensors;
    assert.equal(expected.promptIds.length + 50, model.config.n_positions);
    assert.deepEqual([...generate(model, expected.promptIds, 50)], expected.greedy);
    assert.equal(tf.memory().numTensors, before);
  });

  it('stops at the token that ends a text', () => {
    const ending = {...model, config: {...model.config, eos_token_id: expected.greedy[3]}};
    assert.deepEqual([...generate(ending, expected.promptIds, 50)], expected.greedy.slice(0, 3));
  });

  it('samples by its seed, and greedily when it is cold', () => {
    const sample = (seed, temperature) => {
      tf.random.seed(seed);
      return [...generate(model, expected.promptIds, 10, temperature)];
    };
    assert.deepEqual(sample(1, 1), sample(1, 1));
    assert.notDeepEqual(sample(1, 1), sample(2, 1));
    assert.deepEqual(sample(1, 1e-5), expected.greedy.slice(0, 10));
  });

  it("makes PyTorch's LoRA steps", async () => {
    const first = await loadAdapter(
      model.config,
      new Blob([tiny.read('first-adapter.safetensors')]),
    );
    const errors = [];
    const adapter = fineTune(model, first, expected.batches, (loss, step) =>
      errors.push(Math.abs(loss - expected.losses[step - 1])),
    );
    assert.ok(errors.length === 10 && Math.max(...errors) < 1e-4, String(errors));
    const last = tf.loadSafetensors(tiny.read('last-adapter.safetensors'));
    for (const name in last) assert.ok(distance(adapter[name], last[name]) < 1e-5, name);
  });

  it("in int8 takes under half of the heap, and has nearly PyTorch's loss", async () => {
    const loadAndWeigh = async (options) => {
      const before = tf.memory().heapBytesInUse;
      return [await loadGpt2(filesOf(tiny.folder), options), tf.memory().heapBytesInUse - before];
    };
    const [[, wide], [int8, compact]] = [await loadAndWeigh(), await loadAndWeigh({int8: true})];
    assert.ok(compact < wide / 2, `${compact} of ${wide} bytes`);
    const [loss] = lossOf(int8, ids).dataSync();
    assert.ok(Math.abs(loss - expected.losses[0]) < Math.log(1.02), String(loss));
  });

  it('loads a file in the form of the original, with no prefix and with masks', async () => {
    const original = tf.saveSafetensors({...model.weights, 'h.0.attn.bias': tf.ones([1, 1, 4, 4])});
    const loaded = await loadGpt2(changedFiles(tiny, {'model.safetensors': original}));
    assert.ok(distance(logitsOf(loaded, hiddenStates(loaded, ids)), logits) < 1e-4);
  });

  for (const [fault, changes, message] of [
    ['another activation', {config: {activation_function: 'relu'}}, /activation_function relu/],
    ['an output layer of its own', {config: {tie_word_embeddings: false}}, /tie_word_embeddings/],
    ['no count of heads', {config: {n_head: null}}, /no number for n_head/],
    ['a config that is not JSON', {'config.json': '<html>'}, /config.json is not JSON/],
    ['too few layers', {config: {n_layer: 3}}, /model.safetensors: it has no tensor h\.2\./],
    ['another vocabulary', {config: {vocab_size: 9}}, /wte.weight .* \[300,24\], and not \[9,24\]/],
    [
      'cut weights',
      {'model.safetensors': tiny.read('model.safetensors').subarray(0, -8)},
      /Cannot load model.safetensors: .*wte.weight/,
    ],
  ]) {
    it(`is refused with ${fault}, and leaves no tensor`, async () => {
      const before = tf.memory().numTensors;
      await assert.rejects(loadGpt2(changedFiles(tiny, changes)), message);
      assert.equal(tf.memory().numTensors, before);
    });
  }
});

describe('the command', () => {
  const command = (...args) => [
    'gpt2',
    ['--model', tiny.folder, '--temperature', '0', '--length', '16', ...args],
  ];
  const newOut = () => path.join(temporaryFolder(), 'new/adapter.safetensors');

  it("prints transformers' text, learns, and saves an adapter that gives its second text", async () => {
    const out = newOut();
    const output = await outputOf(...command('--steps', '100', '--out', out));
    const [first, second] = output.split(/\nFine-tuning on .*The adapter is in [^\n]*\n\n/s);
    assert.equal(first, `${expected.prompt}${expected.greedyText}\n`);
    assert.notEqual(second, first);
    const losses = [...output.matchAll(/^Step \d+\/100: loss (.*)/gm)].map(([, loss]) => +loss);
    const [early, late] = [losses.slice(0, 20), losses.slice(80)].map(
      (part) => tf.util.sum(part) / 20,
    );
    assert.ok(losses.length === 100 && late < early - 0.2, `${early}, then ${late}`);
    assert.deepEqual(fs.readdirSync(path.dirname(out)), ['adapter.safetensors']);
    assert.equal(await outputOf(...command('--steps', '0', '--adapter', out)), second);
  });

  it("gives PyTorch's text with PyTorch's adapter", async () => {
    const adapter = path.join(tiny.folder, 'last-adapter.safetensors');
    const output = await outputOf(...command('--steps', '0', '--adapter', adapter));
    assert.equal(output, `${expected.prompt}${expected.tunedText}\n`);
  });

  it('starts a new text for an empty prompt', async () => {
    const [empty, marked] = await Promise.all(
      ['', '<|endoftext|>'].map((prompt) =>
        outputOf(...command('--steps', '0', '--prompt', prompt)),
      ),
    );
    assert.ok(empty.length > 20);
    assert.equal(marked, `<|endoftext|>${empty}`);
  });

  it('trains in int8 on a text from Windows, with stray spaces, as on a plain one', async () => {
    const text = 'Rays of light\nbend in glass.\n'.repeat(3);
    const adapters = await Promise.all(
      [text, `\uFEFF${text.replaceAll('\n', ' \r\n')}\r\n`].map(async (content) => {
        const [file, out] = [temporaryFile('text.txt', content), newOut()];
        await outputOf(...command('--int8', '--steps', '3', '--text', file, '--out', out));
        return fs.readFileSync(out);
      }),
    );
    assert.deepEqual(adapters[1], adapters[0]);
  });

  const text = (content) => ['--text', temporaryFile('mine.txt', content)];
  for (const [fault, args, message] of [
    ['a missing text', ['--text', 'absent.txt'], /Cannot read absent.txt/],
    ['a short text', text('1'.repeat(16)), /mine.txt has 16 tokens, and a step needs 17/],
    ['a text in Latin-1', text(Buffer.from('café '.repeat(9), 'latin1')), /mine.txt is not UTF-8/],
    ['a prompt past the context', ['--tokens', '51'], /14 tokens and 51 new ones .* context of 64/],
    ['a length past the context', ['--length', '65'], /--length .* context of 64/],
    ['a count that is none', ['--steps', '1.5'], /--steps needs a whole number .* "1.5"/],
    ['a folder for the adapter', ['--out', temporaryFolder()], /--out needs a file's name/],
    ['a wrong adapter', ['--adapter', `${tiny.folder}/model.safetensors`], /no tensor h.0.*lora_a/],
    ['another architecture', ['--model', tinyModel('bert').folder], /model_type bert, .* gpt2/],
    ['an empty folder', ['--model', temporaryFolder()], /it has no config.json/],
    ['a missing folder', ['--model', '../absent'], /neither a folder nor a model's name/],
  ]) {
    it(`refuses ${fault}`, () => assertRefused(message, ...command('--out', newOut(), ...args)));
  }
});
