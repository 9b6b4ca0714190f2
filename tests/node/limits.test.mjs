// The limits in docs/limits.md: a call at each works, and one past it is refused before any work.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {tf} from '../support/backend.mjs';
import {withoutLeaks} from '../support/tensors.mjs';

const MAX_ELEMENTS = 2 ** 31 - 1;
const MAX_TENSORS = 2 ** 20;

const onesShape = (rank) => range(rank).fill(1);

/** The heap never shrinks, so its size shows whether a call set out on its work. */
function assertRefused(call, message) {
  const {heapBytes} = tf.memory();
  withoutLeaks(() =>
    assert.throws(call, (error) => error.constructor === Error && message.test(error.message)),
  );
  assert.ok(tf.memory().heapBytes <= heapBytes + 2 ** 20, 'the heap has grown');
}

describe('the rank', () => {
  it('may be 16', () => {
    withoutLeaks(() => {
      const x = tf.reshape(tf.range(0, 2 ** 16), range(16).fill(2));
      // Reversing the axes reverses the bits of each position.
      assert.deepEqual([...tf.transpose(x).dataSync().slice(0, 3)], [0, 2 ** 15, 2 ** 14]);
    });
  });

  const past = {
    tensor: () => tf.tensor([1], onesShape(17)),
    fill: () => tf.fill(onesShape(17), 1),
    reshape: () => tf.reshape(1, onesShape(17)),
    expandDims: () => tf.expandDims(tf.ones(onesShape(16))),
    stack: () => tf.stack([tf.ones(onesShape(16)), tf.ones(onesShape(16))]),
    gather: () => tf.gather(tf.ones(onesShape(9)), tf.zeros(onesShape(9), 'int32')),
  };
  for (const [name, call] of Object.entries(past)) {
    it(`of 17 is refused by ${name}`, () => assertRefused(call, /rank.* limit of 16/));
  }
});

describe('the element count', () => {
  it('ignores zeros in a shape, and may be 2^31 - 1', () => {
    withoutLeaks(() => {
      assert.deepEqual(tf.transpose(tf.fill([MAX_ELEMENTS, 0], 1)).shape, [0, MAX_ELEMENTS]);
    });
  });

  const [column, row] = [() => tf.ones([2 ** 16, 1]), () => tf.ones([1, 2 ** 15])];
  const past = {
    fill: () => tf.fill([2 ** 16, 2 ** 15], 1, 'bool'),
    'an empty tensor': () => tf.tensor([], [2 ** 16, 0, 2 ** 15]),
    reshape: () => tf.reshape(tf.ones([0]), [2 ** 16, 0, 2 ** 15]),
    add: () => tf.add(column(), row()),
    matMul: () => tf.matMul(column(), row()),
    tile: () => tf.tile([1, 2, 3, 4], [2 ** 30]),
    pad: () => tf.pad([1], [[MAX_ELEMENTS, MAX_ELEMENTS]]),
    oneHot: () => tf.oneHot(tf.tensor1d([0, 1, 2, 3], 'int32'), 2 ** 30),
    resizeBilinear: () => tf.image.resizeBilinear(tf.ones([1, 1, 1]), [2 ** 16, 2 ** 16]),
  };
  for (const [name, call] of Object.entries(past)) {
    it(`above it is refused by ${name}`, () => assertRefused(call, /limit of 2147483647 elements/));
  }

  it('within it, but above 4 GiB, is out of memory', () => {
    assertRefused(() => tf.fill([2 ** 30], 1), /out of memory: asked for 42949\d{5} bytes/);
  });

  it('of strings is at most 2^25', () => {
    const message = /limit of 33554432 strings/;
    assertRefused(() => tf.fill([2 ** 25 + 1], 'a'), message);
    assertRefused(() => tf.tile(tf.tensor(['a', 'b']), [2 ** 28]), message);
  });
});

describe('the tensors of one call', () => {
  it('may be 2^20 outputs', () => {
    const [x, backend] = [tf.range(0, MAX_TENSORS), tf.backend()];
    const parts = tf.getKernel('Unpack', 'wasmgrad').kernelFunc({inputs: {value: x}, backend});
    assert.deepEqual([...backend.readSync(parts.at(-1).dataId)], [MAX_TENSORS - 1]);
    for (const {dataId} of parts) backend.disposeData(dataId);
  });

  it('may not be more outputs', () => {
    const x = tf.fill([MAX_TENSORS + 1], 1, 'bool');
    assertRefused(() => tf.unstack(x), /limit of 1048576/);
    assertRefused(() => tf.split(x, x.size), /limit of 1048576/);
  });

  it('may be 2^20 inputs, and no more', () => {
    const inputs = new Array(MAX_TENSORS).fill(tf.scalar(2));
    withoutLeaks(() => {
      assert.equal(tf.sum(tf.engine().runKernel('Pack', inputs)).arraySync(), 2 * MAX_TENSORS);
    });
    assertRefused(() => tf.engine().runKernel('Pack', [...inputs, inputs[0]]), /limit of 1048576/);
  });
});

it('a disposed tensor gives a clear error', () => {
  const x = tf.ones([2]);
  x.dispose();
  // The new tensor may well take its place in the heap.
  const other = tf.fill([2], 5);
  for (const [kernel, inputs] of [
    ['Neg', {x}],
    ['Identity', {x}],
    ['Concat', [other, x]],
  ]) {
    assertRefused(() => tf.engine().runKernel(kernel, inputs), /a tensor is disposed/);
  }
});
