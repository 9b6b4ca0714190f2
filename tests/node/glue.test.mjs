// What users do with tensors besides computing: serialise them, profile them, and give odd shapes.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {tf} from '../support/backend.mjs';
import {Random} from '../support/random.mjs';
import {describeCall, rows, titleOf} from '../support/table.mjs';
import {mapInputs, toArray, toTensor, withoutLeaks} from '../support/tensors.mjs';

describe('a tensor is small, plain data', () => {
  const tensors = {
    numbers: () => tf.ones([1000, 100]),
    strings: () => tf.fill([1000], 'text'),
    'strings with holes': () => tf.buffer([1000], 'string').toTensor(),
  };
  for (const [kind, make] of Object.entries(tensors)) {
    it(`with ${kind}`, () => {
      withoutLeaks(() => {
        const x = make();
        assert.ok(JSON.stringify(x).length < 400);
        assert.deepEqual(structuredClone(x), JSON.parse(JSON.stringify(x)));
      });
    });
  }

  it('whose clone cannot reach the data', () => {
    withoutLeaks(() => {
      const x = tf.tensor1d([1, 2]);
      const {dataId} = structuredClone(x);
      assert.throws(() => tf.backend().readSync(dataId), /disposed/);
      tf.backend().disposeData(dataId);
      assert.deepEqual(tf.neg(x).arraySync(), [-1, -2]);
    });
  });
});

describe('a typed array serves as a shape', () => {
  it('in the ops that take one', () => {
    withoutLeaks(() => {
      const shape = Int32Array.of(2, 3);
      const x = tf.range(0, 6);
      assert.deepEqual(tf.reshape(x, shape).shape, [2, 3]);
      assert.deepEqual(tf.reshape(x, Float32Array.of(-1, 2)).shape, [3, 2]);
      assert.deepEqual(tf.fill(shape, 1).shape, [2, 3]);
      assert.deepEqual(tf.expandDims(tf.zeros(shape), 1).shape, [2, 1, 3]);
      assert.throws(() => tf.reshape(x, Float32Array.of(1.5, 4)), /must hold integers/);
    });
  });

  const isIntegerList = (value) =>
    Array.isArray(value) && value.every((item) => Object.is(item, Math.trunc(item) | 0));
  const typed = (value) => (isIntegerList(value) ? Int32Array.from(value) : value);

  it("in every kernel's attributes and inputs", () => {
    for (const row of rows) {
      for (const i of range(4)) {
        const call = row.sample(new Random(`${titleOf(row)} typed ${i}`));
        withoutLeaks(() => {
          const inputs = mapInputs(call.inputs, toTensor);
          const run = (attrs) =>
            [tf.engine().runKernel(row.kernel, inputs, attrs)]
              .flat()
              .map((y) => ({...toArray(y), shape: [...y.shape]}));
          const expected = run(call.attrs);
          mapInputs(inputs, (x) => (x.shape = typed(x.shape)));
          const attrs = Object.entries(call.attrs ?? {}).map(([key, value]) => [key, typed(value)]);
          const label = `${row.kernel} of ${describeCall(call)}`;
          assert.deepEqual(run(Object.fromEntries(attrs)), expected, label);
        });
      }
    }
  });
});

describe("a kernel's error reaches the caller", () => {
  const fail = () => tf.tidy(() => tf.sum(tf.ones([2, 2]), 3));

  it('under tf.profile', async () => {
    await assert.rejects(tf.profile(fail), /axis 3/);
    assert.equal(tf.engine().state.profiling, false);
  });

  it('under tf.time', () => assert.rejects(tf.time(fail), /axis 3/));
});
