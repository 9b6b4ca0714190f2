// Ordinary programs, which meet none of tfjs's faults, run as they do without our patches.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {without} from '../support/graph-oracle.mjs';
import {tf} from '../support/node-entry.mjs';
import {
  assertNear,
  chain,
  column,
  compiled,
  datasetOf,
  ownLayer,
  QUIET,
  times,
} from '../support/training.mjs';

const PATCHES = `training executor freezing penalties softmax-logits sigmoid-logits
  activity-regularizer losses-without-weight optimizer-updates minimize optimizer-iterations replay`;

console.warn = () => {};

/** The form of a result as text, and the numbers in it. */
function takeApart(result) {
  const numbers = [];
  const form = JSON.stringify(result, (_, value) => {
    if (value instanceof tf.Tensor) return {tensor: value.arraySync()};
    if (typeof value !== 'number') return value;
    numbers.push(value);
    return 0;
  });
  return {form, numbers};
}

function runsAsBefore(title, program) {
  it(title, async () => {
    const ours = takeApart(await program());
    const stock = takeApart(await without(PATCHES.replace(/\s+/g, ' '), program));
    assert.equal(ours.form, stock.form);
    assert.ok(ours.numbers.length > 0);
    ours.numbers.forEach((value, i) => assertNear([value], [stock.numbers[i]], 1e-4));
  });
}

const waves = (...shape) => tf.range(0, tf.util.sizeFromShape(shape)).sin().reshape(shape);
const seeded = (seed) => tf.initializers.glorotNormal({seed});
const dense = (units, options) =>
  tf.layers.dense({units, kernelInitializer: seeded(units), ...options});
const classes = (count) => tf.range(0, count).mod(3);
const hot = (count) => tf.oneHot(classes(count).toInt(), 3).toFloat();
const batches = (...sizes) => datasetOf(...sizes.map((n) => ({xs: waves(n, 4), ys: hot(n)})));

const classifier = (options) =>
  compiled(
    chain(dense(5, {inputShape: [4], activation: 'tanh'}), dense(3, {activation: 'softmax'})),
    {optimizer: 'adam', loss: 'categoricalCrossentropy', metrics: ['accuracy'], ...options},
  );

const HOOKS = ['Train', 'Epoch', 'Batch'].flatMap((part) => [`on${part}Begin`, `on${part}End`]);
const recorder = (events) =>
  Object.fromEntries(
    HOOKS.map((hook) => [hook, (...args) => void events.push([hook, takeApart(args)])]),
  );

/** All that a program can see of a run. `train` gets the model, and the options. */
async function observe(train, options, model = classifier()) {
  const events = [];
  const {epoch, history, params} = await train(model, {
    ...QUIET,
    callbacks: recorder(events),
    ...options,
  });
  const {iterations} = model.optimizer;
  return {events, epoch, history, params, iterations, weights: model.getWeights()};
}
const fit = (model, options) => model.fit(waves(10, 4), hot(10), options);
const fitDataset = (model, options) => model.fitDataset(batches(4, 4, 2), {epochs: 2, ...options});

