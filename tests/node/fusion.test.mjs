// Deferred elementwise kernels: src/core/deferred.h.
import assert from 'node:assert/strict';
import {after, before, describe, it} from 'node:test';

import {range, zip} from '../support/arrays.mjs';
import {tf, wasmgrad} from '../support/backend.mjs';
import {Random} from '../support/random.mjs';
import {assertClose, toArray, toTensor, withoutLeaks} from '../support/tensors.mjs';

const THRESHOLD = 1000;
const fuseFrom = (elements) => tf.backend().module.exports.fuse_from(elements);

// Each keeps its values small, however long the chain.
const OPS = [
  [(a, b) => tf.mul(tf.add(a, b), 0.5), (a, b) => (a + b) / 2],
  [(a, b) => tf.tanh(tf.mul(a, b)), (a, b) => Math.tanh(a * b)],
  [(a, b) => tf.maximum(a, tf.neg(b)), (a, b) => Math.max(a, -b)],
  [(a, b) => tf.where(tf.greater(a, b), b, a), Math.min],
  [(a) => tf.clipByValue(a, -1, 0.5), (a) => Math.min(Math.max(a, -1), 0.5)],
  [(a) => tf.reverse(tf.reverse(a)), (a) => a],
];

/** A random graph, of which a few results are kept. Operands are whole, rows, columns or scalars. */
function randomProgram(random) {
  const shape = [random.int(30, 70), random.pick([35, 48, 101])];
  const inputs = [shape, shape, [shape[1]], [shape[0], 1], []].map((s) => random.floats(s));
  const length = random.pick([3, 12, 60]);
  const steps = range(length).map((i) => {
    const recent = () => (i === 0 ? 0 : inputs.length + random.int(Math.max(0, i - 9), i - 1));
    const other = random.chance() ? recent() : random.int(0, random.pick([2, 2, 4]));
    return {op: random.pick(OPS.slice(0, random.pick([5, 5, 6]))), operands: [recent(), other]};
  });
  const kept = (_, i) => i === inputs.length + length - 1 || i % 7 === 6;
  const evaluate = (values, apply) => {
    for (const {op, operands} of steps)
      values.push(
        apply(
          op,
          operands.map((i) => values[i]),
        ),
      );
    return values.filter(kept);
  };
  return {
    expected: evaluate([...inputs], ([, f], operands) => zip(operands, f)),
    run: () => tf.tidy(() => evaluate(inputs.map(toTensor), ([op], xs) => op(...xs))).map(toArray),
  };
}

describe('fusion', () => {
  before(() => fuseFrom(THRESHOLD));
  after(() => fuseFrom(tf.env().getNumber('WASMGRAD_FUSION_THRESHOLD')));

  it('gives the right values, with the bits of unfused kernels', () => {
    for (const seed of range(12)) {
      const {expected, run} = randomProgram(new Random(`fusion ${seed}`));
      withoutLeaks(() => {
        fuseFrom(Infinity);
        const unfused = run();
        fuseFrom(THRESHOLD);
        const fused = run();
        assert.deepEqual(fused, unfused);
        fused.forEach((actual, i) => assertClose(actual, expected[i], 1e-5, `seed ${seed}`));
      });
    }
  });

  it('reads the value that a variable had at the call', () => {
    withoutLeaks(() => {
      const v = tf.variable(tf.fill([5000], 3));
      const doubled = tf.add(v, v);
      v.assign(tf.square(doubled));
      assert.deepEqual([doubled.dataSync()[4999], v.dataSync()[4999]], [6, 36]);
      v.dispose();
    });
  });

  it('keeps little memory alive, however long nothing is read', () => {
    const size = 2 ** 18;
    const {heapBytes} = tf.memory();
    let x = tf.zeros([size]);
    for (let i = 0; i < 2000; i++) {
      const old = x;
      x = tf.add(x, 1);
      old.dispose();
    }
    assert.ok(tf.memory().heapBytes <= 1.5 * heapBytes + 8 * 4 * size);
    assert.equal(x.dataSync()[size - 1], 2000);
    x.dispose();
  });

  it('runs out of memory at the call, and only when unfused kernels would', (t) => {
    t.after(() => wasmgrad.setMemoryLimit(Infinity));
    const size = 2 ** 16;
    withoutLeaks(() => {
      wasmgrad.setMemoryLimit(tf.memory().heapBytesInUse + 2.5 * 4 * size);
      let x = tf.ones([size]);
      for (let i = 0; i < 10; i++) {
        const old = x;
        x = tf.add(x, x);
        old.dispose();
      }
      const y = tf.neg(x);
      assert.throws(() => tf.neg(y), /Neg: out of memory/);
      assert.deepEqual([x.dataSync()[size - 1], y.dataSync()[0]], [1024, -1024]);
    });
  });

  it('leaves no work for after tf.time, and charges it none from before', async (t) => {
    const {module} = tf.backend();
    const events = [];
    const {exports} = module;
    t.after(() => (module.exports = exports));
    module.exports = {
      ...exports,
      finish_deferred: () => (events.push('finish'), exports.finish_deferred()),
    };
    t.mock.method(tf.env().platform, 'now', () => events.push('clock'));
    await tf.backend().time(() => events.push('work'));
    assert.deepEqual(events, ['finish', 'clock', 'work', 'finish', 'clock']);
  });
});
