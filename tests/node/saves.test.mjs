// A save leaves a whole model: when it fails, when it is killed, and beside other saves and loads.
import assert from 'node:assert/strict';
import {spawn} from 'node:child_process';
import {once} from 'node:events';
import fs from 'node:fs';
import {describe, it} from 'node:test';

import {root} from '../../scripts/lib/process.mjs';
import {temporaryFolder} from '../support/folder.mjs';
import {tf} from '../support/node-entry.mjs';

const FILES = ['model.json', 'weights.bin'];

/** A model whose topology and weights all say which one it is. All models have the same size. */
function artifactsOf(number, size = 4) {
  return {
    modelTopology: {number},
    weightSpecs: [{name: 'w', shape: [size], dtype: 'float32'}],
    weightData: new Float32Array(size).fill(number).buffer,
  };
}
const save = (folder, ...args) => tf.io.fileSystem(folder).save(artifactsOf(...args));

/** The number of the model in a folder, which must be whole. */
async function numberIn(folder) {
  const {modelTopology, weightData} = await tf.io.fileSystem(folder).load();
  assert.deepEqual([...new Set(new Float32Array(weightData))], [modelTopology.number]);
  return modelTopology.number;
}

async function folderWith(number) {
  const folder = temporaryFolder();
  await save(folder, number);
  return folder;
}

/** Calls `before` ahead of each file operation that a save awaits. Returns a function that undoes it. */
function interceptOperations(fs, before) {
  const stock = {...fs.promises};
  let count = 0;
  for (const [name, operation] of Object.entries(stock)) {
    if (typeof operation !== 'function') continue;
    fs.promises[name] = async (...args) => (await before(count++, name), operation(...args));
  }
  return () => Object.assign(fs.promises, stock);
}

/** Runs body(tf, fs, ...args) in a new process, and resolves to its exit code or signal. */
async function inChild(body, ...args) {
  const script = `${artifactsOf}; ${interceptOperations};
    (${body})(require('tfjs-backend-wasmgrad/node'), require('node:fs'), ...${JSON.stringify(args)})`;
  const options = {cwd: root, stdio: ['ignore', 'ignore', 'inherit']};
  const [code, signal] = await once(
    spawn(process.execPath, ['--input-type=commonjs', '-e', script], options),
    'exit',
  );
  return signal ?? code;
}

/** Saves model 2 over model 1, with a call of `interrupt` before one operation, for each in turn. */
async function atEachOperation(interrupt, check) {
  for (let target = 0; ; target++) {
    const folder = await folderWith(1);
    let isReached = false;
    const restore = interceptOperations(fs, (count) => {
      if (count !== target) return undefined;
      isReached = true;
      return interrupt(folder);
    });
    const error = await save(folder, 2).then(
      () => undefined,
      (reason) => reason,
    );
    restore();
    if (!isReached) return assert.ok(target > 10, `only ${target} operations were seen`);
    await check(folder, error);
  }
}

