// The memory limit, the caches, the figures of tf.memory(), and a heap that stays flat.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {afterEach, before, describe, it} from 'node:test';

import {createPredictor, createTrainer} from '../../scripts/lib/networks.mjs';
import {peakBytes} from '../../scripts/lib/peak-bytes.mjs';
import {range} from '../support/arrays.mjs';
import {tf, wasmgrad} from '../support/backend.mjs';
import {withinBytes, withoutLeaks} from '../support/tensors.mjs';

const MiB = 2 ** 20;
/** More than the header and padding of one tensor. */
const OVERHEAD = 256;

const inUse = () => tf.memory().heapBytesInUse;
const inCaches = () => tf.memory().heapBytesInCaches;
const allowMore = (bytes) => wasmgrad.setMemoryLimit(inUse() + bytes);
const onlyValue = (x) => [...new Set(x.dataSync())];

/** A matrix of ones whose packed form is in the cache, and a product that uses it. */
function cachedWeights(rows, columns) {
  const [x, weights] = [tf.fill([32, rows], 1), tf.fill([rows, columns], 1)];
  const multiply = () => tf.tidy(() => onlyValue(tf.matMul(x, weights)));
  range(2).forEach(multiply);
  return {weights, multiply};
}

afterEach(() => wasmgrad.setMemoryLimit(Infinity));

// First, while the heap is small: later tests leave room that would hide growth.
describe('after a warm-up, the heap does not grow', () => {
  function assertFlat(warmUp, steps, step) {
    const [warm, last] = [warmUp, steps].map((count) => {
      range(count).forEach(step);
      return {...tf.memory(), heapBytesInUse: undefined, heapBytesInCaches: undefined};
    });
    assert.deepEqual(last, warm);
  }

  it('in inference on random sizes', () => assertFlat(200, 600, createPredictor(tf, 96)));

  it('in training', () => {
    const trainer = createTrainer(tf, 28);
    const batch = trainer.batch(16);
    assertFlat(20, 100, () => trainer.step(batch));
  });
});

it('a training step with ten times the batch needs at most 12 times the memory', () => {
  const others = inUse();
  const trainer = createTrainer(tf, 12);
  const [small, large] = [32, 320].map((size) =>
    tf.tidy(() => {
      const batch = trainer.batch(size);
      return peakBytes(wasmgrad.setMemoryLimit, () => trainer.step(batch)) - others;
    }),
  );
  assert.ok(large > small && large <= 12 * small, `${small} and ${large} bytes`);
});

describe('tf.memory()', () => {
  it('counts a tensor once, however many views it has', () => {
    withoutLeaks(() => {
      const before = inUse();
      tf.clone(tf.reshape(tf.ones([MiB]), [1024, 1024]));
      const extra = inUse() - before - 4 * MiB;
      assert.ok(extra >= 0 && extra < OVERHEAD, `${extra} bytes too many`);
      assert.ok(tf.memory().heapBytes >= inUse() + inCaches());
      assert.equal(tf.memory().heapBytes, wasmgrad.backendInfo().heapBytes);
    });
  });

  it('counts packed weights as caches, until the weights are disposed', () => {
    withoutLeaks(() => {
      const before = inCaches();
      const {weights} = cachedWeights(512, 512);
      assert.ok(inCaches() - before >= MiB && inCaches() - before < 2 * MiB);
      weights.dispose();
      assert.equal(inCaches(), before);
    });
  });
});

