// saveCheckpoint and loadCheckpoint.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import {describe, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {outcomeOfSource} from '../support/child.mjs';
import {tf} from '../support/node-entry.mjs';
import {pure, WARM_UP, withFlag} from '../support/replay.mjs';

const {adamw, jit, loadCheckpoint, random, saveCheckpoint, schedules} = tf;
const normal = (...shape) => random.normal(shape, 0, 0.1);
const variablesOf = (...shapes) => shapes.map((shape) => tf.variable(normal(...shape)));
const plain = (f) => () => tf.tidy(f);

function dense(rows, width) {
  const [w, b] = variablesOf([width, width], [width]);
  const layer = (x) => random.dropout(x.matMul(w).add(b).tanh(), 0.1);
  return [{w, b}, () => layer(layer(normal(rows, width)))];
}

/** Each gives its variables and its forward pass. The passes change how these round. */
const NETS = {
  dense: () => dense(8, 32),
  recurrent() {
    const [w, u] = variablesOf([16, 16], [16, 16]);
    const cell = (h) => normal(4, 16).matMul(w).add(h.matMul(u)).tanh();
    return [[w, u], () => range(6).reduce(cell, normal(4, 16))];
  },
  adapter() {
    const [frozen, bias, [down, up]] = [normal(32, 32), normal(32), variablesOf([32, 4], [4, 32])];
    const layer = (x) => x.matMul(frozen).add(bias).add(x.matMul(down).matMul(up).mul(1.7));
    return [[down, up], () => layer(normal(8, 32))];
  },
};

const scheduled = () => adamw({learningRate: schedules.warmup(0.01, 7), clipNorm: 0.01});

function start(net, compile, optimizer = scheduled()) {
  random.seed(1);
  const [variables, forward] = net();
  const run = {variables, optimizer, calls: 0};
  const step = compile(() => {
    run.calls++;
    optimizer.minimize(() => forward().square().mean(), false, Object.values(variables));
  });
  run.train = (steps) => (range(steps).forEach(() => step()), Buffer.from(saveCheckpoint(run)));
  return run;
}

const assertSameBytes = (a, b) => assert.ok(Buffer.from(a).equals(b), 'the checkpoints differ');

function assertResumes(make, stops = [0, 1, 5]) {
  const unbroken = make().train(9);
  for (const steps of stops) {
    const bytes = make().train(steps);
    const resumed = make();
    random.seed(99);
    loadCheckpoint(bytes, resumed);
    assertSameBytes(resumed.train(9 - steps), unbroken);
  }
}

describe('a resumed run has the bits of an unbroken one', () => {
  for (const [way, compile] of Object.entries({eager: plain, deferred: jit, replayed: pure})) {
    for (const [name, net] of Object.entries(NETS)) {
      it(`${name}, ${way}`, () => assertResumes(() => start(net, compile)));
    }
  }

  it('in a step that is deferred for its size', () => {
    // Each run must meet the step for the first time, as a new process does.
    const forgetSteps = () => withFlag('WASMGRAD_JIT_SKIP', 'chains', () => large().train(1));
    const large = () => start(() => dense(8192, 32), plain);
    assertResumes(() => (forgetSteps(), large()), [5]);
  });

  it('with a scale of frozen weights, if the pass that folds it is off', () => {
    const net = () => {
      const [frozen, [w]] = [normal(32, 32), variablesOf([8, 32])];
      return [[w], () => w.matMul(frozen).mul(0.3)];
    };
    withFlag('WASMGRAD_JIT_SKIP', 'weights', () => assertResumes(() => start(net, pure), [5]));
  });

  for (const [name, ...settings] of [
    ['sgd', 0.1],
    ['momentum', 0.1, 0.9],
    ['adagrad', 0.1],
    ['adadelta', 1],
    ['adam'],
    ['adamax'],
    ['rmsprop', 0.01, 0.9, 0.5, 1e-7, true],
  ]) {
    it(`with ${name}`, () =>
      assertResumes(() => start(NETS.dense, pure, tf.train[name](...settings)), [4]));
  }

  it('on cpu', async (t) => {
    t.after(() => tf.setBackend('wasmgrad'));
    await tf.setBackend('cpu');
    assertResumes(() => start(NETS.dense, plain), [4]);
  });

  it('when a compiled step goes back, even to before its first step', () => {
    const run = start(NETS.dense, pure, tf.train.adagrad(0.1));
    const [first, middle, last] = [run.train(0), run.train(5), run.train(4)];
    loadCheckpoint(middle, run);
    assertSameBytes(run.train(4), last);
    loadCheckpoint(first, run);
    assertSameBytes(run.train(9), last);
    assert.equal(run.calls, WARM_UP);
  });

  it('in a new process, with other names and with no seed', async () => {
    const program = (before, load) => `
      import * as tf from 'tfjs-backend-wasmgrad/node';
      ${before};
      const model = tf.sequential({layers: [
        tf.layers.dropout({inputShape: [4], rate: 0.5}), tf.layers.batchNormalization(), tf.layers.dense({units: 4})]});
      const run = {variables: model.weights, optimizer: tf.adamw()};
      const loss = () => model.apply(tf.random.normal([8, 4]), {training: true}).square().mean();
      const step = tf.jit(() => void run.optimizer.minimize(loss), {pure: true});
      const train = () => (step(), step(), step(), step(), Buffer.from(tf.saveCheckpoint(run)).toString('hex'));
      ${load};
      console.log('outcome ' + JSON.stringify([train(), train()]));`;
    const [stopped, unbroken] = await outcomeOfSource(program('', ''));
    const [resumed] = await outcomeOfSource(
      program(
        'tf.layers.dense({units: 1}), tf.variable(tf.scalar(1))',
        `tf.loadCheckpoint(Buffer.from('${stopped}', 'hex'), run)`,
      ),
    );
    assert.equal(resumed, unbroken);
  });
});

