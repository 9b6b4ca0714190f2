// The thread pool: its results, and the life of its workers.
import assert from 'node:assert/strict';
import {createHash} from 'node:crypto';
import {once} from 'node:events';
import {describe, it} from 'node:test';
import {setTimeout as sleep} from 'node:timers/promises';
import v8 from 'node:v8';
import vm from 'node:vm';
import workerThreads from 'node:worker_threads';

import {outcomeOfSource} from '../support/child.mjs';
import {largeOps} from '../support/large-ops.mjs';
import {DEFAULT_THREADS} from '../support/outcome.mjs';
import {inNewProcess} from '../support/process.mjs';
import {assertComputes, start, stop, tf, wasmgrad} from '../support/restart.mjs';

v8.setFlagsFromString('--expose-gc');
const collectGarbage = vm.runInNewContext('gc');

/** Sums of these depend on the order of their terms. */
function noise(shape, seed) {
  const values = new Float32Array(tf.util.sizeFromShape(shape));
  for (let i = 0; i < values.length; i++) values[i] = Math.sin((i + seed) ** 1.5);
  return tf.tensor(values, shape);
}

/** A hash of the op's value and of each of its gradients. */
function bitsOf([shapes, op]) {
  return tf.tidy(() => {
    const inputs = shapes.map(noise);
    const value = op(...inputs);
    const gradients = tf.grads(op)(inputs, noise(value.shape, 9));
    return [value, ...gradients].map((t) => createHash('sha1').update(t.dataSync()).digest('hex'));
  });
}

/** The workers that have started and not yet exited. */
function watchWorkers(t) {
  const live = new Set();
  const {Worker} = workerThreads;
  // A mock would record its calls, and so keep the workers from being collected.
  workerThreads.Worker = class extends Worker {
    constructor(...args) {
      super(...args);
      live.add(this.once('exit', () => live.delete(this)));
    }
  };
  t.after(() => (workerThreads.Worker = Worker));
  const allExited = async () => {
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), 60_000);
    await Promise.all([...live].map((worker) => once(worker, 'exit', deadline)));
    clearTimeout(timer);
  };
  return {live, allExited};
}

describe('results on threads', () => {
  it('are the same bits for every thread count', async (t) => {
    const ops = Object.entries(largeOps(tf, wasmgrad));
    const results = [];
    for (const threads of [1, 2, 3, 7]) {
      assert.equal((await start(t, {threads})).threads, threads);
      results.push(Object.fromEntries(ops.map(([name, op]) => [name, bitsOf(op)])));
      assert.deepEqual(results.at(-1), results[0], `on ${threads} threads`);
    }
  });

  // Each engine runs this code first, and Node 20's has a fault in its wait instruction.
  it("are right in the baseline compiler's code, after the workers have slept", async () => {
    const source = `
      import tf from '@tensorflow/tfjs-core';
      import {setThreadsCount} from 'tfjs-backend-wasmgrad';
      setThreadsCount(4);
      await tf.setBackend('wasmgrad');
      const wrongRounds = [];
      for (let round = 1; round <= 60; round++) {
        await new Promise((resolve) => setTimeout(resolve, 10));
        const roots = tf.tidy(() => tf.sqrt(tf.fill([1e6], round * round)));
        if (roots.dataSync().some((value) => value !== round)) wrongRounds.push(round);
        roots.dispose();
      }
      console.log('outcome', JSON.stringify({wrongRounds}));`;
    assert.deepEqual(await outcomeOfSource(source, ['--liftoff-only']), {wrongRounds: []});
  });

  it('are right while the heap grows under the workers', async (t) => {
    await start(t, {threads: 4});
    tf.tidy(() => {
      for (let round = 1; round <= 24; round++) {
        const x = tf.fill([1000, 100 * round], round);
        const values = tf.add(tf.concat([x, x]), 1).dataSync();
        assert.ok(values.every((value) => value === round + 1));
      }
    });
    assert.ok(wasmgrad.backendInfo().heapBytes > 500e6);
  });
});

it('jobs are shared only while the calling thread loses little time by it', async (t) => {
  await start(t, {threads: 2});
  const {exports} = tf.backend().module;
  let [now, step] = [0, 0];
  t.mock.method(performance, 'now', () => (now += step));
  const x = tf.ones([1e6]);
  /** Runs 30 kernels, each after the worker has gone to sleep. */
  const countSharedJobs = async () => {
    const before = exports.shared_jobs();
    for (let round = 0; round < 30; round++) {
      await sleep(10);
      tf.tidy(() => void tf.sqrt(x).dataSync());
    }
    return exports.shared_jobs() - before;
  };
  assert.equal(await countSharedJobs(), 30);

  // Waking the worker now seems to take 10 ms, as if it had taken over the caller's core. Most jobs
  // then run alone, and a few try the worker again.
  step = 10;
  await countSharedJobs();
  const shared = (await countSharedJobs()) + (await countSharedJobs());
  assert.ok(shared >= 1 && shared <= 20, `${shared} of 60 jobs were shared`);
});

