// What the op table cannot say about data movement: which buffers are shared, and which kernels run.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {build, range} from '../support/arrays.mjs';
import {tf} from '../support/backend.mjs';
import {withoutLeaks} from '../support/tensors.mjs';

async function kernelsOf(action) {
  const {kernels} = await tf.profile(() => void tf.tidy(() => void action()));
  return kernels.map(({name}) => name);
}

const count = (names, name) => names.filter((other) => other === name).length;

describe('a result that equals its input', () => {
  const none = (axes) => range(axes).map(() => [0, 0]);
  const moves = {
    'the identity permutation': (x) => tf.transpose(x, [0, 1, 2]),
    'moving an axis of length 1': (x) => tf.transpose(x, [1, 0, 2]),
    'reversing an axis of length 1': (x) => tf.reverse(x, 1),
    'a full slice': (x) => tf.slice(x, [0, 0, 0]),
    'a full strided slice with a new axis': (x) => tf.stridedSlice(x, [0], [0], [1], 0, 0, 0, 1),
    'a concat with an empty tensor': (x) => tf.concat([tf.zeros([0, 1, 3]), x]),
    'a stack of one': (x) => tf.stack([x], 1),
    'a split into one': (x) => tf.split(x, 1)[0],
    'unstacking an axis of length 1': (x) => tf.unstack(x, 1)[0],
    'a single tile': (x) => tf.tile(x, [1, 1, 1]),
    'no padding': (x) => tf.mirrorPad(tf.pad(x, none(3)), none(3), 'reflect'),
    'blocks of one': (x) => tf.batchToSpaceND(tf.spaceToBatchND(x, [1], none(1)), [1], none(1)),
  };
  for (const [name, move] of Object.entries(moves)) {
    it(`shares the buffer, and outlives the input: ${name}`, () => {
      withoutLeaks(() => {
        const x = tf.tensor(range(600), [200, 1, 3]);
        const before = tf.memory().heapBytesInUse;
        const y = tf.tidy(() => move(x));
        assert.equal(tf.memory().heapBytesInUse, before);
        x.dispose();
        assert.deepEqual(Array.from(y.dataSync()), range(600));
      });
    });
  }
});

describe('gradients of data movement', () => {
  it('slice only the wanted inputs of a concat', async () => {
    const join = (x) => tf.concat([tf.ones([2]), x, tf.ones([3])]);
    assert.equal(count(await kernelsOf(() => tf.grad(join)(tf.ones([4]))), 'Slice'), 1);
  });

  it('sum all the repetitions of a tile at once', async () => {
    const repeat = (x) => tf.tile(x, [2, 3, 2, 1, 2, 2]);
    const names = await kernelsOf(() => tf.grad(repeat)(tf.ones([2, 1, 2, 3, 2, 2])));
    assert.equal(count(names, 'Sum'), 1);
  });

  it('sum a tile whose unfolded rank is above the limit', () => {
    withoutLeaks(() => {
      const twos = range(9).fill(2);
      const x = tf.tensor(range(2 ** 9), twos);
      // Each of an element's 512 copies passes its value back.
      const dx = tf.grad((v) => tf.tile(v, twos))(x, tf.tile(x, twos));
      assert.deepEqual(Array.from(dx.dataSync()), build([2 ** 9], (i) => 512 * i).data);
    });
  });

  it('give zeros to the parts that nothing uses', () => {
    withoutLeaks(() => {
      const gradientOf = (part) =>
        tf
          .grad(part)(tf.ones([3, 1]))
          .arraySync();
      assert.deepEqual(
        gradientOf((x) => tf.split(x, [1, -1])[1]),
        [[0], [1], [1]],
      );
      assert.deepEqual(
        gradientOf((x) => tf.unstack(x)[1]),
        [[0], [1], [0]],
      );
    });
  });

  it('add up over the places of one tensor in a stack', () => {
    withoutLeaks(() => {
      const dx = tf.grad((x) => tf.stack([x, x, x], 1))(tf.ones([1]), tf.tensor([[1, 2, 4]]));
      assert.deepEqual(dx.arraySync(), [7]);
    });
  });
});