describe('fit', () => {
  for (const [title, options] of Object.entries({
    defaults: () => ({}),
    'enough steps to be replayed': () => ({batchSize: 3, epochs: 12}),
    initialEpoch: () => ({epochs: 4, initialEpoch: 2}),
    'no epochs': () => ({epochs: 0}),
    validationSplit: () => ({batchSize: 2, epochs: 2, validationSplit: 0.3}),
    validationData: () => ({batchSize: 4, validationData: [waves(5, 4), hot(5)]}),
    'both kinds of validation': () => ({
      validationSplit: 0.5,
      validationData: [waves(5, 4), hot(5)],
    }),
    classWeight: () => ({batchSize: 4, classWeight: {0: 1, 1: 2, 2: 5}}),
    'a shuffle within one batch': () => ({shuffle: true, epochs: 2}),
    'null for each option': () => ({
      ...{batchSize: null, epochs: null, callbacks: null, classWeight: null, sampleWeight: null},
      ...{validationData: null, validationSplit: null, initialEpoch: null, yieldEvery: null},
    }),
    'an empty list of callbacks': () => ({callbacks: []}),
  })) {
    runsAsBefore(title, () => observe(fit, options()));
  }

  it('visits each sample once in an epoch, in a new order each time', async () => {
    const seen = [];
    const spy = ownLayer(
      (x) => {
        seen.push(...x.dataSync());
        return x.clone();
      },
      {inputShape: [1]},
    );
    const x = tf.range(0, 50).reshape([50, 1]);
    await compiled(chain(spy, times(1))).fit(x, x, {verbose: 0, epochs: 2, batchSize: 16});
    const epochs = [seen.slice(0, 50), seen.slice(50)];
    assert.notDeepEqual(...epochs);
    for (const order of epochs) assertNear([order.sort((a, b) => a - b)], x);
  });

  it('refuses what tfjs refuses', async () => {
    const model = classifier();
    await assert.rejects(fit(model, {batchSize: 0}), /batchSize/);
    await assert.rejects(model.fit(waves(10, 4), hot(9)), /same number of samples/);
    await assert.rejects(chain(times(1)).fit(column(1), column(1)), /compile/);
    const first = fit(model, QUIET);
    await assert.rejects(fit(model, QUIET), /another fit/);
    assert.equal((await first).epoch.length, 1);
  });
});

describe('fitDataset', () => {
  for (const [title, options] of Object.entries({
    defaults: () => ({}),
    'batchesPerEpoch and initialEpoch': () => ({batchesPerEpoch: 1, epochs: 3, initialEpoch: 1}),
    'too few batches': () => ({batchesPerEpoch: 2}),
    classWeight: () => ({classWeight: {0: 1, 1: 2, 2: 5}}),
    'tensors to validate on': () => ({
      validationData: [waves(5, 4), hot(5)],
      validationBatchSize: 2,
    }),
    'a dataset to validate on': () => ({validationData: batches(3, 2, 4), validationBatches: 2}),
  })) {
    runsAsBefore(title, () => observe(fitDataset, options()));
  }
});

runsAsBefore('evaluate, evaluateDataset and trainOnBatch', async () => {
  const model = classifier();
  return [
    model.metricsNames,
    model.evaluate(waves(10, 4), hot(10), {batchSize: 3, verbose: 0}),
    await model.evaluateDataset(batches(4, 1)),
    await model.evaluateDataset(batches(4, 1), {batches: 1}),
    await model.evaluateDataset(batches(4, 1), {batches: 5}),
    await model.evaluateDataset(await batches(4, 1).iterator(), {}),
    await model.trainOnBatch(waves(3, 4), hot(3)),
    classifier({metrics: undefined}).evaluate(waves(2, 4), hot(2)),
  ];
});

for (const [name, train] of Object.entries({fit, fitDataset})) {
  describe(`the callbacks of ${name}`, () => {
    const withCallbacks = (title, make, options) =>
      runsAsBefore(title, async () => {
        const [seen, model] = [[], classifier()];
        const callbacks = make(seen, model);
        return [
          await observe(train, {batchSize: 4, epochs: 3, callbacks, ...options}, model),
          seen,
        ];
      });

    withCallbacks('may be a list of objects', (seen) => [recorder(seen), recorder(seen)]);
    withCallbacks('may be an object with any other members', (seen) => ({
      ...recorder(seen),
      setModel() {},
    }));
    withCallbacks('may be instances', (seen) => [
      Object.assign(new (class extends tf.Callback {})(), recorder(seen)),
      new tf.CustomCallback(recorder(seen)),
      tf.callbacks.earlyStopping({monitor: 'loss', minDelta: 10}),
    ]);
    withCallbacks('may stop training through the model that they are given', (seen, {model}) => {
      class Stopper extends tf.Callback {
        onBatchEnd(batch) {
          seen.push(this.model === model, this.params.epochs);
          this.model.stopTraining = batch === 1;
        }
      }
      return new Stopper();
    });
    withCallbacks('may stop training through the Sequential', (_, model) => ({
      onEpochEnd: (epoch) => void (model.stopTraining = epoch === 1),
    }));
    withCallbacks('may add logs, and use the model', (_, model) => ({
      onEpochEnd(_, logs) {
        logs.own = model.evaluate(waves(2, 4), hot(2))[0].arraySync();
        logs.guess = model.predict(waves(1, 4)).dataSync()[0];
      },
    }));
    withCallbacks(
      'may change the learning rate and the optimizer',
      (_, model) => ({
        onEpochEnd(epoch) {
          if (epoch === 10) model.optimizer.learningRate = 0.01;
          if (epoch === 15) model.optimizer = tf.train.sgd(0.1);
        },
      }),
      {epochs: 20},
    );

    for (const yieldEvery of ['batch', 'epoch', 'never', 20]) {
      const yielding = (seen) => {
        let time = 0;
        return {
          nowFunc: () => (time += 15),
          nextFrameFunc: () => void seen.push('frame'),
          ...(yieldEvery !== 'never' && {onYield: (...args) => void seen.push(args.slice(0, 2))}),
        };
      };
      withCallbacks(`yield with yieldEvery ${yieldEvery}`, yielding, {yieldEvery});
    }
  });
}

