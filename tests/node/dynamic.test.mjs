// nn.dynamicSlice and nn.dynamicUpdate on every backend, and a KV cache made with them.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {after, before, describe, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {attention} from '../support/attention.mjs';
import {wasmgrad} from '../support/backend.mjs';
import {Objective} from '../support/derivatives.mjs';
import {Random} from '../support/random.mjs';
import {assertAsEager, sample, WARM_UP} from '../support/replay.mjs';
import {
  describeCall,
  FIRST_ORDER_TOLERANCE,
  rows,
  SECOND_ORDER_TOLERANCE,
  VALUE_TOLERANCE,
} from '../support/table.mjs';
import {assertClose, mapInputs, toArray, toTensor, withoutLeaks} from '../support/tensors.mjs';

const tf = createRequire(import.meta.url)('@tensorflow/tfjs');
const {dynamicSlice, dynamicUpdate} = wasmgrad.nn;
const at = (start) => tf.scalar(start, 'int32');

const OPS = {
  DynamicSlice: ({x, start}, {size, axis}) => dynamicSlice(x, start, size, axis),
  DynamicUpdate: ({x, update, start}, {axis}) => dynamicUpdate(x, update, start, axis),
};

for (const backend of ['wasmgrad', 'cpu']) {
  describe(`on ${backend}`, () => {
    before(() => tf.setBackend(backend));
    after(() => tf.setBackend('wasmgrad'));

    for (const [name, op] of Object.entries(OPS)) {
      it(`${name} has the values and derivatives of its row in the op table`, () => {
        const row = {...rows.find(({kernel}) => kernel === name), op};
        const random = new Random(name);
        for (const call of range(60).map(() => row.sample(random))) {
          const {inputs, attrs} = call;
          // The cpu backend stores complex numbers in a form that toTensor does not make.
          if (inputs.x.dtype === 'complex64' && backend === 'cpu') continue;
          const label = describeCall(call);
          withoutLeaks(() => {
            const y = op(mapInputs(inputs, toTensor), attrs);
            assertClose(toArray(y), row.reference(inputs, attrs), 0, label);
            const objective = new Objective(row, call, random);
            if (!objective.differentiable) return;
            objective.checkFirstOrder(FIRST_ORDER_TOLERANCE, label);
            assert.ok(objective.checkSecondOrder(SECOND_ORDER_TOLERANCE, label));
          });
        }
      });
    }

    it('refuses bad input', () => {
      withoutLeaks(() => {
        const [x, row] = [tf.ones([4, 3]), tf.ones([1, 3])];
        for (const [call, message] of [
          [() => dynamicSlice(x, at(3), 2, 0), /the start 3 is not in \[0, 2\]/],
          [() => dynamicSlice(x, at(-1), 2, -1), /the start -1 is not in \[0, 1\]/],
          [() => dynamicUpdate(x, row, at(4), 0), /the start 4 is not in \[0, 3\]/],
          [() => dynamicSlice([1, 2], at(0), 1, 0), /x must be a tensor/],
          [() => dynamicSlice(x, 0, 1, 0), /start must be a tensor of int32/],
          [() => dynamicSlice(x, tf.scalar(0), 1, 0), /of int32, but is float32/],
          [() => dynamicSlice(x, tf.zeros([1], 'int32'), 1, 0), /start must have shape \[\]/],
          [() => dynamicSlice(x, at(0), 5, 0), /a size of 5 does not fit axis 0/],
          [() => dynamicSlice(x, at(0), 0.5, 0), /a size of 0.5 does not fit/],
          [() => dynamicSlice(x, at(0), 1, 2), /the axis 2 is not one of shape \[4,3\]/],
          [() => dynamicUpdate(x, row, at(0), 1), /update must have shape \[4,3\]/],
          [() => dynamicUpdate(x, tf.ones([5, 3]), at(0), 0), /a size of 5 does not fit/],
          [() => dynamicUpdate(x, row.toInt(), at(0), 0), /update must be a tensor of float32/],
        ]) {
          assert.throws(call, message);
        }
      });
    });
  });
}

describe('under jit', () => {
  it('a gradient follows the start', () =>
    assertAsEager(WARM_UP, (jit, counted) => {
      const x = sample([3, 9], 0);
      const loss = (start) => (h) =>
        dynamicUpdate(h, dynamicSlice(h, start, 2, 1).square(), at(6).sub(start), 1).sin();
      const step = jit(counted((start) => tf.grad(loss(start))(x)));
      return range(7).map((start) => step(at(start)));
    }));

  for (const chunk of [1, 5]) {
    it(`decoding ${chunk} at a time from a cache of garbage is causal attention`, () => {
      const shape = [1, 2, 40, 16];
      const [q, k, v] = range(3).map((seed) => sample(shape, seed));
      const [expected] = attention(mapInputs({q, k, v}, toArray), {causal: true});
      return assertAsEager(WARM_UP, (jit, counted) => {
        const caches = [NaN, Infinity].map((x) => tf.variable(tf.fill(shape.with(2, 64), x)));
        const decode = (start) => {
          const [query, ...news] = [q, k, v].map((x) => dynamicSlice(x, start, chunk, 2));
          caches.forEach((cache, i) => cache.assign(dynamicUpdate(cache, news[i], start, 2)));
          const places = tf.range(0, chunk, 1, 'int32').add(start).expandDims(1);
          const mask = tf.range(0, 64, 1, 'int32').lessEqual(places);
          return wasmgrad.nn.attention(query, ...caches, {mask});
        };
        const step = jit(counted(decode));
        const y = tf.concat(
          range(40 / chunk).map((i) => step(at(i * chunk))),
          2,
        );
        assertClose(toArray(y), expected, VALUE_TOLERANCE, 'the decoded text');
        return y;
      });
    });
  }
});
