// `sort` and `argsort`, against JavaScript's stable sort.
import assert from 'node:assert/strict';
import {it} from 'node:test';

import {build, range} from '../support/arrays.mjs';
import {tf, wasmgrad} from '../support/backend.mjs';
import {mapGroups} from '../support/groups.mjs';
import {Random} from '../support/random.mjs';
import {assertClose, toArray, toTensor, withoutLeaks} from '../support/tensors.mjs';

const {argsort, sort} = wasmgrad;

const VALUES = {
  float32: [NaN, -Infinity, -1.5, -0, 0, 2 ** -149, 1, Infinity],
  int32: [-(2 ** 31), -1, 0, 2 ** 24, 2 ** 24 + 1, 2 ** 31 - 1],
};
const compare = (a, b) => Number.isNaN(a) - Number.isNaN(b) || (a > b) - (a < b);

for (const [dtype, values] of Object.entries(VALUES)) {
  for (const descending of [false, true]) {
    it(`sorts ${dtype} stably along any axis, ${descending ? 'falling' : 'rising'}`, () => {
      const random = new Random(dtype);
      for (let i = 0; i < 40; i++) {
        const x = build(random.shape(1, 4, {empty: false}), () => random.pick(values), dtype);
        const axis = random.int(-x.rank, x.rank - 1);
        const order = mapGroups([x], axis, (line) =>
          range(line.length).sort((j, k) => (descending ? -1 : 1) * compare(line[j], line[k])),
        );
        const sorted = build(x.shape, (...at) => x.get(...at.with(axis, order.get(...at))), dtype);
        withoutLeaks(() => {
          assert.deepEqual(toArray(argsort(toTensor(x), axis, {descending})).data, order.data);
          assert.deepEqual(toArray(sort(toTensor(x), axis, {descending})), sorted);
        });
      }
    });
  }
}

it('sorts a million numbers with many ties', () => {
  const x = Float32Array.from({length: 2 ** 20}, (_, i) => Math.imul(i, 0x9e3779b1) >> 20);
  const order = argsort(x).dataSync();
  const precedes = (i, j) => x[i] < x[j] || (x[i] === x[j] && i < j);
  assert.ok(order.length === x.length && order.every((j, k) => !k || precedes(order[k - 1], j)));
});

it('sends each gradient back to where its element came from', () => {
  const x = tf.tensor([
    [3, 1],
    [2, 1],
    [5, 0],
  ]);
  const dy = tf.tensor([
    [10, 20],
    [30, 40],
    [50, 60],
  ]);
  const dx = tf.grad((v) => sort(v, 0, {descending: true}))(x, dy);
  assertClose(
    toArray(dx),
    toArray(
      tf.tensor([
        [30, 20],
        [50, 40],
        [10, 60],
      ]),
    ),
    0,
    'the gradient',
  );
});

it('takes an empty tensor, and refuses a wrong axis or option', () => {
  assert.deepEqual(sort(tf.zeros([0, 3]), 0).shape, [0, 3]);
  assert.throws(() => sort(1), /sort: a tensor of rank 0 has no axis -1/);
  assert.throws(() => argsort([1], {descending: true}), /has no axis {"descending":true}/);
  assert.throws(() => sort([1], 0, true), /the options must be {descending: boolean}/);
  assert.throws(() => sort(['a']), /x must be real/);
});
