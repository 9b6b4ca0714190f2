// After an error in a compiled step, every tensor and optimizer is usable, and the next step works.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {describe, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {tf, wasmgrad} from '../support/backend.mjs';
import {assertAllClose, pure, sample, watchWarnings, withFlag} from '../support/replay.mjs';
import {toArray, withinBytes, withoutLeaks} from '../support/tensors.mjs';

createRequire(import.meta.url)('@tensorflow/tfjs');
const {jit, random} = wasmgrad;
const WAYS = {deferred: jit, pure};
const ids = (...values) => tf.tensor1d(values, 'int32');
const eagerly = (action) => withFlag('WASMGRAD_JIT', false, action);

/** Momentum as a user would write it, with state that it makes at the first step. */
class OwnMomentum extends tf.Optimizer {
  velocities = new Map();

  applyGradients(gradients) {
    for (const {name, tensor} of gradients) {
      const variable = tf.engine().registeredVariables[name];
      if (!this.velocities.has(name))
        this.velocities.set(name, tf.zerosLike(variable).variable(false));
      const velocity = this.velocities.get(name);
      velocity.assign(velocity.mul(0.9).add(tensor));
      variable.assign(variable.sub(velocity.mul(0.01)));
    }
    this.incrementIterations();
  }

  dispose() {
    tf.dispose([...this.velocities.values()]);
  }
}

const OPTIMIZERS = {adam: () => tf.train.adam(0.01), "a user's own": () => new OwnMomentum()};

/** Two layers with dropout. A step takes rows of numbers. */
function trainer(compile, makeOptimizer, width) {
  const weights = range(2).map((i) => tf.tidy(() => tf.variable(sample([width, width], i).div(8))));
  const optimizer = makeOptimizer();
  const layer = (h, w) => random.dropout(h.matMul(w).tanh(), 0.25);
  const loss = (x) => weights.reduce(layer, x).square().mean();
  const step = compile((x) => optimizer.minimize(() => loss(x), true, weights));
  const dispose = () => [step, optimizer, ...weights].forEach((part) => part.dispose());
  return {step, weights, optimizer, dispose};
}

/** After some calls into the binary, `count` more get no memory. */
function withFailures(successes, count, action) {
  const {module} = tf.backend();
  const {exports} = module;
  let calls = 0;
  const failing = (f) =>
    function (...args) {
      const fails = calls >= successes && calls < successes + count;
      calls++;
      return fails ? withNoRoom(() => f(...args)) : f(...args);
    };
  const withNoRoom = (call) => {
    exports.limit_memory(0);
    try {
      return call();
    } finally {
      exports.limit_memory(Infinity);
    }
  };
  const names = ['run_kernel', 'create_buffer', 'compile_program', 'replay_program'];
  module.exports = {...exports, ...Object.fromEntries(names.map((n) => [n, failing(exports[n])]))};
  try {
    action();
    return {hasFailed: calls > successes, hasThrown: false};
  } catch (error) {
    assert.match(error.message, /out of memory/);
    return {hasFailed: true, hasThrown: true};
  } finally {
    module.exports = exports;
  }
}

const isFinite = (x) => x.dataSync().every(Number.isFinite);

for (const [way, compile] of Object.entries(WAYS)) {
  describe(way, () => {
    it('a bad index is refused at its op or at the end, even if the result is unused', (t) => {
      t.mock.method(console, 'error', () => {});
      const [steps, table] = [tf.variable(tf.scalar(0)), tf.range(0, 4)];
      const f = compile((i) => (table.neg().gather(i), steps.assign(steps.add(1))));
      range(5).forEach(() => f(ids(3)));
      withoutLeaks(() => assert.throws(() => f(ids(4)), /^Error: GatherV2: /));
      assert.equal(steps.arraySync(), 5);
    });

    it('an error of its JavaScript keeps the assignments before it, as it does eagerly', () => {
      const steps = tf.tidy(() => tf.variable(tf.scalar(0)));
      const f = compile(() => (steps.assign(steps.add(1)), assert.fail('in the step')));
      range(5).forEach(() => withoutLeaks(() => assert.throws(f, /in the step/)));
      assert.equal(steps.arraySync(), 5);
    });

    for (const [name, makeOptimizer] of Object.entries(OPTIMIZERS)) {
      it(`with ${name} optimizer, a batch that is too large can be followed by a smaller one`, (t) => {
        watchWarnings(t);
        const [small, large] = [sample([4, 64], 'x'), tf.ones([2 ** 14, 64])];
        const outcome = (failingAt) => {
          const {step, weights, optimizer, dispose} = trainer(compile, makeOptimizer, 64);
          for (const i of range(5)) {
            if (i === failingAt) {
              const run = () => withinBytes(14 * 2 ** 20, () => step(large));
              assert.throws(run, /out of memory/);
            }
            random.seed(i);
            step(small).dispose();
          }
          assert.equal(optimizer.iterations, 5);
          return [weights.map(toArray), dispose()][0];
        };
        const expected = eagerly(outcome);
        assertAllClose(outcome(0), expected, 'after a failed first step', 1e-3);
        assertAllClose(outcome(3), expected, 'after a later one', 1e-3);
      });

      it(`with ${name} optimizer, memory may run out at any point of any call`, (t) => {
        watchWarnings(t);
        const x = sample([2, 4], 'x');
        // One failure can be got round. After three, the step may have to give up.
        for (const [failingAt, count] of range(4).flatMap((i) => [
          [i, 1],
          [i, 3],
          [i, Infinity],
        ])) {
          for (let successes = 0, more = true; more; successes++) {
            withoutLeaks(() => {
              const {step, weights, optimizer, dispose} = trainer(compile, makeOptimizer, 4);
              range(failingAt).forEach(() => step(x));
              const {hasFailed, hasThrown} = withFailures(successes, count, () => step(x));
              more = hasFailed;
              const label = `call ${failingAt}, ${count} failures after ${successes}`;
              assert.ok([step(x), ...weights].every(isFinite), label);
              assert.equal(optimizer.iterations, failingAt + (hasThrown ? 1 : 2), label);
              dispose();
            });
          }
        }
      });
    }
  });
}

