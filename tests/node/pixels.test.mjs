// tf.browser's functions, on a stand-in for a canvas.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {tf} from '../support/backend.mjs';
import {createCanvas} from '../support/canvas.mjs';
import {withoutLeaks} from '../support/tensors.mjs';

function drawn(image, options) {
  const canvas = createCanvas();
  tf.browser.draw(image, canvas, options);
  assert.deepEqual([canvas.height, canvas.width], image.shape.slice(0, 2));
  return Array.from(canvas.image.data);
}

describe('tf.browser', () => {
  it('draws grey, RGB and RGBA images', () => {
    withoutLeaks(() => {
      assert.deepEqual(drawn(tf.tensor([[0.2, 1]])), [51, 51, 51, 255, 255, 255, 255, 255]);
      assert.deepEqual(drawn(tf.tensor([1, 2, 3], [1, 1, 3], 'int32')), [1, 2, 3, 255]);
      assert.deepEqual(drawn(tf.tensor([0, 0.5, 1, 0.2], [1, 1, 4])), [0, 128, 255, 51]);
    });
  });

  it('draws with the given alpha, even zero', () => {
    for (const alpha of [0, 0.2]) {
      assert.deepEqual(drawn(tf.zeros([1, 1]), {imageOptions: {alpha}}), [0, 0, 0, 255 * alpha]);
    }
  });

  it('keeps the image when it is drawn inside a scope', () => {
    const image = tf.tensor([[1]]);
    withoutLeaks(() => drawn(image));
    assert.deepEqual(image.arraySync(), [[1]]);
  });

  it('refuses a bad drawing, and leaves the canvas alone', () => {
    const canvas = createCanvas();
    const draw = (image, options) => () =>
      tf.engine().runKernel('Draw', {image}, {canvas, options});
    assert.throws(draw(tf.tensor([[1.5]])), /range \[0 - 1\]/);
    assert.throws(draw(tf.tensor([-1], [1, 1], 'int32')), /range \[0 - 255\]/);
    assert.throws(draw(tf.zeros([1, 1, 2])), /channels/);
    assert.throws(draw(tf.zeros([1, 1], 'bool')), /float32 or int32/);
    assert.throws(draw(tf.zeros([1, 1]), {contextOptions: {contextType: 'webgl'}}), /webgl/);
    assert.deepEqual([canvas.width, canvas.image], [7, undefined]);
  });

  it('reads back what it drew, and converts it to pixels', async () => {
    const canvas = createCanvas();
    tf.browser.draw(tf.tensor([1, 2, 3, 4, 5, 6], [2, 1, 3], 'int32'), canvas);
    const image = tf.browser.fromPixels(canvas);
    assert.deepEqual(image.arraySync(), [[[1, 2, 3]], [[4, 5, 6]]]);
    assert.deepEqual(Array.from(await tf.browser.toPixels(image)), [1, 2, 3, 255, 4, 5, 6, 255]);
  });
});
