// A layers model with no call of jit: when it is replayed, and the guards that keep it current.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {afterEach, beforeEach, describe, it, mock} from 'node:test';

import {activityOf, wayOf} from '../support/activity.mjs';
import {range} from '../support/arrays.mjs';
import {wasmgrad} from '../support/backend.mjs';
import {assertAllClose, pure, sample, seedWeights, withoutJit} from '../support/replay.mjs';
import {toArray} from '../support/tensors.mjs';

const tf = createRequire(import.meta.url)('@tensorflow/tfjs');
const {layers} = tf;
const {jit, random} = wasmgrad;
const [x, y] = [sample([8, 3], 'x'), sample([8, 2], 'y')];
/** The model runs 16 times, and is then recorded twice. */
const UNTIL_REPLAY = 18;

beforeEach(() => void mock.method(console, 'warn', () => {}));
afterEach(() => {
  const warnings = console.warn.mock.calls.map((call) => call.arguments[0]);
  mock.restoreAll();
  assert.deepEqual(
    warnings.filter((text) => text.startsWith('wasmgrad')),
    [],
  );
});

function modelOf({dense, middle = layers.dropout({rate: 0.5}), compile} = {}) {
  const kernelRegularizer = tf.regularizers.l2({l2: 0.01});
  const kernelConstraint = tf.constraints.maxNorm({maxValue: 9});
  const first = {
    inputShape: [3],
    units: 4,
    activation: 'tanh',
    kernelRegularizer,
    kernelConstraint,
  };
  const model = tf.sequential({
    layers: [layers.dense({...first, ...dense}), middle, layers.dense({units: 2})],
  });
  model.compile({optimizer: tf.train.momentum(0.01, 0.5), loss: 'meanSquaredError', ...compile});
  return seedWeights(model);
}

const train = (model) => model.trainOnBatch(x, y);

async function repeat(count, action) {
  for (let i = 0; i < count; i++) await action();
}