it('a callback may compile a Sequential again', async () => {
  const model = compiled(chain(times(1)), {optimizer: 'adam'});
  const [x, y] = [column(1), column(0)];
  await model.fit(x, y, {...QUIET, epochs: 2, callbacks: {onEpochEnd: () => void compiled(model)}});
  await model.fit(x, y, QUIET);
  // Adam's first step is its rate, and each of SGD's takes a fifth.
  assertNear(model.getWeights(), [0.999 * 0.8 * 0.8]);
});

describe('models', () => {
  runsAsBefore('with named inputs and outputs', async () => {
    const inputs = [tf.input({shape: [4], name: 'u'}), tf.input({shape: [1], name: 'v'})];
    const joined = tf.layers.concatenate().apply(inputs);
    const outputs = [dense(3, {name: 'a'}).apply(joined), dense(1, {name: 'b'}).apply(joined)];
    const loss = {a: 'meanSquaredError', b: 'meanAbsoluteError'};
    const model = compiled(tf.model({inputs, outputs}), {loss, metrics: {a: ['accuracy', 'mse']}});
    const [xs, ys] = [
      {v: waves(6, 1), u: waves(6, 4)},
      {b: waves(6, 1), a: hot(6)},
    ];
    const lists = {xs: [xs.u, xs.v], ys: [ys.a, ys.b]};
    const classWeight = {a: {0: 1, 1: 2, 2: 3}};
    const runs = [
      await model.fit(xs, ys, {...QUIET, classWeight}),
      await model.fit(lists.xs, lists.ys, QUIET),
      await model.fitDataset(datasetOf({xs, ys}, lists), {epochs: 1, verbose: 0}),
    ];
    return [runs.map(({history}) => history), model.getWeights()];
  });

  runsAsBefore('with inputs and sparse labels of rank 1', async () => {
    const model = chain(dense(3, {inputShape: [1], activation: 'softmax'}));
    compiled(model, {loss: 'sparseCategoricalCrossentropy', metrics: ['acc', 'ce']});
    return observe((_, options) => model.fit(waves(6), classes(6), options), {}, model);
  });

  runsAsBefore('that are nested, and grow after they were compiled', async () => {
    const model = compiled(chain(chain(dense(5, {inputShape: [4]})), dense(2)));
    await model.fit(waves(3, 4), waves(3, 2), QUIET);
    model.pop();
    model.add(dense(3));
    return observe(fit, {epochs: 2}, compiled(model));
  });

  runsAsBefore('that are stateful', async () => {
    const initializers = {kernelInitializer: seeded(1), recurrentInitializer: seeded(2)};
    const lstm = tf.layers.lstm({
      units: 2,
      stateful: true,
      batchInputShape: [2, 3, 1],
      ...initializers,
    });
    const model = compiled(chain(lstm, dense(1)));
    const options = {...QUIET, batchSize: 2, epochs: 10};
    const callbacks = {onEpochEnd: () => model.resetStates()};
    const {history} = await model.fit(waves(8, 3, 1), waves(8, 1), {...options, callbacks});
    return [history, model.predict(waves(2, 3, 1)), model.predict(waves(2, 3, 1))];
  });

  runsAsBefore('that form a GAN with a class output', async () => {
    const generator = chain(dense(4, {inputShape: [2], activation: 'tanh'}));
    const image = tf.input({shape: [4]});
    const features = dense(5, {activation: 'tanh'}).apply(image);
    const heads = [dense(1, {activation: 'sigmoid'}), dense(3, {activation: 'softmax'})];
    const outputs = heads.map((head) => head.apply(features));
    const discriminator = tf.model({inputs: image, outputs});
    const loss = ['binaryCrossentropy', 'sparseCategoricalCrossentropy'];
    compiled(discriminator, {loss});
    const noise = tf.input({shape: [2]});
    discriminator.trainable = false;
    const judged = discriminator.apply(generator.apply(noise));
    const combined = compiled(tf.model({inputs: noise, outputs: judged}), {loss});
    const losses = [];
    for (let i = 0; i < 20; i++) {
      // tfjs trains a frozen discriminator only if it is thawed for its own step.
      discriminator.trainable = true;
      const fakes = generator.predict(waves(3, 2));
      losses.push(await discriminator.trainOnBatch(fakes, [tf.zeros([3, 1]), classes(3)]));
      discriminator.trainable = false;
      losses.push(await combined.trainOnBatch(waves(3, 2), [tf.ones([3, 1]), classes(3)]));
    }
    return [losses, combined.getWeights()];
  });
});

