// Runs one check of check-pretrained.mjs, on one thread and a new heap.
//
//   node checks.mjs CHECK MODEL_FOLDER REFERENCE_FOLDER PYTHON
import {spawn} from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import {createInterface} from 'node:readline';

import * as tf from 'tfjs-backend-wasmgrad/node';

import {generate} from '../../examples/gpt2/generate.mjs';
import {loadGpt2} from '../../examples/gpt2/load.mjs';
import {fineTune, loadAdapter} from '../../examples/gpt2/lora.mjs';
import {hiddenStates, logitsOf, lossOf} from '../../examples/gpt2/model.mjs';
import {loadTokenizer} from '../../examples/hub/load.mjs';
import {filesOf} from '../../examples/hub/node-files.mjs';
import {embed} from '../../examples/sentences/embed.mjs';
import {loadEncoder} from '../../examples/sentences/load.mjs';
import {main, root, SetupError, verdict} from '../lib/process.mjs';

/** @typedef {import('../../examples/gpt2/model.mjs').Gpt2} Gpt2 */

const ROUNDS = 5;
const [WINDOWS, WINDOW_LENGTH] = [8, 256];

const [check, folder, reference, python] = process.argv.slice(2);
const files = filesOf(folder);
const read = (/** @type {string} */ name) => fs.readFileSync(path.join(reference, name));
/** @type {{promptIds: number[], greedy: number[], batches: number[][][], losses: number[], sentences: string[]}} */
const expected = JSON.parse(read('expected.json').toString());

const percent = (/** @type {number} */ share) => `${(100 * share).toPrecision(2)}%`;
const median = (/** @type {number[]} */ values) => values.sort((a, b) => a - b)[values.length >> 1];

/** @type {(name: string, actual: tf.Tensor) => void} */
function compare(name, actual) {
  const wanted = tf.loadSafetensors(read('expected.safetensors'))[name];
  const [error] = actual.sub(wanted).abs().max().dataSync();
  verdict(`${name} [${actual.shape}]: largest difference ${error.toExponential(1)}`, error <= 1e-3);
}

/** @type {(what: string, most: number) => void} */
function checkHeap(what, most) {
  const mebibytes = Number(tf.backendInfo().heapBytes) / 2 ** 20;
  verdict(`heap ${what}: ${mebibytes.toFixed(0)} MiB of ${most}`, mebibytes <= most);
}

/** The losses of PyTorch's steps, from its first adapter. @param {Gpt2} model */
async function loraLosses(model) {
  const name = 'first-adapter.safetensors';
  const first = await loadAdapter(model.config, new Blob([read(name)]), name);
  /** @type {number[]} */
  const losses = [];
  fineTune(model, first, expected.batches, (loss) => losses.push(loss));
  return losses;
}

/** @type {Record<string, () => Promise<void>>} */
const CHECKS = {
  async logits() {
    const model = await loadGpt2(files);
    const ids = tf.tensor(expected.batches[0], undefined, 'int32');
    compare('logits', logitsOf(model, hiddenStates(model, ids)));
  },

  async greedy() {
    const {promptIds, greedy} = expected;
    const tokens = [...generate(await loadGpt2(files), promptIds, greedy.length)];
    const same = greedy.filter((token, i) => token === tokens[i]).length;
    verdict(`greedy tokens: ${same} of ${greedy.length} are the same`, same === greedy.length);
  },

  async lora() {
    const losses = await loraLosses(await loadGpt2(files));
    const error = Math.max(...expected.losses.map((loss, i) => Math.abs(losses[i] / loss - 1)));
    verdict(`${losses.length} LoRA losses: largest difference ${percent(error)}`, error <= 0.01);
  },

  async perplexity() {
    const text = fs.readFileSync(path.join(root, 'examples/gpt2/opticks.txt'), 'utf8');
    const ids = (await loadTokenizer(files)).encode(text).ids.slice(0, WINDOWS * WINDOW_LENGTH);
    const windows = tf.tensor(ids, [WINDOWS, 1, WINDOW_LENGTH], 'int32').unstack();
    /** @param {Gpt2} model */
    function perplexityOf(model) {
      const losses = windows.map((window) => tf.tidy(() => lossOf(model, window)));
      tf.dispose(model.weights);
      return tf.stack(losses).mean().exp().dataSync()[0];
    }
    const float32 = perplexityOf(await loadGpt2(files));
    const int8 = perplexityOf(await loadGpt2(files, {int8: true}));
    const change = Math.abs(int8 / float32 - 1);
    verdict(
      `perplexity: ${float32.toFixed(2)} in float32, ${int8.toFixed(2)} in int8, ${percent(change)} apart`,
      change <= 0.02,
    );
  },

  async speed() {
    const script = path.join(root, 'scripts/pretrained/decode.py');
    const torch = spawn(python, ['-B', script, folder], {stdio: ['pipe', 'pipe', 'inherit']});
    const replies = createInterface({input: torch.stdout})[Symbol.asyncIterator]();
    try {
      const model = await loadGpt2(files, {int8: true});
      const [prompt, count] = [expected.promptIds, expected.greedy.length];
      /** @type {number[][]} */
      const [ours, theirs] = [[], []];
      for (let round = 0; round <= ROUNDS; round++) {
        torch.stdin.write(`${JSON.stringify({prompt, count})}\n`);
        const reply = await replies.next();
        if (reply.done) throw new SetupError('decode.py ended early');
        const start = performance.now();
        const {length} = [...generate(model, prompt, count)];
        // The first round only warms up.
        if (round === 0) continue;
        ours.push((1000 * length) / (performance.now() - start));
        theirs.push(count / Number(reply.value));
      }
      const ratio = median(ours.map((rate, i) => rate / theirs[i]));
      verdict(
        `tokens a second: ${median(ours).toFixed(1)} in int8, ${median(theirs).toFixed(1)} in PyTorch's float32, ${ratio.toFixed(2)} times`,
        ratio >= 1.5,
      );
    } finally {
      torch.stdin.end();
    }
  },

  async heap() {
    const model = await loadGpt2(files, {int8: true});
    const tokens = [...generate(model, expected.promptIds, expected.greedy.length)];
    checkHeap(`to load in int8 and generate ${tokens.length} tokens`, 400);
    const {length} = await loraLosses(model);
    checkHeap(`after ${length} LoRA steps on ${expected.batches[0][0].length - 1} tokens`, 700);
  },

  async embeddings() {
    compare('embeddings', embed(await loadEncoder(files), expected.sentences));
  },
};

tf.setThreadsCount(1);
await main(CHECKS[check]);