describe('a stock model', () => {
  const USES = {
    trainOnBatch: train,
    evaluate: (model) => model.evaluate(x, y),
    predict: (model) => model.predict(x),
    execute: (model) => model.execute(x, model.outputs[0].name),
  };
  for (const [name, use] of Object.entries(USES)) {
    it(`is replayed in ${name}, but not in its first 16 calls`, async () => {
      const model = modelOf({compile: {metrics: ['mae']}});
      assert.equal((await activityOf(() => repeat(16, () => use(model)))).programs, 0);
      assert.match(jit.explain(model), /run too few times/);
      await repeat(2, () => use(model));
      assert.equal(await wayOf(() => use(model)), 'replayed');
      assert.match(jit.explain(model), /^return/m);
    });
  }

  const [xs, ys] = [x, y].map((rows) => rows.tile([4, 1]));
  const LONG_USES = {
    fit: (model) => model.fit(x, y, {epochs: 32, verbose: 0}),
    evaluate: (model) => model.evaluate(xs, ys, {batchSize: 1}),
    predict: (model) => model.predict(xs, {batchSize: 1}),
  };
  for (const [name, use] of Object.entries(LONG_USES)) {
    it(`is recorded at once if ${name} knows that many steps are coming`, async () => {
      assert.equal((await activityOf(() => use(modelOf()))).programs, 31);
    });
  }

  it('is replayed in fitDataset', async () => {
    const data = tf.data.array(range(20)).map(() => ({xs: x.clone(), ys: y.clone()}));
    const {programs} = await activityOf(() => modelOf().fitDataset(data, {epochs: 1, verbose: 0}));
    assert.equal(programs, 4);
  });

  it('is not recorded again when it is first evaluated, or fitted', async () => {
    const model = modelOf();
    await repeat(UNTIL_REPLAY, () => train(model));
    model.evaluate(x, y);
    const {compilations} = await activityOf(() => model.fit(x, y, {epochs: 2, verbose: 0}));
    assert.equal(compilations, 0);
  });

  it('is replayed from its fourth call under jit', async () => {
    const model = jit(modelOf());
    await repeat(3, () => train(model));
    assert.equal(await wayOf(() => train(model)), 'replayed');
  });

  it("visits no other model's variables when it is recorded", async () => {
    const [model, other] = [modelOf(), tf.variable(x)];
    // A recording gives data of its own to each variable that it may use.
    await repeat(UNTIL_REPLAY, () => train(model));
    assert.equal(other.dataId, x.dataId);
  });

  it('keeps eight programs for a method', () => {
    const model = jit(modelOf());
    for (const rows of range(12)) range(3).forEach(() => model.predict(tf.ones([rows + 1, 3])));
    assert.equal(jit.explain(model).match(/^return/gm).length, 8);
  });

  it('runs eagerly while WASMGRAD_JIT is off, and under tf.profile', async () => {
    const model = modelOf();
    await repeat(UNTIL_REPLAY, () => train(model));
    assert.equal(await withoutJit(() => wayOf(() => train(model))), 'eager');
    assert.equal(await wayOf(() => tf.profile(() => train(model))), 'eager');
    assert.equal(await wayOf(() => train(model)), 'replayed');
  });

  it('has a gradient, although its predictions are replayed', async () => {
    const model = modelOf();
    const slope = () => toArray(tf.grad((v) => model.predict(v))(x));
    const expected = slope();
    await repeat(UNTIL_REPLAY, () => model.predict(x));
    assert.deepEqual(slope(), expected);
  });

  it("is not misled by a change to its result's shape", () => {
    const model = modelOf();
    for (let i = 0; i <= UNTIL_REPLAY; i++)
      assert.deepEqual(model.predict(x).shape.splice(0), [8, 2]);
  });

  it('follows an input that is a variable', () => {
    const [model, input] = [modelOf(), tf.variable(x)];
    const images = range(2).map((i) => sample(x.shape, i));
    const expected = images.map((image) => toArray(model.predict(image)));
    const actual = range(30).map((i) => {
      input.assign(images[i < 25 ? 0 : 1]);
      return toArray(model.predict(input));
    });
    assertAllClose([actual[24], actual[29]], expected, 'the predictions');
  });

  it('keeps the state of a stateful RNN, until that is reset', async () => {
    const outcome = async () => {
      const rnn = layers.gru({batchInputShape: [8, 3, 1], units: 2, stateful: true});
      const model = seedWeights(tf.sequential({layers: [rnn]}));
      const predict = (i) => toArray(model.predict(sample([8, 3, 1], i)));
      const values = range(26).map((i) => (i === 22 && model.resetStates(), predict(i)));
      return {values, way: await wayOf(predict)};
    };
    const [eager, {values, way}] = [await withoutJit(outcome), await outcome()];
    assertAllClose(values, eager.values, 'the predictions');
    assert.equal(way, 'replayed');
  });

  it('repeats under a seeded Math.random, and under random.seed', async (t) => {
    const weightsAfter = async (seed) => {
      seed();
      const model = tf.sequential({
        layers: [layers.dense({inputShape: [3], units: 2}), layers.dropout({rate: 0.5})],
      });
      model.compile({optimizer: 'sgd', loss: 'meanSquaredError'});
      await model.fit(x, y, {epochs: 8, batchSize: 2, verbose: 0});
      return model.getWeights().map(toArray);
    };
    const seedMath = (state) =>
      t.mock.method(Math, 'random', () => (state = (state * 48271) % 2147483647) / 2147483647);
    // Once random.seed has been called, Math.random no longer counts.
    for (const seed of [seedMath, random.seed]) {
      const first = await weightsAfter(() => seed(1));
      assert.deepEqual(await weightsAfter(() => seed(1)), first);
      assertAllClose(await withoutJit(() => weightsAfter(() => seed(1))), first, 'eagerly');
      assert.notDeepEqual(await weightsAfter(() => seed(2)), first);
      t.mock.restoreAll();
    }
  });
});

/** Trains before and after a change, which must count, and have the same effect as it has eagerly. */
async function assertFollowed(make, change) {
  const outcome = async (changes) => {
    const model = make();
    random.seed(1);
    await repeat(UNTIL_REPLAY + 1, () => train(model));
    const way = await wayOf(() => train(model));
    const undo = changes && change(model);
    try {
      await repeat(4, () => train(model));
    } finally {
      if (typeof undo === 'function') undo();
    }
    return {way, model, weights: model.getWeights().map(toArray)};
  };
  const [unchanged, eager] = await withoutJit(async () => [await outcome(), await outcome(true)]);
  assert.throws(() => assertAllClose(eager.weights, unchanged.weights, ''), 'nothing has changed');
  const compiled = await outcome(true);
  assertAllClose(compiled.weights, eager.weights, 'the weights');
  return compiled;
}

/** Sets a member, and returns a function that sets it back. */
function replace(object, key, make) {
  const before = object[key];
  object[key] = make(before);
  return () => void (object[key] = before);
}

const doubled = (method) =>
  function (...args) {
    return method.apply(this, args).mul(2);
  };