describe('a save', () => {
  it('leaves one whole model after a kill at any file operation, and the next one tidies up', async () => {
    const body = (tf, fs, folder, target) => {
      interceptOperations(fs, (count) => count === target && process.kill(process.pid, 'SIGKILL'));
      return tf.io.fileSystem(folder).save(artifactsOf(2));
    };
    let numbers = '';
    for (let target = 0, end; end !== 0; target++) {
      const folder = await folderWith(1);
      end = await inChild(body, folder, target);
      assert.ok([0, 'SIGKILL'].includes(end));
      numbers += await numberIn(folder);
      await save(folder, 3);
      assert.deepEqual([await numberIn(folder), fs.readdirSync(folder)], [3, FILES]);
    }
    assert.match(numbers, /^1{5,}2{5,}$/);
  });

  it('leaves the earlier model as it was if it fails at any operation', () =>
    atEachOperation(
      () => assert.fail('no space'),
      async (folder, error) => {
        assert.equal(await numberIn(folder), error ? 1 : 2);
        if (!error) return;
        assert.match(error.message, /Cannot save to .*no space/);
        assert.deepEqual(fs.readdirSync(folder), FILES);
      },
    ));

  it('can be loaded before any of its operations', () =>
    atEachOperation(numberIn, (_, error) => assert.ifError(error)));

  it('that stalls at any operation cannot damage the model of a save that overtakes it', (t) =>
    atEachOperation(
      async (folder) => {
        // Another path to the folder has another queue, as another process would.
        const alias = `${temporaryFolder()}/alias`;
        fs.symlinkSync(folder, alias);
        const anHourLater = Date.now() + 3_600_000;
        const clock = t.mock.method(Date, 'now', () => anHourLater);
        await save(alias, 3).finally(() => clock.mock.restore());
      },
      async (folder, error) => {
        const number = await numberIn(folder);
        if (error) assert.match(`${number} ${error.message}`, /^3 .*another process has saved/);
        assert.deepEqual(fs.readdirSync(folder), FILES);
      },
    ));

  it('takes turns with those of other processes, while loads give whole models', async () => {
    const folder = await folderWith(1);
    const body = async (tf, fs, folder, number) => {
      for (let i = 0; i < 25; i++)
        await tf.io.fileSystem(folder).save(artifactsOf(number + i, 4096));
    };
    let ends;
    void Promise.all([100, 200].map((number) => inChild(body, folder, number))).then(
      (all) => (ends = all),
    );
    const seen = new Set();
    while (!ends) {
      seen.add(await numberIn(folder));
      await new Promise(setImmediate);
    }
    assert.deepEqual([ends, fs.readdirSync(folder)], [[0, 0], FILES]);
    assert.ok(seen.size > 2 && [124, 224].includes(await numberIn(folder)));
  });

  it('comes after the earlier ones of its process, however large they are', async () => {
    const folder = temporaryFolder();
    await Promise.all([save(folder, 1, 2 ** 22), save(folder, 2, 2 ** 20), save(folder, 3)]);
    assert.equal(await numberIn(folder), 3);
  });

  it('keeps the permissions of both files, and the other files of the folder', async () => {
    const folder = await folderWith(1);
    const modes = [0o666, 0o600];
    FILES.forEach((name, i) => fs.chmodSync(`${folder}/${name}`, modes[i]));
    fs.writeFileSync(`${folder}/weights.old.bin`, '');
    await save(folder, 2);
    assert.deepEqual(
      FILES.map((name) => fs.statSync(`${folder}/${name}`).mode & 0o777),
      modes,
    );
    assert.deepEqual(fs.readdirSync(folder), [...FILES, 'weights.old.bin']);
  });

  it('waits while a file is busy, as Windows says when another program has it open', async (t) => {
    const folder = await folderWith(1);
    const refuse = () => Promise.reject(Object.assign(new Error('busy'), {code: 'EPERM'}));
    t.mock.method(fs.promises, 'rename').mock.mockImplementationOnce(refuse, 1);
    await save(folder, 2);
    assert.equal(await numberIn(folder), 2);
  });

  it('names a path that is a file', async () => {
    const folder = await folderWith(1);
    await assert.rejects(save(`${folder}/model.json`, 2), /Cannot save to .*model\.json/);
    assert.equal(await numberIn(folder), 1);
  });
});

it('a load starts again if a save comes between model.json and the weights', async (t) => {
  const [folder, other] = [await folderWith(1), await folderWith(2)];
  const {readFileSync} = fs;
  const readAfterSave = (file) => {
    for (const name of FILES) fs.renameSync(`${other}/${name}`, `${folder}/${name}`);
    return readFileSync(file);
  };
  t.mock.method(fs, 'readFileSync').mock.mockImplementationOnce(readAfterSave, 1);
  assert.equal(await numberIn(folder), 2);
});
