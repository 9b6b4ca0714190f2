// Which weights and statistics a train step changes.
import {describe} from 'node:test';

import {tf} from '../support/node-entry.mjs';
import {chain, column, compiled, holds, mendsOnBoth, QUIET, times} from '../support/training.mjs';

// tfjs warns whenever a layer is frozen or thawed after `compile`.
console.warn = () => {};

/** In a product of two weights that are 1, this takes each one that trains to 0.8. */
const step = (model) => model.trainOnBatch(column(1), column(0));
const weightsOf = (...layers) => layers.map((layer) => layer.getWeights());
const batchNorm = () => tf.layers.batchNormalization({inputShape: [1], momentum: 0.5, epsilon: 0});
const movingMeanOf = (layer) => layer.movingMean.read().clone();

function functional(...layers) {
  const inputs = tf.input({shape: [1]});
  return tf.model({inputs, outputs: layers.reduce((x, layer) => layer.apply(x), inputs)});
}

for (const [kind, make] of Object.entries({Sequential: chain, 'functional model': functional})) {
  describe(`a ${kind}`, () => {
    mendsOnBoth(
      'freezing',
      'that is frozen keeps the statistics of its batch norm',
      async () => {
        const [norm, head] = [batchNorm(), times(1)];
        const base = make(make(norm));
        base.trainable = false;
        const loss = await compiled(make(base, head)).trainOnBatch(column(1, 3), column(0, 0));
        return [loss, movingMeanOf(norm), Number(norm.trainable)];
      },
      [5, 0, 0],
    );

    holds(
      'trains again once it is thawed and compiled',
      async () => {
        const [first, head] = [times(1), times(1)];
        const base = make(first);
        base.trainable = false;
        const model = compiled(make(base, head));
        await step(model);
        const frozen = weightsOf(first, head).flat().map(tf.clone);
        base.trainable = true;
        await step(compiled(model));
        return [frozen, weightsOf(first, head)];
      },
      [1, 0.8, 1 - 0.2 * 0.8 * 0.8, 0.8 - 0.2 * 0.8],
    );

    holds(
      'leaves a layer alone that is frozen after many steps, with no new compile',
      async () => {
        const [first, head] = [times(1), times(1)];
        const model = compiled(make(first, head));
        await model.fit(column(1), column(1), {...QUIET, epochs: 40});
        first.trainable = false;
        await step(model);
        return weightsOf(first, head);
      },
      [1, 0.8],
    );

    holds(
      "trains as a GAN's discriminator on its own, and not in the combined model",
      async () => {
        const [generator, norm, judge] = [times(1), batchNorm(), times(1)];
        const discriminator = compiled(make(make(norm), judge), {optimizer: tf.train.sgd(0.005)});
        discriminator.trainable = false;
        const combined = compiled(make(generator, discriminator));
        await step(combined);
        const first = [...weightsOf(generator, judge).flat().map(tf.clone), movingMeanOf(norm)];
        // The batch is normalised to -1 and 1. Each step is long past the first replay.
        for (let i = 0; i < 20; i++) {
          await discriminator.trainOnBatch(column(1, 3), column(0, 0));
          await combined.trainOnBatch(column(0), column(0));
        }
        return [first, weightsOf(judge), movingMeanOf(norm), Number(judge.trainable)];
      },
      [0.8, 1, 0, Array.from({length: 20}).reduce((w) => w - 0.01 * w ** 3, 1), 2, 0],
    );
  });
}

mendsOnBoth(
  'freezing',
  'a frozen layer that comes first in a Sequential stays frozen',
  async () => {
    const [first, head] = [times(1), times(1)];
    const base = chain(first);
    base.trainable = false;
    const model = compiled(chain(base, head));
    await step(model);
    return [weightsOf(first, head), Number(first.trainable)];
  },
  [1, 0.8, 0],
);
