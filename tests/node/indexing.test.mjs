// What the op table cannot express: conventions, and chains of kernels.
import assert from 'node:assert/strict';
import {it} from 'node:test';

import {tf, wasmgrad} from '../support/backend.mjs';

const ints = (values) => tf.tensor(values, undefined, 'int32');

it('shares the gradient of unique evenly among equal slices', () => {
  const gradient = tf.grad((x) => tf.unique(x).values);
  assert.deepEqual(gradient(tf.tensor([7, 8, 7]), tf.tensor([6, 1])).arraySync(), [3, 1, 3]);
});

it('passes zero through the integer outputs of kernels with several outputs', () => {
  const indexOutputs = [
    (n) => tf.unique(n).indices,
    (n) => tf.raggedRange(n, ints(4), ints(1)).rtNestedSplits,
    (n) => tf.raggedGather([ints([0, 1, 2])], n, ints([1]), 1).outputNestedSplits[0],
    (n) => tf.sparse.sparseFillEmptyRows([[0], [2]], n, [3], ints(0)).reverseIndexMap,
  ];
  for (const output of indexOutputs) {
    const gradient = tf.grad((x) => tf.cast(output(tf.cast(x, 'int32')), 'float32'));
    assert.deepEqual(gradient(tf.tensor([1, 2])).arraySync(), [0, 0]);
  }
});

it('differentiates three times through a gather', () => {
  const gathers = [
    (x) => tf.gather(x, [1, 1, 0]),
    (x) => tf.gatherND(x, [[1], [1], [0]]),
    (x) => tf.sparse.sparseSegmentSum(x, [1, 1, 0], [0, 1, 2]),
    (x) => tf.raggedGather([ints([0, 1, 2, 3])], x, [1, 1, 0], 1).outputDenseValues,
  ];
  for (const gather of gathers) {
    // The sum is x0^3 + 2 x1^3.
    const cubes = (x) => tf.mul(gather(x), tf.square(gather(x)));
    const third = tf.grad(tf.grad(tf.grad(cubes)));
    assert.deepEqual(third(tf.tensor([2, 3, 4])).arraySync(), [6, 12, 0]);
  }
});

it("computes an embedding's gradient with one kernel", async () => {
  const [table, ids, dy] = [
    tf.ones([5, 3]),
    ints([
      [4, 0],
      [4, 1],
    ]),
    tf.ones([2, 2, 3]),
  ];
  const {kernels} = await tf.profile(() => tf.grad((x) => tf.gather(x, ids))(table, dy));
  const names = kernels.map(({name}) => name).filter((name) => name !== 'Identity');
  assert.deepEqual(names, ['GatherV2', 'ScatterAdd']);
});

it('counts past 2^24 in a float histogram', () => {
  const count = 2 ** 24 + 2;
  tf.tidy(() => {
    const x = tf.fill([count], 0, 'int32');
    assert.deepEqual(tf.bincount(x, [], 1).arraySync(), [count]);
  });
});

it('keeps the unset strings of a buffer unset, and computes with them as empty', () => {
  const buffer = tf.buffer([3], 'string');
  buffer.set('a', 1);
  const x = buffer.toTensor();
  assert.deepEqual([...x.dataSync()], [undefined, 'a', undefined]);
  assert.deepEqual(tf.unique(x).values.dataSync(), ['', 'a']);
});

it('takes a few of many strings with memory for those few alone', (t) => {
  const x = tf.tensor1d(Array.from({length: 200_000}, (_, i) => `w${i}`));
  t.after(() => wasmgrad.setMemoryLimit(Infinity));
  wasmgrad.setMemoryLimit(tf.memory().heapBytesInUse + 10_000);
  const few = [
    tf.slice(x, 70_000, 3),
    tf.stridedSlice(x, [70_000], [70_003], [1]),
    tf.engine().runKernel('GatherV2', {x, indices: ints([70_000, 70_001, 70_002])}, {axis: 0}),
    tf.gatherND(x, [[70_000], [70_001], [70_002]]),
  ];
  for (const y of few) assert.deepEqual(y.dataSync(), ['w70000', 'w70001', 'w70002']);
  tf.dispose([x, few]);
});
