// variableGradsWithMetrics.
import assert from 'node:assert/strict';
import {it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {tf} from '../support/node-entry.mjs';
import {assertAsEager, WARM_UP} from '../support/replay.mjs';

const {variableGradsWithMetrics} = tf;

for (const backend of ['cpu', 'wasmgrad']) {
  it(`gives the caller tensors of its own, on ${backend}`, async () => {
    await tf.setBackend(backend);
    const [w, x] = [tf.variable(tf.tensor([1, 2])), tf.tensor([3, 4])];
    const before = tf.memory().numTensors;
    const f = () => {
      const terms = w.square().mul(x);
      const loss = terms.sum();
      return {loss, metrics: {parts: [terms, loss, w, x], best: terms.argMax(), label: 'a'}};
    };
    const result = variableGradsWithMetrics(f, [w]);
    const {value, grads, metrics} = result;
    assert.deepEqual(
      [value, grads[w.name], ...metrics.parts, metrics.best].map((y) => y.arraySync()),
      [19, [6, 16], [3, 16], 19, [1, 2], [3, 4], 1],
    );
    assert.equal(metrics.label, 'a');
    tf.dispose(result);
    tf.tidy(() => void variableGradsWithMetrics(f));
    assert.equal(tf.memory().numTensors, before);

    for (const [bad, error] of [
      [() => w, /must return {loss, metrics}/],
      [() => ({loss: w.square(), metrics: w.sum()}), /must return a scalar/],
      [() => ({loss: x.sum(), metrics: w.sum()}), /Cannot find a connection/],
    ]) {
      assert.throws(() => variableGradsWithMetrics(bad, [w]), error);
    }
    assert.equal(tf.memory().numTensors, before);
    tf.dispose([w, x]);
  });
}

it('works in a compiled step, whose metrics are from before the update', () =>
  assertAsEager(WARM_UP, (jit, counted) => {
    const [w, optimizer] = [tf.variable(tf.scalar(0)), tf.train.sgd(0.25)];
    const step = jit(
      counted((x) => {
        const f = () => ({loss: w.sub(x).square(), metrics: [w, w.sub(x).abs()]});
        const {value, grads, metrics} = variableGradsWithMetrics(f, [w]);
        optimizer.applyGradients(grads);
        return [value, metrics];
      }),
    );
    const results = range(6).map(() => step(tf.scalar(32)));
    assert.deepEqual(
      results[5].flat().map((y) => y.arraySync()),
      [1, 31, 1],
    );
    return results;
  }));
