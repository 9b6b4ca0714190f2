// What only the exports of the entry /tfjs can compile: graph models, and three of tfjs's random ops.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {wayOf} from '../support/activity.mjs';
import {range, total} from '../support/arrays.mjs';
import {graphTopology} from '../support/graphs.mjs';
import {pure, WARM_UP, watchWarnings, withFlag} from '../support/replay.mjs';

const tf = await import('tfjs-backend-wasmgrad/tfjs');

describe('a graph model with no call of jit', () => {
  const x = tf.tensor([[2]]);
  const valueOf = (model, input = x) => model.predict(input).dataSync()[0];

  /** It gives op(3 x), and has run often enough to be replayed. */
  function used(op = 'Neg') {
    const model = tf.loadGraphModelSync({
      modelTopology: graphTopology(
        ['w'],
        [
          ['p', 'MatMul', ['x', 'w']],
          ['y', op, ['p']],
        ],
      ),
      weightSpecs: [{name: 'w', shape: [1, 1], dtype: 'float32'}],
      weightData: Float32Array.of(3).buffer,
    });
    range(18).forEach(() => model.predict(x).dispose());
    return model;
  }

  it('is replayed, and dispose frees its program', async () => {
    const before = tf.memory().heapBytesInUse;
    const model = used();
    const run = () => tf.tidy(() => assert.equal(valueOf(model), -6));
    assert.equal(await wayOf(run), 'replayed');
    assert.match(tf.jit.explain(model), /^execute\(.*^return/ms);
    model.dispose();
    assert.equal(tf.memory().heapBytesInUse, before);
  });

  it('follows a weight that is replaced, or made trainable', () => {
    const model = used();
    model.weights.w[0] = tf.tensor([[4]]);
    range(8).forEach(() => assert.equal(valueOf(model), -8));
    const [w] = tf.trainable(model);
    for (const n of range(8)) {
      w.assign(tf.tensor([[n + 1]]));
      assert.equal(valueOf(model), -2 * (n + 1));
    }
  });

  it('follows an input that is a variable', () => {
    const [model, input] = [used(), tf.variable(x)];
    range(20).forEach(() => valueOf(model, input));
    input.assign(tf.tensor([[5]]));
    assert.equal(valueOf(model, input), -15);
  });

  it('is eager with a registered op, and deferred under jit', async (t) => {
    const warnings = watchWarnings(t);
    let factor = 1;
    tf.registerOp('Scale', ({inputs}) => inputs[0].mul(factor));
    const model = used('Scale');
    factor = 2;
    assert.equal(await wayOf(() => assert.equal(valueOf(model), 12)), 'eager');
    assert.match(tf.jit.explain(model), /registered the op Scale/);
    tf.jit(model);
    for (factor of range(6)) assert.equal(valueOf(model), 6 * factor);
    assert.equal(await wayOf(() => valueOf(model)), 'deferred');
    assert.deepEqual(warnings(), []);
  });

  it('keeps what its initializer has made', () => {
    const topology = graphTopology(
      [],
      [
        ['made', 'Placeholder', []],
        ['y', 'Add', ['x', 'made']],
      ],
    );
    const model = tf.loadGraphModelSync({
      modelTopology: topology,
      modelInitializer: {
        node: [
          {name: 'w', op: 'Const'},
          {name: 'minus', op: 'Neg', input: ['w']},
        ],
      },
      initializerSignature: {outputs: {minus: {name: 'minus', resourceId: 1}}},
      signature: {
        inputs: {x: {name: 'x'}, made: {name: 'made', resourceId: 1}},
        outputs: {y: {name: 'y'}},
      },
      weightSpecs: [{name: 'w', shape: [1, 1], dtype: 'float32'}],
      weightData: Float32Array.of(3).buffer,
    });
    range(20).forEach(() => assert.equal(valueOf(model), -1));
  });

  it('is eager while KEEP_INTERMEDIATE_TENSORS is on', async () => {
    const model = used();
    const run = () => withFlag('KEEP_INTERMEDIATE_TENSORS', true, () => valueOf(model));
    assert.equal(await wayOf(run), 'eager');
    assert.deepEqual(model.getIntermediateTensors().p[0].arraySync(), [[6]]);
  });
});

describe('under pure', () => {
  const COUNT = 20_000;
  /** Each has a draw, its mean and its deviation. */
  const DRAWS = {
    randomNormal: [(seed) => tf.randomNormal([COUNT], 3, 2, 'float32', seed), 3, 2],
    randomUniform: [(seed) => tf.randomUniform([COUNT], 1, 7, 'float32', seed), 4, Math.sqrt(3)],
    multinomial: [(seed) => tf.multinomial(tf.log([1, 0, 4]), COUNT, seed), 1.6, 0.8],
  };
  for (const [name, [draw, mean, deviation]] of Object.entries(DRAWS)) {
    it(`${name} replays with new numbers, which are those of an eager run`, (t) => {
      const warnings = watchWarnings(t);
      let runs = 0;
      const f = pure(() => (runs++, draw()));
      const drawsOf = (g) => (tf.random.seed(4), range(WARM_UP + 2).map(() => [...g().dataSync()]));
      const draws = drawsOf(f);
      assert.deepEqual([runs, warnings()], [WARM_UP, []]);
      assert.equal(new Set(draws.map(String)).size, WARM_UP + 2);
      assert.equal(`${draws}`, `${drawsOf(draw)}`);

      const z = draws.at(-1).map((value) => (value - mean) / deviation);
      const bound = 5 / Math.sqrt(COUNT);
      assert.ok(Math.abs(total(z) / COUNT) < bound);
      assert.ok(Math.abs(total(z.map((value) => value ** 2)) / COUNT - 1) < 1.5 * bound);
    });

    it(`${name} keeps to a seed of its own`, () => {
      const f = pure(() => draw(7));
      const draws = range(WARM_UP + 2).map(() => `${f().dataSync()}`);
      assert.deepEqual([...new Set(draws)], [`${draw(7).dataSync()}`]);
    });
  }
});