describe('when the kernels of a deferred step fail', () => {
  const [small, large] = [[4], [2 ** 20]].map((shape) => tf.ones(shape));
  const fail = (f) => {
    range(3).forEach(() => f(small));
    const before = tf.memory().numTensors;
    assert.throws(() => withinBytes(2 ** 23 + 2 ** 20, () => f(large)), /out of memory/);
    return tf.memory().numTensors - before;
  };
  /** It needs three tensors at once, where a dry run needs two. */
  const costly = (x) => {
    const [a, b, c] = range(3).map((n) => x.add(n).cumsum());
    return a.dot(c).add(b.dot(c));
  };

  it('the variables, the count of steps and the count of draws are as before it', () => {
    const [w, total] = [1, 0].map((n) => tf.variable(tf.scalar(n)));
    const sgd = tf.train.sgd(0.25);
    const f = jit((x) => {
      total.assign(total.add(1).add(random.uniform([]).mul(0)));
      sgd.minimize(() => w.square().div(2), false, [w]);
      return costly(x);
    });
    random.seed(3);
    assert.equal(fail(f), 0, 'tensors have leaked');
    const next = random.uniform([]).arraySync();
    random.seed(3);
    const draws = range(4).map(() => random.uniform([]).arraySync());
    assert.deepEqual([total.arraySync(), w.arraySync(), sgd.iterations], [3, 0.75 ** 3, 3]);
    assert.equal(next, draws[3]);
  });

  it('a draw during which they fail is taken back only once', () => {
    random.seed(3);
    const draws = range(4).map(() => random.uniform([]).arraySync());
    random.seed(3);
    // The last draw is too large for its dry run, so the waiting kernels run to make room.
    fail(jit((x) => [costly(x), random.uniform([4 * x.size])]));
    assert.equal(random.uniform([]).arraySync(), draws[3]);
  });

  it('a large gradient leaves no tensor behind', () => {
    const slope = tf.valueAndGrad((x) => range(40).reduce((h) => h.tanh(), x));
    const x = tf.ones([2 ** 18]);
    tf.dispose(slope(x));
    const before = tf.memory().numTensors;
    assert.throws(() => withinBytes(20 * 2 ** 20, () => slope(x)), /out of memory/);
    assert.equal(tf.memory().numTensors, before);
  });

  it('a kept tensor has its value, unless it depends on the failure', () => {
    let kept;
    fail(jit((x) => void (kept = [costly(x), x.sum()].map(tf.keep))));
    assert.equal(kept[1].arraySync(), large.size);
    assert.throws(() => kept[0].arraySync(), /the step that made it has failed/);
    assert.throws(() => kept[0].neg(), /the step that made it has failed/);
    tf.dispose(kept);
  });
});

it('a deferred function catches a bad index or a bad shape where it arises', () => {
  const table = tf.range(0, 4);
  const attempt = (action) => {
    try {
      return action();
    } catch (error) {
      return error.message.split(':')[0];
    }
  };
  const f = jit((i) => [
    attempt(() => table.square().gather(i.add(ids(1)))),
    attempt(() => table.square().gather(i.toFloat().add(1).toInt())),
    attempt(() => tf.engine().runKernel('Add', {a: table.neg(), b: tf.ones([3])})),
  ]);
  range(4).forEach(() => assert.deepEqual(f(ids(2))[1].arraySync(), [9]));
  assert.deepEqual(f(ids(3)), ['GatherV2', 'GatherV2', 'Add']);
});
