// What a saved model keeps of the arguments of `compile`.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {tf} from '../support/node-entry.mjs';
import {
  assertNear,
  chain,
  column,
  compiled,
  mendsOnBoth,
  QUIET,
  reloaded,
  times,
  twoHeads,
} from '../support/training.mjs';

describe('a file', () => {
  mendsOnBoth(
    'training',
    'keeps the losses, their weights and the metrics',
    async () => {
      const own = (y, p) => y.sub(p);
      const metrics = {a: [own, 'mae'], b: [tf.metrics.meanSquaredError, 'recall']};
      const model = compiled(twoHeads(), {loss: ['mse', 'huber'], lossWeights: [2, 4], metrics});
      return (await reloaded(model)).evaluate(column(2), [column(0), column(1)]);
    },
    [18, 4, 2.5, 2, 9, 1],
  );

  it("does not give an output its namesake's loss", async () => {
    const inputs = tf.input({shape: [1]});
    const outer = tf.model({inputs, outputs: twoHeads().apply(inputs)});
    const model = await reloaded(compiled(outer, {loss: ['mse', (y, p) => y.sub(p)]}));
    assert.throws(() => model.evaluate(column(1), [column(0), column(0)]), /has no loss/);
  });

  it("opens without the user's own loss, and asks for it when it is needed", async () => {
    const model = await reloaded(compiled(chain(times(2)), {loss: (y, p) => y.sub(p)}));
    assertNear(model.predict(column(1)), [2]);
    await assert.rejects(model.fit(column(1), column(1), QUIET), /Compile the model with one/);
  });
});
