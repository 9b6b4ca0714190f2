// jit(model), for layers models and graph models.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {describe, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {wasmgrad} from '../support/backend.mjs';
import {graphTopology} from '../support/graphs.mjs';
import {assertAsEager, pure, sample, seedWeights, WARM_UP} from '../support/replay.mjs';

const tf = createRequire(import.meta.url)('@tensorflow/tfjs');
const {layers} = tf;
const QUIET = {shuffle: false, verbose: 0};
const x = sample([22, 3], 'x');
const y = tf
  .oneHot(
    range(22).map((i) => i % 2),
    2,
  )
  .toFloat();

/** A custom layer with a weight. `counted` counts its calls, and so the runs of its model. */
function gain(counted) {
  class Gain extends layers.Layer {
    static className = 'Gain';
    build() {
      this.gain = this.addWeight('gain', [1], 'float32', tf.initializers.ones());
    }
    call = counted((inputs) => [inputs].flat()[0].mul(this.gain.read().exp()));
  }
  tf.serialization.registerClass(Gain);
  return new Gain({});
}

const stack = (counted) => [
  layers.dense({inputShape: [3], units: 4, useBias: false, kernelRegularizer: 'l1l2'}),
  layers.batchNormalization(),
  gain(counted),
  layers.dense({units: 2, activation: 'softmax'}),
];

const KINDS = {
  sequential: (counted) => tf.sequential({layers: stack(counted)}),
  functional(counted) {
    const inputs = tf.input({shape: [3]});
    return tf.model({inputs, outputs: stack(counted).reduce((h, layer) => layer.apply(h), inputs)});
  },
};

function compiled(model, optimizer = tf.train.momentum(0.05, 0.9)) {
  model.compile({optimizer, loss: 'categoricalCrossentropy', metrics: ['accuracy', 'mse']});
  return model;
}

const batches = () =>
  tf.data.array(range(5)).map((i) => ({xs: x.slice(4 * i, 4), ys: y.slice(4 * i, 4)}));
const historyOf = ({history}) => Object.values(history);

/** Each has the number of programs that it needs, and its use of a compiled model. */
const USES = {
  'fit, with a short last batch and validation': [
    3,
    async (model) =>
      historyOf(await model.fit(x, y, {...QUIET, epochs: 6, batchSize: 5, validationSplit: 0.2})),
  ],
  'fit, with class weights': [
    2,
    async (model) =>
      historyOf(
        await model.fit(x, y, {...QUIET, epochs: 5, batchSize: 8, classWeight: {0: 1, 1: 3}}),
      ),
  ],
  'fit, with callbacks that predict and set the learning rate': [
    2,
    async (model) => {
      const seen = [];
      const onBatchEnd = (batch, {loss}) => {
        model.optimizer.setLearningRate(0.1 / (seen.length + 1));
        seen.push([loss, tf.keep(model.predict(x))]);
      };
      await model.fit(x, y, {...QUIET, epochs: 5, batchSize: 11, callbacks: {onBatchEnd}});
      return seen;
    },
  ],
  fitDataset: [
    2,
    async (model) =>
      historyOf(
        await model.fitDataset(batches(), {epochs: 3, verbose: 0, validationData: batches()}),
      ),
  ],
  async trainOnBatch(model) {
    const losses = [];
    for (const i of range(8)) losses.push(await model.trainOnBatch(x.slice(i, 6), y.slice(i, 6)));
    return losses;
  },
  evaluate: (model) => model.evaluate(x, y, {batchSize: 2}),
  evaluateDataset: (model) => model.evaluateDataset(batches(), {}),
  'predict, over many batches': [2, (model) => model.predict(x, {batchSize: 3})],
  predictOnBatch: (model) => range(6).map((i) => model.predictOnBatch(x.slice(i, 4))),
  execute: (model) =>
    range(6).map((i) => model.execute(x.slice(i, 4), [model.layers.at(-2).output.name])),
};

for (const [kind, make] of Object.entries(KINDS)) {
  describe(`a ${kind} model`, () => {
    Object.entries(USES).forEach(([title, entry]) => {
      const [programs, use] = Array.isArray(entry) ? entry : [1, entry];
      for (const order of ['before', 'after']) {
        it(`${title}, with jit ${order} compile`, () =>
          assertAsEager(programs * WARM_UP, async (jit, counted) => {
            const plain = seedWeights(make(counted));
            const model = order === 'before' ? compiled(jit(plain)) : jit(compiled(plain));
            return [await use(model), model.getWeights()];
          }));
      }
    });

    const CHANGES = {
      'another loss': (model) => model.compile({optimizer: 'sgd', loss: 'meanAbsoluteError'}),
      'a frozen layer': (model) => ((model.layers.at(-1).trainable = false), compiled(model)),
      'a layer frozen without compile': (model) => (model.layers.at(-1).trainable = false),
      'new weights': (model) => model.setWeights(model.getWeights().map((w) => w.mul(0.5))),
      'another optimizer': (model) => (model.optimizer = tf.train.sgd(0.3)),
    };
    for (const [title, change] of Object.entries(CHANGES)) {
      it(`follows ${title}`, () =>
        assertAsEager(6 * WARM_UP, async (jit, counted) => {
          const model = compiled(jit(seedWeights(make(counted))));
          const seen = [];
          for (const i of range(12)) {
            if (i === 6) change(model);
            seen.push(await model.trainOnBatch(x, y), model.evaluate(x, y), model.predict(x));
          }
          return seen;
        }));
    }

    it('goes on training after it is saved and loaded', () =>
      assertAsEager(2 * WARM_UP, async (jit, counted) => {
        const model = compiled(jit(seedWeights(make(counted))), tf.train.adam(0.01));
        await model.fit(x, y, {...QUIET, epochs: 6});
        let saved;
        await model.save(
          tf.io.withSaveHandler((files) => ((saved = files), {})),
          {includeOptimizer: true},
        );
        const loaded = jit(await tf.loadLayersModel(tf.io.fromMemory(saved)));
        return [
          historyOf(await loaded.fit(x, y, {...QUIET, epochs: 6})),
          loaded.optimizer.iterations,
        ];
      }));

    it('leaks nothing, and dispose frees its programs', async () => {
      const census = () => [
        tf.memory().numTensors,
        tf.backend().numDataIds(),
        tf.memory().heapBytesInUse,
      ];
      const before = census();
      const model = compiled(pure(make((f) => f)), 'adam');
      await model.fit(x, y, {...QUIET, epochs: 6, validationSplit: 0.2});
      range(6).forEach(() => model.predict(x).dispose());
      assert.equal(wasmgrad.jit.explain(model).match(/^return/gm).length, 3);
      model.dispose();
      assert.deepEqual(census(), before);
    });
  });
}

