// Optimizers under jit, and what users change between their steps.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {describe, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {wasmgrad} from '../support/backend.mjs';
import {assertAsEager, pure, sample, WARM_UP, watchWarnings} from '../support/replay.mjs';

const tf = createRequire(import.meta.url)('@tensorflow/tfjs');

/** Sixteen steps of a regression. `before(optimizer, i)` runs before each. */
const descent = (makeOptimizer, before) => async (jit, counted) => {
  const [w, b] = [[3, 5], [5]].map((shape) => tf.variable(sample(shape, shape)));
  const optimizer = makeOptimizer();
  const loss = (x) => x.matMul(w).add(b).tanh().sub(0.3).square().mean();
  const step = jit(counted((x) => optimizer.minimize(() => loss(x), true, [w, b])));
  const losses = [];
  for (const i of range(16)) {
    await before?.(optimizer, i);
    losses.push(step(sample([4, 3], i)));
  }
  return [losses, w, b, optimizer.iterations];
};

function setRate(optimizer, rate) {
  if (optimizer.setLearningRate) optimizer.setLearningRate(rate);
  else optimizer.learningRate = rate;
}

const STOCK = {
  sgd: [() => tf.train.sgd(0.1)],
  momentum: [() => tf.train.momentum(0.1, 0.9), (o) => (o.m = tf.scalar(0.5))],
  nesterov: [() => tf.train.momentum(0.1, 0.9, true), (o) => (o.useNesterov = false)],
  adagrad: [() => tf.train.adagrad(0.1)],
  adadelta: [() => tf.train.adadelta(0.5, 0.9, 0.01), (o) => (o.rho = 0.5)],
  adam: [() => tf.train.adam(0.1), (o) => (o.beta1 = 0.5)],
  adamax: [() => tf.train.adamax(0.1, 0.9, 0.99, 1e-7, 0.1), (o) => (o.decay = 0.5)],
  rmsprop: [() => tf.train.rmsprop(0.05), (o) => (o.momentum = 0.5)],
  'centered rmsprop': [() => tf.train.rmsprop(0.05, 0.9, 0.5, 0.01, true), (o) => (o.epsilon = 1)],
};

it('Adam updates each variable with one kernel', async () => {
  let step;
  const jit = (f) => (step = pure(f));
  await descent(() => tf.train.adam(0.1))(jit, (f) => f);
  assert.equal(wasmgrad.jit.explain(step).match(/= AdamUpdate\(/g)?.length, 2);
});

for (const [name, [make, change]] of Object.entries(STOCK)) {
  describe(name, () => {
    it('replays', () => assertAsEager(WARM_UP, descent(make)));

    it('follows a schedule, from 0, without recording again', () =>
      assertAsEager(
        WARM_UP,
        descent(make, (optimizer, i) => setRate(optimizer, (i % 5) / 40)),
      ));

    it('goes on from restored weights', () => {
      let saved;
      const restore = async (optimizer, i) => {
        if (i === 5)
          saved = (await optimizer.getWeights()).map((w) => ({...w, tensor: w.tensor.add(0)}));
        if (i === 9) await optimizer.setWeights(saved);
      };
      return assertAsEager(2 * WARM_UP, descent(make, restore));
    });

    if (!change) return;
    it('follows a changed hyperparameter', () =>
      assertAsEager(
        2 * WARM_UP,
        descent(make, (optimizer, i) => i === 8 && change(optimizer)),
      ));
  });
}

class SignDescent extends tf.Optimizer {
  learningRate = 0.1;

  rate() {
    return this.learningRate;
  }

  applyGradients(gradients) {
    for (const {name, tensor: gradient} of gradients) {
      const variable = tf.engine().registeredVariables[name];
      tf.tidy(() => variable.assign(variable.sub(gradient.mul(50).tanh().mul(this.rate()))));
    }
    this.incrementIterations();
  }
}

describe("a user's own optimizer", () => {
  it('replays, and follows its fields', () =>
    assertAsEager(
      2 * WARM_UP,
      descent(
        () => new SignDescent(),
        (o, i) => i === 8 && setRate(o, 0.01),
      ),
    ));

  it('may work out its rate from its count of steps', (t) => {
    watchWarnings(t);
    class Stepwise extends SignDescent {
      rate = () => (this.iterations < 8 ? 0.1 : 0.01);
    }
    return assertAsEager(
      Infinity,
      descent(() => new Stepwise()),
    );
  });

  it('may extend a stock one, and read its rate', () => {
    class Decaying extends tf.AdamOptimizer {
      applyGradients(gradients) {
        for (const {name} of gradients) {
          const variable = tf.engine().registeredVariables[name];
          variable.assign(variable.mul(1 - this.learningRate));
        }
        super.applyGradients(gradients);
      }
    }
    const make = () => new Decaying(0.1, 0.9, 0.99);
    return assertAsEager(
      2 * WARM_UP,
      descent(make, (o, i) => i === 8 && setRate(o, 0.01)),
    );
  });
});

it('two optimizers, and two steps of one, replay in one function', () =>
  assertAsEager(WARM_UP, (jit, counted) => {
    const [a, b] = range(2).map((i) => tf.variable(sample([3], i)));
    const [first, second] = [tf.train.adam(0.1), tf.train.sgd(0.1)];
    const step = jit(
      counted((x) => {
        const loss = () => a.mul(b).sub(x).square().sum();
        for (const [optimizer, v] of [
          [first, a],
          [second, b],
          [first, a],
        ])
          optimizer.minimize(loss, false, [v]);
      }),
    );
    for (const i of range(10)) {
      for (const optimizer of [first, second]) setRate(optimizer, 0.1 / (i + 1));
      step(sample([3], i));
    }
    assert.deepEqual([first.iterations, second.iterations], [20, 10]);
    return [a, b];
  }));

for (const [name, [make]] of Object.entries(STOCK)) {
  it(`an optimizer that replaces a disposed ${name} is followed`, () =>
    assertAsEager(2 * WARM_UP, (jit, counted) => {
      const w = tf.variable(sample([3], 'w'));
      let optimizer = make();
      const step = jit(counted(() => optimizer.minimize(() => w.square().sum(), true, [w])));
      return range(14).map((i) => {
        if (i === 7) [optimizer] = [tf.train.adam(0.3), optimizer.dispose()];
        return step();
      });
    }));
}