describe('a replayed model follows, and is then replayed again:', () => {
  const CHANGES = {
    "a dropout's rate": ({layers}) => void (layers[1].rate = 0),
    'an activation': ({layers}) => void (layers[0].activation = layers[2].activation),
    "a regulariser's factor": ({layers}) => void (layers[0].kernelRegularizer.l2 = 5),
    "a constraint's limit": ({layers}) => void (layers[0].kernelConstraint.maxValue = 0.1),
    "a weight's constraint": ({weights}) =>
      void (weights[2].constraint = tf.constraints.unitNorm({})),
    'a frozen weight': ({weights}) => void (weights[0].trainable = false),
    'a bias that is dropped': ({layers}) => void (layers[2].bias = null),
    'new weights': (model) => model.setWeights(model.getWeights().map((w) => w.neg())),
    'a learning rate': ({optimizer}) => optimizer.setLearningRate(0.1),
    'another optimizer': (model) => void (model.optimizer = tf.train.sgd(0.1)),
    'another loss': (model) => model.compile({optimizer: 'sgd', loss: 'meanAbsoluteError'}),
  };
  for (const [title, change] of Object.entries(CHANGES)) {
    it(title, async () => {
      const {way, model} = await assertFollowed(modelOf, change);
      await repeat(UNTIL_REPLAY, () => train(model));
      assert.deepEqual([way, await wayOf(() => train(model))], ['replayed', 'replayed']);
    });
  }

  it('a field of a layer in an inner model', () => {
    const inner = () => tf.sequential({layers: [layers.leakyReLU({inputShape: [4]})]});
    const make = () => modelOf({middle: inner()});
    return assertFollowed(make, ({layers}) => void (layers[1].layers[0].alpha = -2));
  });

  it('a member of a list', () => {
    const make = () => modelOf({middle: layers.dropout({rate: 0.5, noiseShape: [8, 4]})});
    return assertFollowed(make, ({layers}) => void (layers[1].noiseShape[0] = 1));
  });
});

describe('a replayed model follows code that comes later:', () => {
  const CHANGES = {
    "a layer's own call": ({layers}) => replace(layers[2], 'call', doubled),
    "a class's call": ({layers}) => replace(Object.getPrototypeOf(layers[2]), 'call', doubled),
    "an activation's class": ({layers}) =>
      replace(Object.getPrototypeOf(layers[0].activation), 'apply', doubled),
    "a regulariser's apply": ({layers}) =>
      replace(layers[0].kernelRegularizer, 'apply', () => (w) => w.sum()),
    'a hook': ({layers}) => layers[2].setCallHook(() => void (layers[1].rate *= 0.5)),
    'an added loss': ({layers}) => layers[2].addLoss(() => layers[2].kernel.read().sum()),
    "the optimizer's own applyGradients": ({optimizer}) =>
      replace(optimizer, 'applyGradients', () => () => {}),
    'a registered kernel'() {
      const ours = tf.getKernel('Tanh', 'wasmgrad');
      tf.registerKernel({...ours, kernelFunc: tf.getKernel('Sin', 'wasmgrad').kernelFunc});
      return () => tf.registerKernel(ours);
    },
    'a registered gradient'() {
      const stock = tf.getGradient('Tanh');
      tf.registerGradient({kernelName: 'Tanh', gradFunc: (dy) => ({x: () => dy.mul(9)})});
      return () => tf.registerGradient(stock);
    },
  };
  for (const [title, change] of Object.entries(CHANGES)) {
    it(title, async () => assert.equal((await assertFollowed(modelOf, change)).way, 'replayed'));
  }
});

