// How a kernel call finds its kernel.
import assert from 'node:assert/strict';
import {it} from 'node:test';

import {tf} from '../support/backend.mjs';

it('a kernel that has run before is looked up once', (t) => {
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
  assert.throws(run, /Cannot find registered kernel 'Passing'/);
});
