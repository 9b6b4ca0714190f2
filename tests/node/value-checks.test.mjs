// The kernels that can refuse the values of their inputs: each says so, and jit never drops one.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {readManifest} from '../../scripts/lib/manifest.mjs';
import {tf, wasmgrad} from '../support/backend.mjs';
import {Random} from '../support/random.mjs';
import {pure, WARM_UP, watchWarnings} from '../support/replay.mjs';
import {rows, titleOf} from '../support/table.mjs';
import {mapInputs, toTensor} from '../support/tensors.mjs';

const SAMPLES = 12;
const SUSPECTS = {int32: [-2, 0, 1000], float32: [-2, 0, NaN, Infinity], bool: [0, 1]};

const run = (kernel, tensors, attrs) => void tf.engine().runKernel(kernel, tensors, attrs);

function isRefused(f, inputs) {
  try {
    tf.tidy(() => f(mapInputs(inputs, toTensor)));
    return false;
  } catch {
    return true;
  }
}

/** Copies of the inputs, with the same shapes. In each, one tensor starts with a suspect value. */
function spoilt(inputs) {
  return Object.values(inputs)
    .flat()
    .flatMap((victim) =>
      (SUSPECTS[victim?.dtype] ?? []).map((value) =>
        mapInputs(inputs, (x) =>
          x === victim ? x.map((v, i) => (i === 0 ? value : v), x.dtype) : x,
        ),
      ),
    );
}

/** A legal call of the kernel, with other values that it refuses. Undefined if none is found. */
function findRefusal(kernel) {
  for (const row of rows.filter((candidate) => candidate.kernel === kernel)) {
    const random = new Random(`${titleOf(row)} on suspect values`);
    for (let i = 0; i < SAMPLES; i++) {
      const {inputs, attrs} = row.sample(random);
      const call = (tensors) => run(kernel, tensors, attrs);
      const refused = spoilt(inputs).find((values) => isRefused(call, values));
      if (refused) return {call, inputs, refused};
    }
  }
}

const kernels = readManifest().kernels.map((kernel) => ({
  ...kernel,
  refusal: findRefusal(kernel.name),
}));
const checking = kernels.filter(({refusal}) => refusal);

it('exactly the kernels that refuse values have the trait', () => {
  const namesOf = (list) => list.map(({name}) => name);
  assert.deepEqual(namesOf(kernels.filter(({traits}) => traits.checksValues)), namesOf(checking));
});

describe('under jit, bad values are refused although the result is unused', () => {
  for (const {name, refusal} of checking) {
    it(name, (t) => {
      watchWarnings(t);
      // A deferred function can catch the error itself.
      const deferred = wasmgrad.jit((values) => isRefused(refusal.call, values));
      const replayed = pure(refusal.call);
      for (const refuses of [deferred, (values) => isRefused(replayed, values)]) {
        for (let i = 0; i <= WARM_UP; i++) assert.ok(!refuses(refusal.inputs));
        assert.ok(refuses(refusal.refused));
      }
      for (const jitted of [deferred, replayed]) jitted.dispose();
    });
  }
});

it('a step that does not return its loss stops at a bad id, and changes no weight', () => {
  const table = tf.variable(tf.zeros([3]));
  const sgd = tf.train.sgd(1);
  const step = pure((ids) => void sgd.minimize(() => tf.sum(tf.gather(table, ids))));
  for (let i = 0; i < 5; i++) step(tf.tensor1d([1], 'int32'));
  assert.throws(() => step(tf.tensor1d([3], 'int32')), /GatherV2: the index value 3/);
  assert.deepEqual(table.arraySync(), [0, -5, 0]);
  assert.equal(sgd.iterations, 5);
});
