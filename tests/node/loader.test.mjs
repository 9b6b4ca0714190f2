// Start-up under Node: the public API, each fallback, and each way that a binary can be wrong.
import assert from 'node:assert/strict';
import {EventEmitter} from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import {describe, it} from 'node:test';
import {pathToFileURL} from 'node:url';
import workerThreads from 'node:worker_threads';

import {root} from '../../scripts/lib/process.mjs';
import {serve} from '../../scripts/lib/server.mjs';
import {outcomeOfSource} from '../support/child.mjs';
import {inNewProcess} from '../support/process.mjs';
import {assertComputes, factory, start, stop, tf, wasmgrad} from '../support/restart.mjs';

const DIST = path.join(root, 'dist');
const MIB = 2 ** 20;

/** A folder whose binaries are the package's, changed by `edit`. */
function folderOfBinaries(t, edit) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'wasmgrad-'));
  t.after(() => fs.rmSync(folder, {recursive: true}));
  for (const file of fs.readdirSync(DIST).filter((name) => name.endsWith('.wasm'))) {
    fs.writeFileSync(path.join(folder, file), edit(fs.readFileSync(path.join(DIST, file))));
  }
  return folder;
}

function refuseMemories(t, refuses) {
  const {Memory} = WebAssembly;
  t.mock.method(WebAssembly, 'Memory', function (descriptor) {
    if (refuses(descriptor)) throw new RangeError('could not allocate memory');
    return new Memory(descriptor);
  });
}

describe('the public API', () => {
  it('is these exports, and the version is that of package.json', () => {
    const names = `adamw argsort backendInfo checkpoint getThreadsCount jacobian jit jvp kerasFile linalg
      loadCheckpoint loadSafetensors nn quantize random safetensorsMetadata saveCheckpoint
      saveSafetensors schedules setMemoryLimit setThreadsCount setWasmPaths sort stopGradient
      streamSafetensors trainable variableGradsWithMetrics version`;
    assert.deepEqual(Object.keys(wasmgrad).sort(), names.split(/\s+/));
    assert.equal(wasmgrad.version, JSON.parse(fs.readFileSync(`${root}/package.json`)).version);
  });

  it('registers one backend, which tf.ready() prefers to cpu', async () => {
    const outcome = await outcomeOfSource(`
      import tf from '@tensorflow/tfjs-core';
      await import('tfjs-backend-wasmgrad');
      const {registryFactory} = tf.engine();
      const registered = Object.entries(registryFactory).map(([name, {priority}]) => [name, priority]);
      await import('@tensorflow/tfjs-backend-cpu');
      await tf.ready();
      console.log('outcome', JSON.stringify({registered, chosen: tf.getBackend()}));`);
    assert.deepEqual(outcome, {registered: [['wasmgrad', 1.5]], chosen: 'wasmgrad'});
  });

  it('describes a backend that is not running', () => {
    stop();
    const idle = {
      variant: undefined,
      tile: undefined,
      threads: 0,
      heapBytes: 0,
      maxHeapBytes: 0,
      fallbacks: {},
    };
    const {patches, ...info} = wasmgrad.backendInfo();
    assert.deepEqual(info, idle);
    assert.ok(patches.includes('backward-pass'));
    assert.throws(() => wasmgrad.getThreadsCount(), /after await tf\.setBackend/);
  });

  it('describes a running one, whose heap grows', async (t) => {
    const info = await start(t, {threads: 3});
    assert.match(info.variant, /-threads$/);
    assert.equal(wasmgrad.getThreadsCount(), 3);
    assert.equal(info.maxHeapBytes, 4096 * MIB);
    assert.ok(info.heapBytes < 16 * MIB);
    tf.fill([4 * MIB], 1).dispose();
    assert.ok(wasmgrad.backendInfo().heapBytes > 16 * MIB);
  });

  it('refuses bad settings', () => {
    stop();
    for (const count of [0, -1, 1.5, 65, NaN, '2', undefined]) {
      assert.throws(() => wasmgrad.setThreadsCount(count), /an integer from 1 to 64/);
    }
    for (const bytes of [-1, NaN, '1000', null]) {
      assert.throws(() => wasmgrad.setMemoryLimit(bytes), /a number of bytes/);
    }
    assert.throws(() => wasmgrad.setWasmPaths(null), /a folder or a map/);
    assert.throws(() => wasmgrad.setWasmPaths({'other.wasm': 'x'}), /no file other\.wasm/);
    assert.throws(() => wasmgrad.setWasmPaths({'wasmgrad-simd.wasm': 1}), /no string or URL/);
  });

  it('refuses threads and paths during and after start-up', async (t) => {
    const assertRefuses = () => {
      assert.throws(() => wasmgrad.setThreadsCount(2), /setThreadsCount must be called before/);
      assert.throws(() => wasmgrad.setWasmPaths(DIST), /setWasmPaths must be called before/);
    };
    const started = start(t);
    assertRefuses();
    await started;
    assertRefuses();
  });

  it('takes a memory limit before and after start-up', async (t) => {
    t.after(() => wasmgrad.setMemoryLimit(Infinity));
    wasmgrad.setMemoryLimit(MIB);
    await start(t, {threads: 2});
    assert.throws(assertComputes, /out of memory.*limit of 1048576/);
    wasmgrad.setMemoryLimit(Infinity);
    assertComputes();
  });
});

