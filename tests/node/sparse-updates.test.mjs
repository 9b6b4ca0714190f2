// With SGD and Adagrad, a step on an embedding touches only its rows. A step that needs less room
// than the table cannot have made the table's gradient, nor a copy of it.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {describe, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {wasmgrad} from '../support/backend.mjs';
import {Random} from '../support/random.mjs';
import {pure, sample, seedWeights, WARM_UP, withFlag, withoutJit} from '../support/replay.mjs';
import {toTensor, withinBytes, withoutLeaks} from '../support/tensors.mjs';

const tf = createRequire(import.meta.url)('@tensorflow/tfjs');
const [ROWS, WIDTH] = [40_000, 32];
const ROOM = (ROWS * WIDTH * 4) / 8;
const WAYS = {'with no jit': (f) => f, deferred: wasmgrad.jit, replayed: pure};

/** Many of them repeat, within a batch and between batches. */
function idsOf(shape, seed) {
  const ids = new Random(`${seed}`).ints(shape, 0, 150);
  return toTensor(ids.map((id) => (id * 7919) % ROWS, 'int32'));
}

const newTable = () =>
  tf.tidy(() => tf.variable(tf.sin(tf.range(0, ROWS * WIDTH).reshape([ROWS, WIDTH]))));

/** It names the first difference, since a whole one would take minutes to print. */
function assertSame(actual, expected) {
  assert.equal(actual.length, expected.length);
  actual.forEach((values, i) => {
    const at = values.findIndex((x, k) => !Object.is(x, expected[i][k]));
    assert.equal(at, -1, `tensor ${i} has ${values[at]} at ${at}, and not ${expected[i][at]}`);
  });
}

/** Trains a table that is gathered five times a step. Returns it with the optimizer's state. */
async function train(makeOptimizer, wrap, around = (step) => step()) {
  const [table, optimizer] = [newTable(), makeOptimizer()];
  const lossOf = (batches) => tf.addN(batches.map((ids) => table.gather(ids).tanh().sum()));
  const step = wrap((batches) => void optimizer.minimize(() => lossOf(batches), false, [table]));
  for (const i of range(WARM_UP + 3)) {
    const batches = [[64], [8, 4], [], [0], [3]].map((shape, k) => idsOf(shape, [i, k]));
    if (i <= WARM_UP) step(batches);
    else around(() => step(batches));
    tf.dispose(batches);
  }
  const state = (await optimizer.getWeights()).map(({tensor}) => tensor);
  const values = [table, ...state].map((x) => x.dataSync());
  step.dispose?.();
  tf.dispose([table, state]);
  return values;
}

for (const name of ['sgd', 'adagrad']) {
  describe(name, () => {
    const makeOptimizer = () => tf.train[name](0.1);
    for (const [way, wrap] of Object.entries(WAYS)) {
      it(`${way}, gives the dense step's bits in an eighth of the table's room`, async () => {
        const dense = await withoutJit(() => train(makeOptimizer, (f) => f));
        const sparse = await train(makeOptimizer, wrap, (step) => withinBytes(ROOM, step));
        assertSame(sparse, dense);
      });
    }
  });
}

it('a step of SGD subtracts the rate once for each time that a row was gathered', () => {
  const table = tf.variable(tf.zeros([ROWS, WIDTH]));
  tf.train.sgd(0.5).minimize(() => table.gather([7, ROWS - 1, 7]).sum(), false, [table]);
  const column = [...table.slice([0, 3], [ROWS, 1]).dataSync().entries()];
  assert.deepEqual(
    column.filter(([, x]) => x !== 0),
    [
      [7, -1],
      [ROWS - 1, -0.5],
    ],
  );
});

for (const name of ['momentum', 'adam', 'adamax', 'rmsprop', 'adadelta']) {
  it(`${name} still moves the state of the rows that a step leaves out`, async () => {
    const makeOptimizer = () => tf.train[name](0.1, 0.9);
    const dense = await withoutJit(() => train(makeOptimizer, (f) => f));
    assertSame(await train(makeOptimizer, pure), dense);
  });
}

it('an embedding layer trains sparsely', async () => {
  const weightsAfter = async (around) => {
    const layers = [
      tf.layers.embedding({inputDim: ROWS, outputDim: WIDTH, inputLength: 6}),
      tf.layers.flatten(),
      tf.layers.dense({units: 1}),
    ];
    const model = tf.sequential({layers});
    model.compile({optimizer: tf.train.adagrad(0.1), loss: 'meanSquaredError'});
    const [x, y] = [idsOf([16, 6], 'x'), sample([16, 1], 'y')];
    await seedWeights(model).trainOnBatch(x, y);
    await around(() => model.fit(x, y, {epochs: 20, shuffle: false, verbose: 0}));
    return model.getWeights()[0].dataSync();
  };
  const sparse = await weightsAfter(async (fit) => {
    const {heapBytesInUse, heapBytesInCaches} = tf.memory();
    wasmgrad.setMemoryLimit(heapBytesInUse + heapBytesInCaches + ROOM);
    await fit().finally(() => wasmgrad.setMemoryLimit(Infinity));
  });
  const dense = await weightsAfter(withoutJit);
  assert.ok(sparse.every((x, i) => Math.abs(x - dense[i]) < 1e-5));
});

it('a clone of the table, and a gradient that is kept, have their own values', () => {
  const [table, optimizer] = [tf.variable(tf.zeros([ROWS, WIDTH])), tf.train.sgd(1)];
  const step = pure((ids) => {
    const {grads} = tf.variableGrads(() => table.gather(ids).sum(), [table]);
    optimizer.applyGradients(grads);
    return grads[table.name];
  });
  const quiet = pure((ids) => void optimizer.minimize(() => table.gather(ids).sum()));
  const ids = tf.tensor([5], [1], 'int32');
  for (const i of range(WARM_UP + 2)) {
    assert.equal(step(ids).sum().arraySync(), WIDTH);
    const before = table.clone();
    quiet(ids);
    assert.equal(before.sum().arraySync(), -WIDTH * (2 * i + 1));
    assert.equal(table.sum().arraySync(), -WIDTH * (2 * i + 2));
  }
});

it('a step that fails after its update leaves the table and the state as they were', async () => {
  const [table, optimizer] = [newTable(), tf.train.adagrad(0.1)];
  const step = pure((ids, later) => {
    optimizer.minimize(() => table.gather(ids).square().sum(), false, [table]);
    return table.gather(later);
  });
  const ids = idsOf([64], 'failing');
  range(WARM_UP).forEach(() => step(ids, ids.clone()));
  const snapshot = async () => {
    const [, {tensor}] = await optimizer.getWeights();
    return [table.dataSync().slice(), tensor.dataSync().slice()];
  };
  const before = await snapshot();
  const bad = tf.fill([64], ROWS, 'int32');
  withoutLeaks(() => assert.throws(() => withinBytes(ROOM, () => step(ids, bad)), /is not in/));
  assertSame(await snapshot(), before);
});

it('without the pass, the step needs room for the gradient', async () => {
  const [table, optimizer] = [newTable(), tf.train.sgd(0.1)];
  const step = () => optimizer.minimize(() => table.gather([1, 2]).sum(), false, [table]);
  withinBytes(ROOM * 9, step);
  withinBytes(ROOM, step);
  withFlag('WASMGRAD_JIT_SKIP', 'sparse-updates', () =>
    assert.throws(() => withinBytes(ROOM, step), /out of memory/),
  );
});
