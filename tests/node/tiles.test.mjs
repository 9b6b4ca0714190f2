// The tiles of the matrix product: one is chosen by timing, and all give the same bits.
import assert from 'node:assert/strict';
import {it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {tf, wasmgrad} from '../support/backend.mjs';
import {sample} from '../support/replay.mjs';

const {exports} = tf.backend().module;
const NAMES = wasmgrad.backendInfo().variant.startsWith('relaxed')
  ? ['6x8', '6x16', '4x8']
  : ['4x8'];

/** Products of every layout, convolutions by every method, attention, and their gradients. */
function results() {
  const both = (f, ...shapes) => {
    const xs = shapes.map((shape, i) => sample(shape, i));
    return [f(...xs), ...tf.grads((...given) => tf.sin(f(...given)))(xs)];
  };
  const convolution = (size, stride) => (x, w) =>
    tf.conv2d(x, w, stride, size > 1 ? 'same' : 'valid');
  return tf.tidy(() =>
    [
      ...[1, 3, 7, 16, 131].map((rows) => both(tf.matMul, [rows, 600], [600, 150])),
      ...[1, 3, 5].map((size) => both(convolution(size, 1), [2, 13, 13, 24], [size, size, 24, 40])),
      both(convolution(3, 2), [2, 13, 13, 24], [3, 3, 24, 40]),
      both(wasmgrad.nn.attention, [1, 2, 70, 32], [1, 2, 90, 32], [1, 2, 90, 32]),
    ]
      .flat()
      .map((y) => Buffer.from(y.dataSync().buffer)),
  );
}

it('the probe reads the clock once there is work, and takes the tile that it finds quickest', (t) => {
  let now = 0;
  const {mock} = t.mock.method(performance, 'now', () => {
    return (now += wasmgrad.backendInfo().tile === NAMES.at(-1) ? 0.001 : 0.002);
  });
  tf.matMul(tf.ones([8, 8]), tf.ones([8, 8]));
  assert.deepEqual([mock.callCount(), wasmgrad.backendInfo().tile], [0, NAMES[0]]);
  range(4).forEach(() => tf.matMul(tf.ones([300, 300]), tf.ones([300, 300])));
  assert.equal(wasmgrad.backendInfo().tile, NAMES.at(-1));
});

it('all tiles give the same bits', () => {
  const outcomes = NAMES.map((name, index) => {
    assert.ok(exports.fix_tile(index));
    assert.equal(wasmgrad.backendInfo().tile, name);
    return results();
  });
  assert.ok(!exports.fix_tile(NAMES.length));
  for (const outcome of outcomes) {
    assert.ok(outcome.every((bytes, i) => bytes.equals(outcomes[0][i])));
  }
});