// Version 1 wrote this file after one step from [1, -2], with the gradient [2, -4].
it('a stored checkpoint still opens', () => {
  const [w, count] = [tf.variable(tf.zeros([2])), tf.variable(tf.scalar(0, 'int32'), false)];
  const optimizer = adamw({learningRate: 0.5, weightDecay: 0, beta1: 0.5, beta2: 0.75, epsilon: 0});
  const bytes = fs.readFileSync(new URL('../stored/checkpoint-1.safetensors', import.meta.url));
  loadCheckpoint(bytes, {variables: {count, blocks: [{w}]}, optimizer});
  assert.deepEqual(
    [w.arraySync(), count.arraySync(), optimizer.iterations, random.getState()],
    [[0.5, -1.5], 7, 1, {seed: 42, draws: 1}],
  );
  // The moments are then g / 4 and 3 g² / 16, and their corrections 3 / 4 and 7 / 16.
  optimizer.applyGradients({[w.name]: tf.zeros([2])});
  const change = 0.5 / 3 / Math.sqrt(3 / 7);
  assert.ok(
    w
      .sub([0.5 - change, -1.5 + change])
      .abs()
      .max()
      .arraySync() < 1e-6,
  );
});

it('loads the variables alone, and leaks nothing', () => {
  const run = start(NETS.dense, plain);
  const [bytes, before] = [run.train(2), run.variables.b.arraySync()];
  run.train(1);
  const {numTensors} = tf.memory();
  loadCheckpoint(saveCheckpoint(run), run);
  loadCheckpoint(bytes, {variables: run.variables});
  assert.equal(tf.memory().numTensors, numTensors);
  assert.deepEqual([run.variables.b.arraySync(), run.optimizer.iterations], [before, 3]);
});

it('a load that fails changes nothing', () => {
  const run = start(NETS.dense, plain);
  const [old, present] = [run.train(2), run.train(2)];
  const {w, b} = run.variables;
  const [longer, integers] = [tf.zeros([33]), tf.zeros([32], 'int32')].map((x) => tf.variable(x));
  const changed = (metadata, without) => {
    const tensors = tf.loadSafetensors(old);
    delete tensors[without];
    return tf.saveSafetensors(tensors, {...tf.safetensorsMetadata(old), ...metadata});
  };
  for (const [bytes, options, error] of [
    [old.subarray(0, -1), {}, /safetensors.*cut short/],
    [tf.saveSafetensors({w}), {}, /saveCheckpoint did not write/],
    [changed({wasmgrad_checkpoint: '2'}), {}, /version 2 .* Upgrade/],
    [changed({iterations: '-1'}), {}, /iterations .* damaged/],
    [changed({generator: '{'}), {}, /generator .* damaged/],
    [changed({generator: '{}'}), {}, /setState/],
    [changed({}, 'optimizer/v/b'), {}, /has no optimizer\/v\/b/],
    [old, {variables: {w}}, /has variables\/b, for which there is no place/],
    [old, {variables: {w, b, longer}}, /has no variables\/longer/],
    [old, {variables: {w, b: longer}}, /float32\[32\] in the file.*float32\[33\]/],
    [old, {variables: {w, b: integers}}, /variable is int32/],
    [old, {variables: {w, b: tf.zeros([32])}}, /variables.b is not a variable/],
    [old, {optimizer: tf.train.adam()}, /optimizer is AdamW.*, not Adam/],
  ]) {
    const {numTensors} = tf.memory();
    assert.throws(() => loadCheckpoint(bytes, {...run, ...options}), error);
    assert.equal(tf.memory().numTensors, numTensors);
    assertSameBytes(saveCheckpoint(run), present);
  }
});

it('a load that runs out of memory changes nothing', () => {
  const run = start(() => dense(1, 1024), plain);
  const [old, present] = [run.train(1), run.train(1)];
  // Two of the three tensors of 4 MiB fit.
  tf.setMemoryLimit(tf.memory().heapBytesInUse + 9 * 2 ** 20);
  try {
    assert.throws(() => loadCheckpoint(old, run), /memory/i);
  } finally {
    tf.setMemoryLimit(Infinity);
  }
  assertSameBytes(saveCheckpoint(run), present);
});

it('a save refuses what would not resume', () => {
  const run = start(NETS.dense, plain);
  run.train(1);
  const {w, b} = run.variables;
  class Own extends tf.AdamOptimizer {}
  for (const [options, error] of [
    [{variables: [w]}, /not among the variables/],
    [{variables: {'a.b': w, a: {b}}}, /two variables have the path a.b/],
    [{variables: undefined}, /variables is not a variable/],
    [{optimizer: new Own(0.1, 0.9, 0.99)}, /no code of your own/],
  ]) {
    assert.throws(() => saveCheckpoint({...run, ...options}), error);
  }
});
