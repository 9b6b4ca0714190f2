// A compiled update of a cache writes in place, and is taken back if the step fails.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {describe, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {wasmgrad} from '../support/backend.mjs';
import {pure, WARM_UP} from '../support/replay.mjs';
import {withinBytes} from '../support/tensors.mjs';

const tf = createRequire(import.meta.url)('@tensorflow/tfjs');
const SHAPE = [2, 1024, 128];
const ROOM = 2 ** 17;
const at = (start) => tf.scalar(start, 'int32');
const row = (value) => tf.fill([2, 1, 128], value);
const written = (x, update, start) =>
  tf.engine().runKernel('DynamicUpdate', {x, update, start}, {axis: 1});
/** The mean of each of the first rows. */
const head = (cache) => tf.tidy(() => cache.slice([0, 0], [2, 8]).mean([0, 2]).arraySync());

describe('a replay', () => {
  /** It writes two rows, which may be the same one, and then reads one. */
  function warmCache() {
    const cache = tf.variable(tf.zeros(SHAPE));
    const step = pure((x, first, second, read) => {
      cache.assign(written(written(cache, x, first), x.neg(), second));
      return cache.gather(read, 1).mean();
    });
    range(WARM_UP).forEach(() => step(row(0), at(0), at(0), at(0)));
    return {cache, step: (value, ...starts) => step(row(value), ...starts.map(at)).arraySync()};
  }

  it('needs no room for a second cache', () => {
    const {cache, step} = warmCache();
    withinBytes(ROOM, () => assert.deepEqual([step(3, 1, 2, 1), step(4, 5, 5, 5)], [3, -4]));
    assert.deepEqual(head(cache), [0, 3, -3, 0, 0, -4, 0, 0]);
  });

  it('leaves a clone of the cache alone', () => {
    const {cache, step} = warmCache();
    const clone = cache.clone();
    step(3, 1, 2, 1);
    assert.deepEqual([head(clone)[1], head(cache)[1]], [0, 3]);
  });

  it('takes its writes back if a later kernel fails', () => {
    const {cache, step} = warmCache();
    step(3, 1, 2, 1);
    withinBytes(ROOM, () => {
      assert.throws(() => step(7, 1, 1, 1024), /1024 is not in/);
      assert.throws(() => step(7, 2, 2000, 0), /start 2000/);
    });
    assert.deepEqual(head(cache), [0, 3, -3, 0, 0, 0, 0, 0]);
  });

  it('still reads the old cache where the step asks for it', () => {
    const cache = tf.variable(tf.zeros(SHAPE));
    const step = pure((x, start) => {
      const next = written(cache, x, start);
      const change = next.sub(cache).sum();
      cache.assign(next);
      return change;
    });
    const changes = range(WARM_UP + 2).map((i) => step(row(1), at(i)).arraySync());
    assert.deepEqual(new Set(changes), new Set([256]));
  });

  it('does not multiply by a packed copy of the old contents', () => {
    const weights = tf.variable(tf.zeros([128, 128]));
    const step = pure((x, start) => {
      weights.assign(written(weights, x, start));
      return tf
        .ones([16, 128])
        .matMul(weights)
        .sum()
        .div(16 * 128);
    });
    const read = () => tf.tidy(() => tf.ones([16, 128]).matMul(weights).arraySync());
    const sums = range(8).map((i) => (read(), read(), step(tf.ones([128, 1]), at(i)).arraySync()));
    assert.deepEqual(sums, [1, 2, 3, 4, 5, 6, 7, 8]);
  });
});

it('a deferred step writes in place too', () => {
  const cache = tf.variable(tf.zeros(SHAPE));
  const step = wasmgrad.jit((x, start) => cache.assign(written(cache, x, start)));
  const buffer = () => tf.backend().storage(cache.dataId).buffer;
  range(WARM_UP).forEach((i) => step(row(i), at(i)));
  const before = buffer();
  step(row(9), at(7));
  assert.equal(buffer(), before);
  assert.throws(() => step(row(5), at(-1)), /start -1/);
  assert.deepEqual(head(cache), [0, 1, 2, 0, 0, 0, 0, 9]);
});