it('a sequential model may get its layers after jit, and lose one', () =>
  assertAsEager(Infinity, (jit, counted) => {
    const model = jit(tf.sequential());
    const predictions = () => (
      model.build(),
      seedWeights(model),
      range(6).map(() => model.predict(x))
    );
    const seen = stack(counted).map((layer) => (model.add(layer), predictions()));
    model.pop();
    return [seen, predictions()];
  }));

it('a model with several inputs and outputs, and an inner model, replays', () =>
  assertAsEager(4 * WARM_UP, async (jit, counted) => {
    const inputs = range(2).map(() => tf.input({shape: [3]}));
    const inner = jit(KINDS.sequential(counted));
    const outputs = [
      inner.apply(layers.add().apply(inputs)),
      layers.dense({units: 3}).apply(inputs[1]),
    ];
    const model = jit(seedWeights(tf.model({inputs, outputs})));
    model.compile({optimizer: 'sgd', loss: ['categoricalCrossentropy', 'meanSquaredError']});
    const history = await model.fit([x, x.square()], [y, x], {...QUIET, epochs: 6, batchSize: 8});
    return [historyOf(history), model.predict([x, x.neg()], {batchSize: 4})];
  }));

for (const [name, first, data] of [
  [
    'an embedding',
    () => layers.embedding({inputShape: [4], inputDim: 3, outputDim: 2, maskZero: true}),
    (i) => sample([5, 4], i).add(1).floor(),
  ],
  [
    'a masking layer',
    () => layers.masking({inputShape: [4, 1]}),
    (i) => sample([5, 4, 1], i).relu(),
  ],
]) {
  it(`the mask of ${name} follows the data`, () =>
    assertAsEager(2 * WARM_UP, async (jit, counted) => {
      const model = tf.sequential({layers: [first(), layers.lstm({units: 2}), gain(counted)]});
      jit(seedWeights(model)).compile({optimizer: 'sgd', loss: 'meanSquaredError'});
      const seen = [];
      for (const i of range(7))
        seen.push(await model.trainOnBatch(data(i), y.slice(0, 5)), model.predict(data(-i)));
      return seen;
    }));
}

it('a stateful RNN is replayed, and keeps its state', () =>
  assertAsEager(WARM_UP, (jit, counted) => {
    const cell = layers.gru({batchInputShape: [2, 3, 1], units: 2, stateful: true});
    const model = jit(seedWeights(tf.sequential({layers: [cell, gain(counted)]})));
    return range(10).map(
      (i) => (i === 7 && model.resetStates(), model.predict(sample([2, 3, 1], i))),
    );
  }));

it('bad input gets the same error as without jit', () => {
  const errorsOf = (model) =>
    [[tf.ones([2, 4])], [[x, x]], [x, {batchSize: 0}], [tf.ones([0, 3])]].map((args) => {
      try {
        return model.predict(...args).shape;
      } catch (error) {
        return error.message;
      }
    });
  const model = KINDS.functional((f) => f);
  const expected = errorsOf(model);
  assert.deepEqual(errorsOf(wasmgrad.jit(model)), expected);
});

it('a graph model replays, and follows a weight that is replaced', async () => {
  const nodes = [
    ['p', 'MatMul', ['x', 'w']],
    ['y', 'Relu', ['p']],
  ];
  let model;
  await assertAsEager(Infinity, async (jit) => {
    const {data, specs} = await tf.io.encodeWeights({w: sample([3, 2], 'w')});
    const files = {
      modelTopology: graphTopology(['w'], nodes),
      weightSpecs: specs,
      weightData: data,
    };
    model = jit(await tf.loadGraphModel(tf.io.fromMemory(files)));
    return range(12).map((i) => {
      if (i === 6) model.weights.w[0] = tf.keep(sample([3, 2], 'other'));
      return [model.predict(x.add(i)), model.execute({x: x.sub(i)}, ['p', 'y'])];
    });
  });
  assert.equal(wasmgrad.jit.explain(model).match(/^return/gm).length, 2);
});
