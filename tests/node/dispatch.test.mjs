// How a kernel call finds its kernel.
import assert from 'node:assert/strict';
import {it} from 'node:test';

import {tf} from '../support/backend.mjs';

// The engine's own way is taken while it checks for leaks.
tf.env().set('IS_TEST', false);

it('a kernel is looked up once', (t) => {
  const x = tf.neg(tf.scalar(1));
  const {mock} = t.mock.method(globalThis._tfGlobals.get('kernelRegistry'), 'get');
  tf.neg(x);
  assert.equal(mock.callCount(), 1);
});

it('a kernel that is missing, or was removed, is named in the error', () => {
  const run = () => tf.engine().runKernel('Passing', {}, {});
  assert.throws(run, /'Passing' not registered/);
  tf.registerKernel({kernelName: 'Passing', backendName: 'wasmgrad', kernelFunc: () => []});
  run();
  tf.unregisterKernel('Passing', 'wasmgrad');
  assert.throws(run, /'Passing' not registered/);
});

it('gradients work, and free their tensors, after a kernel has thrown', () => {
  const x = tf.tensor([1, 2, 3]);
  const before = tf.memory().numTensors;
  assert.throws(() => tf.engine().runKernel('Sum', {x}, {axis: 3}), /^Error: Sum: /);
  const slope = tf.tidy(() =>
    tf
      .grad((v) => tf.sum(tf.mul(v, v)))(x)
      .arraySync(),
  );
  assert.deepEqual(slope, [2, 4, 6]);
  assert.equal(tf.memory().numTensors, before);
});