describe('setMemoryLimit', () => {
  it('gives an error with the bytes asked for and in use, and loses nothing', () => {
    withoutLeaks(() => {
      const x = tf.fill([MiB], 3);
      allowMore(MiB);
      for (const make of [() => tf.neg(x), () => tf.tensor(new Float32Array(MiB))]) {
        assert.throws(make, (error) => {
          const [, asked, used] = /asked for (\d+) bytes, with (\d+) bytes in use/.exec(error);
          assert.ok(asked >= 4 * MiB && asked < 4 * MiB + OVERHEAD, error);
          assert.equal(Number(used), inUse());
          return error.constructor === Error;
        });
      }
      assert.deepEqual(onlyValue(tf.max(x)), [3]);
      wasmgrad.setMemoryLimit(Infinity);
      assert.deepEqual(onlyValue(tf.neg(x)), [-3]);
    });
  });

  it('can be below what is in use, and then tensors can still be read and disposed', () => {
    withoutLeaks(() => {
      const x = tf.fill([9], 3);
      wasmgrad.setMemoryLimit(0);
      assert.throws(() => tf.neg(x), /Neg: out of memory/);
      assert.deepEqual(onlyValue(x), [3]);
    });
  });

  it('frees the outputs that were made before the one that did not fit', () => {
    withoutLeaks(() => {
      const x = tf.ones([8, MiB / 4]);
      allowMore(5 * MiB);
      assert.throws(() => tf.unstack(x), /Unpack: out of memory/);
    });
  });

  it('leaves a tensor on another backend if there is no room for it', async () => {
    createRequire(import.meta.url)('@tensorflow/tfjs-backend-cpu');
    await tf.setBackend('cpu');
    const x = tf.fill([MiB], 3);
    await tf.setBackend('wasmgrad');
    allowMore(MiB);
    assert.throws(() => tf.max(x), /Max: out of memory/);
    assert.deepEqual(onlyValue(x), [3]);
    wasmgrad.setMemoryLimit(Infinity);
    assert.deepEqual(onlyValue(tf.max(x)), [3]);
  });

  it('leaves a training step that failed able to run again', async () => {
    const trainer = createTrainer(tf, 28);
    const batch = trainer.batch(32);
    trainer.step(batch);
    for (const room of [0.5, 2, 4]) {
      const before = tf.memory().numTensors;
      allowMore(room * MiB);
      assert.throws(() => trainer.step(batch), /out of memory/);
      await null; // What the abandoned tape had saved is freed in a microtask.
      assert.equal(tf.memory().numTensors, before);
    }
    wasmgrad.setMemoryLimit(Infinity);
    trainer.step(batch);
  });

  it('refuses what is not a number of bytes', () => {
    for (const bad of [-1, NaN, '1', undefined]) {
      assert.throws(() => wasmgrad.setMemoryLimit(bad), /number of bytes/);
    }
  });
});

describe('the caches', () => {
  // The programs of earlier steps go only when the packed weights have not made enough room.
  before(() => assert.throws(() => withinBytes(0, () => tf.ones([MiB])), /out of memory/));

  it('are dropped before an allocation fails', () => {
    withoutLeaks(() => {
      const {multiply} = cachedWeights(1024, 1024);
      allowMore(inCaches() + MiB);
      assert.ok(inCaches() >= 4 * MiB);
      tf.ones([MiB]).dispose();
      assert.equal(inCaches(), 0);
      assert.deepEqual(multiply(), [1024]);
    });
  });

  it('are dropped when the limit falls below them', () => {
    withoutLeaks(() => {
      cachedWeights(512, 512);
      allowMore(1024);
      assert.equal(inCaches(), 0);
    });
  });

  it('hold at most 256 MiB', () => {
    withoutLeaks(() => {
      const all = range(9).map(() => cachedWeights(2048, 4096));
      assert.ok(inCaches() > 200 * MiB && inCaches() <= 256 * MiB, `${inCaches()} bytes`);
      assert.deepEqual(all[0].multiply(), [2048]);
    });
  });

  it('are not needed by a product that fits without them', () => {
    withoutLeaks(() => {
      const [x, weights] = [tf.ones([32, 1024]), tf.ones([1024, 1024])];
      allowMore(MiB);
      range(3).forEach(() =>
        tf.tidy(() => assert.deepEqual(onlyValue(tf.matMul(x, weights)), [1024])),
      );
    });
  });

  it('serve a product of few rows only if its weights are small, and never a single row', () => {
    const isCached = (rows, size, transposed) =>
      tf.tidy(() => {
        const [x, weights, before] = [tf.ones([rows, size]), tf.ones([size, size]), inCaches()];
        const multiply = () => onlyValue(tf.matMul(x, weights, false, transposed));
        assert.deepEqual([multiply(), multiply()], [[size], [size]]);
        return inCaches() > before;
      });
    assert.deepEqual(
      [isCached(4, 512), isCached(4, 1024), isCached(1, 512), isCached(4, 512, true)],
      [true, false, false, false],
    );
  });

  it("keep XNNPACK's form of a filter, for the layers that it runs", () => {
    const cachedFor = (outputs) =>
      tf.tidy(() => {
        const [x, filter, before] = [
          tf.ones([1, 40, 40, 32]),
          tf.ones([2, 2, 32, outputs]),
          inCaches(),
        ];
        range(2).forEach(() =>
          assert.deepEqual(onlyValue(tf.conv2d(x, filter, 1, 'valid')), [128]),
        );
        return inCaches() > before;
      });
    assert.deepEqual([4, 5, 7, 8].map(cachedFor), [false, true, true, false]);
  });

  it('stay empty in a training step, and serve both passes of a recurrent one', () => {
    const cachedAfter = (steps) =>
      tf.tidy(() => {
        const before = inCaches();
        const [x, weights] = [tf.ones([32, 256]), tf.ones([256, 256])];
        tf.grads((h, w) => range(steps).reduce((h) => tf.matMul(h, w), h))([x, weights]);
        return Math.round((inCaches() - before) / (4 * weights.size));
      });
    assert.deepEqual([1, 40].map(cachedAfter), [0, 2]);
  });
});
