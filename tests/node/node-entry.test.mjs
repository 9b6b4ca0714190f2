// The entry for Node: its exports, its start and its progress bar.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {describe, it} from 'node:test';

import {wasmgrad} from '../support/backend.mjs';
import {tf} from '../support/node-entry.mjs';
import {inNewProcess} from '../support/process.mjs';

const require = createRequire(import.meta.url);
const tfjs = require('@tensorflow/tfjs');

describe('the exports', () => {
  for (const [form, entry] of [
    ['import', tf],
    ['a default import', tf.default],
    ['require', require('tfjs-backend-wasmgrad/node')],
  ]) {
    it(`are all of tfjs's and ours, through ${form}`, () => {
      const others = (api) =>
        Object.keys(api)
          .filter((name) => entry[name] !== api[name])
          .sort();
      assert.deepEqual(others(require('tfjs-backend-wasmgrad/tfjs')), [
        'data',
        'io',
        'streamSafetensors',
        'version',
      ]);
      assert.deepEqual(
        Object.keys(tfjs).filter((name) => !(name in entry)),
        [],
      );
      assert.deepEqual(others(wasmgrad), ['linalg', 'streamSafetensors', 'version']);
    });
  }

  it("add to tfjs's io and version", () => {
    assert.deepEqual(tf.version, {
      ...tfjs.version,
      'tfjs-node': tfjs.version.tfjs,
      'tfjs-backend-wasmgrad': wasmgrad.version,
    });
    for (const name of Object.keys(tfjs.io)) assert.equal(tf.io[name], tfjs.io[name]);
  });

  it('say what we lack', () => {
    assert.throws(() => tf.node.loadSavedModel('a'), /no SavedModel.*tensorflowjs_converter/);
  });

  it('load each library at its first use', () => {
    const loaded = inNewProcess(async (require) => {
      const tf = require('tfjs-backend-wasmgrad/node');
      const list = () =>
        Object.keys(require.cache).flatMap(
          (file) => /node-(.*)\.cjs$/.exec(require('node:path').basename(file))?.[1] ?? [],
        );
      const before = list();
      tf.node.decodeImage(await tf.node.encodePng(tf.ones([1, 1, 1])));
      return [before, list()];
    });
    assert.deepEqual(loaded, [[], ['images-png']]);
  });
});

describe('the backend', () => {
  it('runs the first op with no await', () => {
    const outcome = inNewProcess((require) => {
      const tf = require('tfjs-backend-wasmgrad/node');
      tf.setThreadsCount(3);
      return [tf.getBackend(), tf.fill([2], 3).add([1, 2]).arraySync(), tf.getThreadsCount()];
    });
    assert.deepEqual(outcome, ['wasmgrad', [4, 5], 3]);
  });

  for (const earlier of ['@tensorflow/tfjs-backend-wasm', 'a tensor on cpu']) {
    it(`takes over after ${earlier}`, () => {
      const body = (require, name) => {
        const before = name.startsWith('@')
          ? require(name) && 2
          : require('@tensorflow/tfjs').scalar(2);
        const tf = require('tfjs-backend-wasmgrad/node');
        return [tf.square(before).arraySync(), tf.getBackend(), tf.memory().heapBytes > 0];
      };
      assert.deepEqual(inNewProcess(body, {args: [earlier]}), [4, 'wasmgrad', true]);
    });
  }

  it("answers to tfjs-node's name, also through tfjs itself", async (t) => {
    const backend = tf.backend();
    await tf.setBackend('cpu');
    assert.equal(await tfjs.setBackend('tensorflow'), true);
    assert.deepEqual([tf.getBackend(), tf.backend() === backend], ['wasmgrad', true]);
    assert.equal(tfjs.findBackend('tensorflow'), backend);

    t.mock.method(console, 'warn', () => {});
    t.after(() => tf.env().set('WASMGRAD_SKIP_PATCHES', ''));
    tf.env().set('WASMGRAD_SKIP_PATCHES', 'tensorflow-backend-name');
    assert.equal(tfjs.findBackend('tensorflow'), undefined);
  });

  it('gives that name to a backend that registers under it', () => {
    const body = async (require) => {
      const tf = require('tfjs-backend-wasmgrad/node');
      tf.registerBackend('tensorflow', tf.findBackendFactory('cpu'));
      await tf.setBackend('tensorflow');
      return tf.getBackend();
    };
    assert.equal(inNewProcess(body), 'tensorflow');
  });

  describe('that cannot start', () => {
    const body = async (require, first, skip) => {
      if (first === 'a tensor on cpu') require('@tensorflow/tfjs').scalar(1);
      require('tfjs-backend-wasmgrad').setWasmPaths('no-such-folder');
      const tf = require('tfjs-backend-wasmgrad/node');
      tf.env().set('WASMGRAD_SKIP_PATCHES', skip);
      try {
        if (first === 'setBackend' && (await tf.setBackend('wasmgrad'))) return 'started';
        if (first === 'ready') await tf.ready();
        else tf.scalar(1);
        return tf.getBackend();
      } catch (error) {
        return error.message;
      }
    };
    for (const first of ['an op', 'ready', 'setBackend', 'a tensor on cpu']) {
      it(`throws the reason, starting with ${first}`, () => {
        assert.match(inNewProcess(body, {args: [first, '']}), /cannot start: .*no-such-folder/);
      });
    }

    it('gives way to cpu without the patch', () => {
      assert.equal(inNewProcess(body, {args: ['an op', 'no-fallback-to-cpu']}), 'cpu');
    });
  });
});