describe("a model with the user's own code", () => {
  let factor;
  const scaled = (v) => [v].flat()[0].mul(factor);
  const Dropout = layers.dropout({rate: 0}).constructor;
  const classOf = (instance) => instance.constructor;
  const error = (a, b) => scaled(a.squaredDifference(b).mean(-1));

  class Scale extends layers.Layer {
    static className = 'Scale';
    call(inputs) {
      return scaled(inputs);
    }
  }
  class OwnDropout extends Dropout {
    getNoiseShape() {
      return factor === 1 ? [1, 1] : null;
    }
  }
  class OwnPenalty extends classOf(tf.regularizers.l2({})) {
    apply(w) {
      return scaled(w.square().sum());
    }
  }
  class OwnConstraint extends classOf(tf.constraints.nonNeg()) {
    apply(w) {
      return w.minimum(1 / factor);
    }
  }
  class OwnSgd extends tf.SGDOptimizer {
    applyGradients(gradients) {
      super.applyGradients(gradients.map(({name, tensor}) => ({name, tensor: scaled(tensor)})));
    }
  }
  const changing = (change) => () => {
    const model = modelOf();
    change(model.layers);
    return model;
  };

  /** Each has what `explain` says of it, and a model whose training depends on `factor`. */
  const KINDS = {
    'a layer': [/own class Scale/, () => modelOf({middle: new Scale({})})],
    'a subclass': [/own class OwnDropout/, () => modelOf({middle: new OwnDropout({rate: 0.5})})],
    'a layer in an inner model': [
      /own class Scale/,
      () => modelOf({middle: tf.sequential({layers: [new Scale({inputShape: [4]})]})}),
    ],
    'a regulariser': [
      /OwnPenalty/,
      () => modelOf({dense: {kernelRegularizer: new OwnPenalty({})}}),
    ],
    'a constraint': [
      /OwnConstraint/,
      () => modelOf({dense: {kernelConstraint: new OwnConstraint()}}),
    ],
    'a loss': [/its loss is a function/, () => modelOf({compile: {loss: error}})],
    'an optimizer': [/its optimizer/, () => modelOf({compile: {optimizer: new OwnSgd(0.01)}})],
    'a method': [/a function of the user's own/, changing(([, layer]) => (layer.call = scaled))],
    'a hook': [
      /a function of the user's own/,
      changing(([, layer]) => layer.setCallHook(() => void (layer.rate = 0.5 / factor))),
    ],
    'a method of the model': [
      /a function of the user's own/,
      () => {
        const model = modelOf();
        model.model.calculateLosses = () => [scaled(model.weights[0].read().sum())];
        return model;
      },
    ],
    'an added loss': [
      /a function of the user's own/,
      changing(([layer]) => layer.addLoss(() => scaled(layer.kernel.read().sum()))),
    ],
  };
  for (const [title, [reason, make]] of Object.entries(KINDS)) {
    for (const [expected, compile] of Object.entries({eager: (model) => model, deferred: jit})) {
      it(`is ${expected} with ${title}${compile === jit ? ', under jit' : ''}`, async () => {
        const {way, model} = await assertFollowed(
          () => ((factor = 1), compile(make())),
          () => void (factor = 4),
        );
        assert.equal(way, expected);
        assert.match(jit.explain(model), reason);
      });
    }
  }

  for (const [key, holderIn] of Object.entries({
    getNoiseShape: (model) => Object.getPrototypeOf(model.layers[1]),
    computeGradients: () => tf.Optimizer.prototype,
  })) {
    it(`is not replayed if a class of tfjs has got another ${key}`, async (t) => {
      const model = modelOf();
      const {mock: replaced} = t.mock.method(holderIn(model), key);
      await repeat(24, () => train(model));
      assert.equal(replaced.callCount(), 24);
      assert.match(jit.explain(model), /the user's own/);
    });
  }

  it('is not replayed with a metric, but its predictions are', async () => {
    const model = modelOf({compile: {metrics: [(a) => scaled(tf.onesLike(a).mean(-1))]}});
    for (factor of range(24)) {
      assert.equal((await train(model))[1], factor);
      assert.equal(model.evaluate(x, y)[1].arraySync(), factor);
      model.predict(x);
    }
    assert.match(jit.explain(model), /its metric .* is a function/);
    assert.equal(await wayOf(() => model.predict(x)), 'replayed');
  });

  it('is not replayed with a registered kernel or gradient, which may have state', async () => {
    const [kernel, gradient] = [tf.getKernel('Tanh', 'wasmgrad'), tf.getGradient('Tanh')];
    for (const [kind, register, stock, key, own] of [
      ['kernel', tf.registerKernel, kernel, 'kernelFunc', mock.fn(kernel.kernelFunc)],
      [
        'gradient',
        tf.registerGradient,
        gradient,
        'gradFunc',
        mock.fn((dy) => ({x: () => dy.neg()})),
      ],
    ]) {
      const model = modelOf();
      register({...stock, [key]: own});
      await repeat(24, () => train(model)).finally(() => register(stock));
      assert.ok(own.mock.callCount() >= 24);
      assert.match(jit.explain(model), new RegExp(`registered a ${kind} for Tanh`));
    }
  });

  it('is replayed once it is compiled without that code', async () => {
    const model = modelOf({compile: {loss: error}});
    await repeat(UNTIL_REPLAY, () => train(model));
    model.model.compile({optimizer: 'sgd', loss: 'meanSquaredError'});
    await repeat(UNTIL_REPLAY, () => train(model));
    assert.equal(await wayOf(() => train(model)), 'replayed');
  });

  it('is replayed under pure', async () => {
    const model = pure(modelOf({middle: new Scale({}), compile: {loss: error}}));
    await repeat(3, () => train(model));
    assert.equal(await wayOf(() => train(model)), 'replayed');
  });
});