describe('workers', () => {
  it('are on by default, keep no process alive, and come with no process-wide handler', async () => {
    const outcome = await outcomeOfSource(`
      import tf from '@tensorflow/tfjs-core';
      const emitters = [process, process.stdout, process.stderr];
      const state = () => [
        ...emitters.map((e) => e.eventNames().map((name) => [String(name), e.listenerCount(name)])),
        Object.getOwnPropertyNames(globalThis),
      ];
      const before = state();
      const {getThreadsCount} = await import('tfjs-backend-wasmgrad');
      await tf.setBackend('wasmgrad');
      tf.add(tf.ones([1e6]), 1);
      console.log('outcome', JSON.stringify({before, after: state(), threads: getThreadsCount()}));`);
    assert.equal(outcome.threads, DEFAULT_THREADS);
    assert.deepEqual(outcome.after, outcome.before);
  });

  it("are by default as many as a container's CPU quota allows, on Node 20", () => {
    const countUnder = (quota) =>
      inNewProcess(
        async (require, text) => {
          const fs = require('node:fs');
          const {readFileSync} = fs;
          fs.readFileSync = (file, ...rest) =>
            String(file).endsWith('/cpu.max') ? text : readFileSync(file, ...rest);
          require('node:os').availableParallelism = () => 8;
          Object.defineProperty(process.versions, 'node', {value: '20.19.0'});
          const {getThreadsCount} = require('tfjs-backend-wasmgrad');
          await require('@tensorflow/tfjs-core').setBackend('wasmgrad');
          return getThreadsCount();
        },
        {args: [quota]},
      );
    assert.deepEqual(['150000 100000\n', 'max 100000\n'].map(countUnder), [2, 4]);
  });

  it('use no CPU when idle, and wake for the next job', async (t) => {
    await start(t, {threads: 4});
    assertComputes();
    // The engine's compiler may be busy for a while, but a spinning worker would be so for ever.
    let busyMs = Infinity;
    for (let window = 0; window < 60 && busyMs > 5; window++) {
      const before = process.cpuUsage();
      await sleep(500);
      const {user, system} = process.cpuUsage(before);
      busyMs = (user + system) / 1000;
    }
    assert.ok(busyMs <= 5, `${busyMs} ms of CPU in 500 ms`);
    assertComputes();
  });

  it('start once for overlapping calls of setBackend', async (t) => {
    const {live} = watchWorkers(t);
    await Promise.all([start(t, {threads: 3}), tf.setBackend('wasmgrad'), tf.ready()]);
    await sleep(10);
    assert.equal(live.size, 2);
    assert.equal(wasmgrad.getThreadsCount(), 3);
  });

  it('end if the backend is removed while it starts', async (t) => {
    const {live, allExited} = watchWorkers(t);
    const started = start(t, {threads: 3});
    assert.equal(live.size, 2);
    stop();
    await started;
    await allExited();
    assert.equal(wasmgrad.backendInfo().threads, 0);
  });

  it('end if the binary does not load', async (t) => {
    const {live, allExited} = watchWorkers(t);
    assert.match((await start(t, {threads: 3, paths: 'absent'})).error, /ENOENT/);
    await allExited();
    assert.equal(live.size, 0);
  });

  it('and memory do not pile up over 200 rounds of starting and removing the backend', async (t) => {
    const {live, allExited} = watchWorkers(t);
    const residentAfter = async (rounds) => {
      for (let round = 0; round < rounds; round++) {
        const {threads, fallbacks} = await start(undefined, {threads: 2});
        assert.deepEqual([threads, live.size, fallbacks.memory], [2, 1, undefined]);
        assertComputes();
        stop();
        await allExited();
        if (round % 10 === 9) collectGarbage();
      }
      await sleep(100);
      collectGarbage();
      return process.memoryUsage.rss();
    };
    const warm = await residentAfter(20);
    // Each round touches 8 MB of heap, and each worker takes as much again.
    const growth = (await residentAfter(200)) - warm;
    assert.ok(growth < 64e6, `the process grew by ${growth} bytes`);
  });
});
