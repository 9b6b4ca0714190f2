// The updates of the seven optimizers.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {mends} from '../support/mended.mjs';
import {tf} from '../support/node-entry.mjs';
import {descend, OPTIMIZERS, referenceRun} from '../support/optimizers.mjs';
import {assertNear, holds, mendsOnBoth} from '../support/training.mjs';

const variableOf = (...values) => tf.tidy(() => tf.variable(tf.tensor(values)));

for (const [name, {make}] of Object.entries(OPTIMIZERS)) {
  describe(name, () => {
    holds(
      'follows its formula',
      () => descend(make(), 5, variableOf(1, -2, 0)),
      [1, -2, 0].map((start) => referenceRun(name, start, 5)),
    );

    it('updates a million weights in place, but never those that a clone holds', () => {
      const optimizer = make();
      const x = tf.tidy(() => tf.variable(tf.ones([2 ** 20])));
      const gradient = tf.fill([2 ** 20], 2);
      const before = x.clone();
      optimizer.applyGradients({[x.name]: gradient});
      assertNear([before.min(), before.max()], [1, 1]);
      assertNear([x.min(), x.max()], Array(2).fill(referenceRun(name, 1, 1)));
      // There is no room for a copy.
      tf.setMemoryLimit(tf.memory().heapBytesInUse + 2 ** 20);
      try {
        optimizer.applyGradients({[x.name]: gradient});
        const held = x.clone();
        assert.throws(() => optimizer.applyGradients({[x.name]: gradient}), /memory/);
        held.dispose();
      } finally {
        tf.setMemoryLimit(Infinity);
      }
      assert.equal(optimizer.iterations, 2);
      optimizer.dispose();
      tf.dispose([x, before, gradient]);
    });
  });
}

mendsOnBoth(
  'optimizer-updates',
  'Adadelta reads the new accumulator',
  () => descend(OPTIMIZERS.adadelta.make(), 2, variableOf(1)),
  [referenceRun('adadelta', 1, 2)],
);

mendsOnBoth(
  'optimizer-updates',
  'centred RMSProp stays finite at a zero gradient',
  () => descend(tf.train.rmsprop(0.1, 0.9, 0, 1e-7, true), 2, variableOf(0)),
  [0],
);

mendsOnBoth(
  'optimizer-updates',
  'setMomentum and setLearningRate take effect',
  () => {
    const [optimizer, x] = [tf.train.momentum(0.1, 0.9), variableOf(1)];
    descend(optimizer, 1, x);
    optimizer.setMomentum(0.5);
    optimizer.setLearningRate(0.2);
    return descend(optimizer, 1, x);
  },
  [0.8 - 0.2 * (0.5 * 2 + 1.6)],
);

holds(
  'a gradient that is the variable itself is read before it is overwritten',
  () => {
    const x = variableOf(1, 2);
    tf.train.momentum(0.5, 0.9).applyGradients({[x.name]: x});
    return x;
  },
  [0.5, 1],
);

mends(
  'minimize',
  'frees the gradients if the update fails',
  () => {
    const [optimizer, x] = [tf.train.sgd(0.1), variableOf(1)];
    optimizer.applyGradients = () => assert.fail('no update');
    const before = tf.memory().numTensors;
    assert.throws(() => optimizer.minimize(() => x.sum(), true, [x]), /no update/);
    return tf.memory().numTensors - before;
  },
  0,
);

mends(
  'optimizer-iterations',
  "a replay counts the steps of the user's own optimizer",
  () => {
    const x = variableOf(1);
    class Halving extends tf.Optimizer {
      applyGradients() {
        x.assign(x.div(2));
        this.incrementIterations();
      }
    }
    const optimizer = new Halving();
    const step = tf.jit(() => optimizer.minimize(() => x.sum(), false, [x]), {pure: true});
    for (let i = 0; i < 8; i++) step();
    return [optimizer.iterations, ...x.dataSync()];
  },
  [8, 2 ** -8],
);