describe("the user's own", () => {
  const MANY = {batchSize: 4, epochs: 12};

  runsAsBefore('loss and metric, which may change', () => {
    let scale = 1;
    const distance = (y, p) => y.sub(p).abs().mul(scale);
    const model = classifier({loss: (y, p) => distance(y, p).mean(), metrics: [distance]});
    return observe(fit, {...MANY, callbacks: {onEpochEnd: () => void (scale *= 0.9)}}, model);
  });

  runsAsBefore('layer with addLoss', () => {
    let penalty;
    const layer = ownLayer((x) => {
      penalty = tf.keep(x.square().mean());
      return x.mul(2);
    });
    layer.addLoss(() => penalty.mul(0.5));
    return observe(fit, MANY, compiled(chain(dense(3, {inputShape: [4]}), layer)));
  });

  runsAsBefore('optimizer', () => {
    class Slowing extends tf.Optimizer {
      applyGradients(gradients) {
        for (const {name, tensor} of gradients) {
          const variable = tf.engine().registeredVariables[name];
          variable.assign(variable.sub(tensor.div(this.iterations + 1)));
        }
        this.incrementIterations();
      }
    }
    return observe(fit, MANY, classifier({optimizer: new Slowing()}));
  });

  runsAsBefore('subclass of Adam', () => {
    class Clipping extends tf.AdamOptimizer {
      applyGradients(gradients) {
        const clip = ({name, tensor}) => ({name, tensor: tensor.clipByValue(-0.01, 0.01)});
        super.applyGradients(gradients.map(clip));
      }
    }
    return observe(fit, MANY, classifier({optimizer: new Clipping(0.01, 0.9, 0.999)}));
  });
});

describe('functions of tfjs as arguments', () => {
  for (const name of Object.keys(tf.losses).filter((key) => !/compute|cosine/.test(key))) {
    runsAsBefore(`tf.losses.${name}`, () =>
      observe(fit, {}, classifier({loss: tf.losses[name], metrics: [tf.losses[name]]})),
    );
  }

  for (const name of Object.keys(tf.metrics).filter((key) => !/prec|recall|r2|sparse/.test(key))) {
    runsAsBefore(`tf.metrics.${name}`, async () => {
      const loss = /Accuracy/.test(name) ? 'meanSquaredError' : tf.metrics[name];
      const model = classifier({loss, metrics: [tf.metrics[name]]});
      const {history} = await model.fit(waves(4, 4), hot(4).add(0.5).div(2.5), QUIET);
      return [history, model.getWeights()];
    });
  }
});