it('a second copy of the package, as after a hot reload, controls the running backend', () => {
  const outcome = inNewProcess(async (require) => {
    const tf = require('@tensorflow/tfjs-core');
    const load = async () => {
      for (const file in require.cache) if (/dist.\w+\.cjs$/.test(file)) delete require.cache[file];
      const copy = require('tfjs-backend-wasmgrad');
      copy.setThreadsCount(2);
      await tf.setBackend('wasmgrad');
      return copy;
    };
    const [first, second] = [await load(), await load()];
    const negate = second.jit(tf.neg, {pure: true});
    for (let i = 0; i < 3; i++) negate(tf.ones([2]));
    const program = second.jit.explain(negate);
    second.setMemoryLimit(2 ** 20);
    const error = await (async () => tf.fill([1e6], 1))().catch(({message}) => message);
    return {isCopy: first !== second, threads: second.getThreadsCount(), error, program};
  });
  assert.deepEqual([outcome.isCopy, outcome.threads], [true, 2]);
  assert.match(outcome.error, /out of memory/);
  assert.match(outcome.program, /chain<Neg>/);
});

describe('a synchronous start', () => {
  const startAndRun = (folder) =>
    inNewProcess(
      (require, paths) => {
        const tf = require('@tensorflow/tfjs-core');
        const wasmgrad = require('tfjs-backend-wasmgrad');
        require('./dist/shared.cjs').mainLauncher().startsSynchronously = true;
        wasmgrad.setThreadsCount(2);
        wasmgrad.setWasmPaths(paths);
        const sum = tf.findBackend('wasmgrad') && tf.sum(tf.ones([1e6])).arraySync();
        return {sum, ...wasmgrad.backendInfo()};
      },
      {args: [folder]},
    );

  it('needs no await, has threads, and keeps no process alive', () => {
    const {sum, threads} = startAndRun(DIST);
    assert.deepEqual([sum, threads], [1e6, 2]);
  });

  it('names a missing binary', () => assert.match(startAndRun('absent').error, /absent.*ENOENT/));
});

it('a removed backend lets go of its heap, and its remaining tensors stay readable', async () => {
  const source = `
    import tf from '@tensorflow/tfjs-core';
    import '@tensorflow/tfjs-backend-cpu';
    import {setThreadsCount} from 'tfjs-backend-wasmgrad';
    setThreadsCount(1);
    await tf.setBackend('wasmgrad');
    const memory = new WeakRef(tf.backend().module.heap.memory);
    const tensors = [tf.tensor([1, 2]), tf.tensor([3]), tf.variable(tf.tensor([4])), tf.tensor(['a'])];
    tensors.splice(1, 1)[0].dispose();
    tf.removeBackend('wasmgrad');
    await tf.setBackend('cpu');
    await new Promise((resolve) => setTimeout(resolve, 20));
    gc();
    const values = tensors.map((x) => tf.concat([x, x]).arraySync());
    console.log('outcome', JSON.stringify({collected: !memory.deref(), values}));`;
  assert.deepEqual(await outcomeOfSource(source, ['--expose-gc']), {
    collected: true,
    values: [
      [1, 2, 1, 2],
      [4, 4],
      ['a', 'a'],
    ],
  });
});

