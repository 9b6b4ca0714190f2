// The whole 4 GiB, and what happens at its end.
import assert from 'node:assert/strict';
import {it} from 'node:test';

import {tf} from '../support/backend.mjs';
import {withoutLeaks} from '../support/tensors.mjs';

/** Makes tensors of this size, each filled with its number, until one does not fit. */
function fillHeap(elements) {
  const tensors = [];
  assert.throws(
    () => {
      for (;;) tensors.push(tf.fill([elements], tensors.length));
    },
    {name: 'Error', message: /^Fill: out of memory: asked for \d+ bytes, with \d+ bytes in use/},
  );
  return tensors;
}

it('holds 15 tensors of 256 MiB, fails cleanly down to its last bytes, and goes on', () => {
  withoutLeaks(() => {
    const [x, filter] = [tf.ones([1, 32, 32, 8]), tf.ones([3, 3, 8, 8])];
    const convolve = () => tf.tidy(() => tf.max(tf.conv2d(x, filter, 2, 'valid')).arraySync());
    const large = fillHeap(2 ** 26);
    assert.equal(large.length, 15);

    // Then there is no room even for an exception.
    const small = [2 ** 22, 2 ** 17, 2 ** 12, 2 ** 7, 1].flatMap(fillHeap);
    assert.ok(tf.memory().heapBytesInUse > 2 ** 32 - 2 ** 21);
    for (let i = 0; i < 100; i++) assert.throws(convolve, /out of memory/);
    assert.throws(() => tf.tensor([1]), /out of memory/);
    assert.throws(() => tf.concat(new Array(2000).fill(x)), /out of memory/);
    assert.throws(() => tf.engine().runKernel('Transpose', {x}, {perm: [0]}), /Transpose: /);

    tf.dispose(small);
    large.forEach((tensor, i) => {
      assert.deepEqual([tf.min(tensor).arraySync(), tf.max(tensor).arraySync()], [i, i]);
    });
    assert.ok(large[14].dataSync().every((value) => value === 14));

    tf.dispose(large.slice(0, 14));
    assert.equal(convolve(), 3 * 3 * 8);
    assert.equal(tf.min(tf.mul(large[14], 2)).arraySync(), 28);
  });
});