describe('fit', () => {
  /** What `train` writes to stdout as lines, and to stderr. */
  async function outputOf(t, isTTY, train) {
    const model = tf.sequential({
      layers: [tf.layers.dense({inputShape: [1], units: 1, kernelInitializer: 'zeros'})],
    });
    model.compile({optimizer: tf.train.sgd(0), loss: 'meanSquaredError'});
    const terminal = {isTTY, columns: 52, text: '', write: (text) => (terminal.text += text)};
    t.mock.getter(process, 'stderr', () => terminal);
    const log = t.mock.method(console, 'log', () => {});
    await train(model);
    t.mock.restoreAll();
    return {
      lines: log.mock.calls.map((call) => call.arguments[0]),
      bars: terminal.text.split('\r\x1b[K'),
    };
  }
  const [x, y] = [tf.ones([7, 1]), tf.fill([7, 1], 3)];
  const fit = (verbose) => (model) =>
    model.fit(x, y, {epochs: 2, batchSize: 2, validationData: [x, x], verbose});

  it('draws a bar in a terminal, and prints a line for each epoch', async (t) => {
    const {lines, bars} = await outputOf(t, true, fit());
    assert.equal(bars[1], 'Epoch 1/2  █████░░░░░░░░░░░░░░░ 1/4  loss=9.000');
    assert.equal(bars.at(-1), '');
    assert.equal(lines.length, 2);
    assert.match(lines[1], /^Epoch 2\/2 .* ms\/step {2}val_loss=1\.000 {2}loss=9\.000$/);
  });

  it('counts the steps of a dataset of unknown size', async (t) => {
    const dataset = tf.data.generator(function* () {
      yield {xs: x.clone(), ys: y.clone()};
    });
    const {bars} = await outputOf(t, true, (model) => model.fitDataset(dataset, {epochs: 1}));
    assert.equal(bars[1], 'Epoch 1/1  step 1  loss=9.000');
  });

  for (const [title, isTTY, verbose, count] of [
    ['only lines into a pipe', false, 1, 2],
    ['only lines with verbose 2', true, 2, 2],
    ['nothing with verbose 0', true, 0, 0],
  ]) {
    it(`prints ${title}`, async (t) => {
      const {lines, bars} = await outputOf(t, isTTY, fit(verbose));
      assert.deepEqual([lines.length, bars], [count, ['']]);
    });
  }
});