describe('fallbacks', () => {
  // Each opcode belongs to the feature: the SIMD prefix, catch_all and ref.null.
  for (const [feature, opcode] of [
    ['SIMD', 0xfd],
    ['exceptions', 0x19],
    ['reference types', 0xd0],
  ]) {
    it(`without ${feature} the factory throws at once, so that tfjs tries its next backend`, (t) => {
      t.mock.method(WebAssembly, 'validate', (bytes) => !bytes.includes(opcode));
      assert.throws(factory, new RegExp(`needs WebAssembly ${feature}`));
      assert.match(wasmgrad.backendInfo().error, /which this engine lacks/);
    });
  }

  it('if the engine refuses the relaxed binary after all, the plain one runs', async (t) => {
    const flag = 'WASMGRAD_RELAXED_SIMD';
    const before = tf.env().get(flag);
    t.after(() => tf.env().set(flag, before));
    tf.env().set(flag, true);
    t.mock.method(WebAssembly, 'validate', () => true);
    const paths = folderOfBinaries(t, (bytes) =>
      bytes.includes('uses_relaxed_simd') ? bytes.subarray(0, 5001) : bytes,
    );
    const {variant, threads, fallbacks} = await start(t, {threads: 2, paths});
    assert.deepEqual([variant, threads], ['simd-threads', 2]);
    assert.match(fallbacks.relaxedSimd, /did not compile/);
    assertComputes();
  });

  it('a blocked event loop does not count against the time that workers have to start', async (t) => {
    const started = start(t, {threads: 2});
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5500);
    assert.equal((await started).threads, 2);
  });

  it('relaxed SIMD is used just if the engine has it and the flag allows it', async (t) => {
    const flag = 'WASMGRAD_RELAXED_SIMD';
    const before = tf.env().get(flag);
    t.after(() => tf.env().set(flag, before));
    tf.env().set(flag, true);
    const runs = WebAssembly.validate(fs.readFileSync(`${DIST}/wasmgrad-relaxed.wasm`));
    const best = await start(t);
    assert.equal(best.variant, runs ? 'relaxed' : 'simd');
    assert.deepEqual(best.fallbacks, runs ? {} : {relaxedSimd: 'this engine has no relaxed SIMD'});

    tf.env().set(flag, false);
    const {variant, fallbacks} = await start(t);
    assert.equal(variant, 'simd');
    assert.match(fallbacks.relaxedSimd, /flag WASMGRAD_RELAXED_SIMD is false/);
  });

  it('a refused memory is retried with smaller maxima, and keeps its threads', async (t) => {
    refuseMemories(t, ({maximum}) => maximum > 8192);
    const {threads, maxHeapBytes, fallbacks} = await start(t, {threads: 2});
    assert.deepEqual([threads, maxHeapBytes], [2, 512 * MIB]);
    assert.match(fallbacks.memory, /refused a shared memory of up to 1024 MiB: could not allocate/);
    assert.throws(() => tf.fill([150 * MIB], 1), /out of memory/);
    assertComputes();
  });

  it('without any shared memory, the plain binary runs', async (t) => {
    refuseMemories(t, ({shared}) => shared);
    const {variant, threads, maxHeapBytes, fallbacks} = await start(t, {threads: 2});
    assert.match(variant, /^(simd|relaxed)$/);
    assert.deepEqual([threads, maxHeapBytes], [1, 4096 * MIB]);
    assert.match(fallbacks.threads, /refused a shared memory of up to 256 MiB/);
    assertComputes();
  });

  it('without any memory, start-up fails and says so', async (t) => {
    refuseMemories(t, () => true);
    assert.match((await start(t, {threads: 2})).error, /refused a memory of up to 256 MiB/);
  });

  const {Worker} = workerThreads;
  const scripted = (body) =>
    new Worker(`const {parentPort: port} = require('node:worker_threads'); ${body}`, {eval: true});
  const brokenWorkers = {
    'cannot be created': [/EAGAIN/, () => assert.fail('EAGAIN')],
    'has no script': [/Cannot find module/, () => new Worker(`${DIST}/absent.cjs`)],
    'cannot instantiate the binary': [
      /no room/,
      () =>
        scripted(
          `port.postMessage({}); port.on('message', () => port.postMessage({error: 'no room'}))`,
        ),
    ],
    'never answers': [
      /no answer in 5 s/,
      () => Object.assign(new EventEmitter(), {unref() {}, terminate() {}}),
    ],
  };
  for (const [fault, [reason, create]] of Object.entries(brokenWorkers)) {
    it(`if one worker ${fault}, all end and one thread goes on`, async (t) => {
      const terminations = [];
      t.mock.method(workerThreads, 'Worker', function (...args) {
        const worker = terminations.length === 1 ? create() : new Worker(...args);
        terminations.push(t.mock.method(worker, 'terminate').mock);
        return worker;
      });
      const {threads, fallbacks} = await start(t, {threads: 4});
      assert.equal(threads, 1);
      assert.match(fallbacks.threads, reason);
      assert.deepEqual(new Set(terminations.map((mock) => mock.callCount())), new Set([1]));
      assertComputes();
    });
  }
});

describe('finding the binary', () => {
  it('takes a folder, a file URL, a map and a server', async (t) => {
    const {variant} = await start(t);
    const file = `wasmgrad-${variant}.wasm`;
    const folder = folderOfBinaries(t, (bytes) => bytes);
    const server = await serve({'/': folder});
    t.after(server.close);
    const places = [folder, pathToFileURL(folder), {[file]: `${folder}/${file}`}, server.url];
    for (const paths of places) assert.equal((await start(t, {paths})).variant, variant);

    fs.rmSync(path.join(folder, file));
    for (const paths of places) assert.match((await start(t, {paths})).error, /ENOENT|404/);
  });

  // The fingerprint covers the version and every kernel's declaration.
  const otherVersion = (bytes) => {
    const at = bytes.indexOf('Reciprocal\0');
    assert.ok(at > 0, 'the binary names its kernels');
    bytes[at] ^= 1;
    return bytes;
  };
  const incumbent = 'node_modules/@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm-simd.wasm';
  for (const [title, problem, edit] of [
    ['an HTML page', /not WebAssembly, but starts with "<html>/, () => '<html>Not found</html>'],
    ['a binary of another version', /another version/, otherVersion],
    [
      'a binary of another package',
      /another version/,
      () => fs.readFileSync(`${root}/${incumbent}`),
    ],
  ]) {
    it(`refuses ${title}, and starts once the path is right`, async (t) => {
      const paths = folderOfBinaries(t, edit);
      const {error, threads} = await start(t, {threads: 2, paths});
      assert.equal(threads, 0);
      assert.match(error, problem);
      assert.match(error, /setWasmPaths/);
      assert.ok(error.includes(path.join(paths, 'wasmgrad-')), error);

      wasmgrad.setWasmPaths(DIST);
      assert.ok(await tf.setBackend('wasmgrad'));
      assert.equal(wasmgrad.backendInfo().error, undefined);
      assertComputes();
    });
  }

  it('says that a truncated binary is damaged, not that it is elsewhere', async (t) => {
    const paths = folderOfBinaries(t, (bytes) => bytes.subarray(0, 5001));
    const {error} = await start(t, {paths});
    assert.match(error, /WebAssembly\.compile.*the file is damaged/);
    assert.doesNotMatch(error, /setWasmPaths/);
  });

  it('takes a compiled module, alone or in a map, and then reads no file', async (t) => {
    const {variant: best} = await start(t, {threads: 2});
    t.mock.method(WebAssembly, 'compile', () => assert.fail('a file was compiled'));
    for (const variant of ['simd', 'simd-threads', best]) {
      const file = `wasmgrad-${variant}.wasm`;
      const compiled = new WebAssembly.Module(fs.readFileSync(path.join(DIST, file)));
      for (const paths of [compiled, {[file]: compiled}]) {
        const info = await start(t, {threads: 2, paths});
        assert.equal(info.variant, variant, info.error);
        if (variant === 'simd') assert.match(info.fallbacks.threads, /no compiled module/);
        assertComputes();
      }
    }
  });

  it("looks beside a script that importScripts loaded from an extension's URL", () => {
    const error = inNewProcess(async (require) => {
      globalThis.tf = require('@tensorflow/tfjs-core');
      globalThis.fetch = async () => ({status: 404});
      const script = require('node:fs').readFileSync('dist/tf-backend-wasmgrad.min.js', 'utf8');
      require('node:vm').runInThisContext(script, {filename: 'chrome-extension://id/lib/a.js'});
      await globalThis.tf.setBackend('wasmgrad');
      return globalThis.tf.wasmgrad.backendInfo().error;
    });
    assert.match(error, /load chrome-extension:\/\/id\/lib\/wasmgrad-/);
  });

  it("names Next.js's setting if its server cannot find the binary", async () => {
    const {error} = await outcomeOfSource(`
      process.env.NEXT_RUNTIME = 'nodejs';
      const {default: tf} = await import('@tensorflow/tfjs-core');
      const {backendInfo, setWasmPaths} = await import('tfjs-backend-wasmgrad');
      setWasmPaths('absent');
      await tf.setBackend('wasmgrad');
      console.log('outcome', JSON.stringify(backendInfo()));`);
    assert.match(error, /serverExternalPackages/);
  });

  it('gives up on a server that never answers', async (t) => {
    t.mock.method(globalThis, 'fetch', () => new Promise(() => {}));
    t.mock.timers.enable({apis: ['setInterval']});
    const started = start(t, {paths: 'http://127.0.0.1/'});
    t.mock.timers.tick(120_000);
    assert.match((await started).error, /127\.0\.0\.1\/wasmgrad-.*no answer in 120 s/);
  });
});
