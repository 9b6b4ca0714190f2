// The patches of recurrent layers and wrappers. oracle.test.mjs compares whole models with Keras.
import assert from 'node:assert/strict';
import {it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {growthOf, mends} from '../support/mended.mjs';
import {tf} from '../support/node-entry.mjs';

const {layers} = tf;
const net = (...list) => tf.sequential({layers: list});
const constant = (value) => tf.initializers.constant({value});
const steps = (...values) => tf.tensor(values, [1, values.length, 1]);
const TRAINING = {training: true};

/** Its state is the sum of its inputs. */
const SUMMING = {
  units: 1,
  activation: 'linear',
  kernelInitializer: 'ones',
  recurrentInitializer: 'ones',
};

mends(
  'gru',
  'dropout spares the state that a shut update gate hands on',
  () => {
    const options = {recurrentInitializer: 'zeros', biasInitializer: constant(30)};
    const gru = layers.gru({units: 16, recurrentDropout: 0.5, ...options});
    return gru.apply(tf.zeros([1, 3, 1]), {...TRAINING, initialState: tf.ones([1, 16])});
  },
  Array(16).fill(1),
);

it("a GRU's gates and candidate see the dropped inputs", () => {
  const cell = layers.gruCell({
    ...SUMMING,
    dropout: 0.25,
    recurrentDropout: 0.5,
    dropoutFunc: (ones, rate) => ones.mul(rate),
  });
  cell.build([1, 1]);
  // They see 2 / 4 and 1 / 2. Both gates are 0.2 × 1 + 0.5, and the candidate is 0.5 + 0.7 × 0.5.
  const [state] = cell.call([tf.tensor([[2]]), tf.tensor([[1]])], TRAINING);
  assert.ok(Math.abs(state.dataSync()[0] - (0.7 * 1 + 0.3 * 0.85)) < 1e-6);
});

mends(
  'gru-reset-after',
  'the bias has a second row',
  () => net(layers.gru({inputShape: [1, 1], units: 2, resetAfter: true})).weights[2].shape,
  [2, 6],
);

const dropping = () =>
  layers.rnn({cell: [layers.simpleRNNCell({...SUMMING, dropout: 0.5})], returnSequences: true});

mends(
  'cell-dropout',
  'a cell drops nothing once training is over',
  () => {
    const rnn = dropping();
    rnn.apply(steps(1, 1), TRAINING);
    return rnn.apply(steps(1, 1));
  },
  [1, 2],
);

mends(
  'sequence-dropout',
  'all the steps of a sample share one mask',
  () => {
    const sums = dropping()
      .apply(tf.ones([200, 3, 1]), TRAINING)
      .arraySync();
    return [...new Set(sums.map(String))].sort();
  },
  ['0,0,0', '2,4,6'],
);

const DROPOUT = {dropout: 0.25, recurrentDropout: 0.25};
const DROPPING = {
  simpleRNN: [{units: 4}, [8, 3, 4]],
  gru: [{units: 4}, [8, 3, 4]],
  lstm: [{units: 4}, [8, 3, 4]],
  convLstm2d: [{filters: 2, kernelSize: 2}, [2, 2, 3, 3, 2]],
};
for (const [type, [options, shape]] of Object.entries(DROPPING)) {
  mends(
    'cell-dropout',
    `${type} draws new masks from our generator, and keeps none`,
    () => {
      const [layer, x] = [layers[type]({...options, ...DROPOUT}), tf.ones(shape)];
      layer.build(shape);
      layer.built = true;
      const run = () => tf.tidy(() => layer.apply(x, TRAINING).dataSync().join());
      const before = tf.memory().numTensors;
      const [first, again] = range(2).map(() => (tf.random.seed(1), run()));
      return [first === again, first === run(), tf.memory().numTensors - before];
    },
    [true, false, 0],
  );
}

const stateful = () => layers.simpleRNN({...SUMMING, batchInputShape: [1, 2, 1], stateful: true});

mends(
  'stateful-variables',
  'training leaks no state',
  () => {
    const [model, x] = [net(stateful()), steps(1, 1)];
    return growthOf(() => model.apply(x, TRAINING).dispose());
  },
  0,
);

it('a state can be read, set and reset, and a wrong one changes nothing', () => {
  const layer = layers.lstm({units: 1, batchInputShape: [1, 2, 1], stateful: true});
  net(layer);
  const read = () => layer.states.map((state) => state.dataSync()[0]);
  const given = [tf.tensor([[2]]), tf.tensor([[3]])];
  layer.states = given;
  assert.deepEqual(read(), [2, 3]);
  assert.throws(() => layer.resetStates([given[1], tf.ones([2])]), /\[\[1,1\],\[1,1\]\], not/);
  assert.throws(() => layer.resetStates(given[1]), /has states of/);
  assert.deepEqual(read(), [2, 3]);
  layer.resetStates();
  assert.deepEqual(read(), [0, 0]);
  assert.ok(!given[0].isDisposed);
  assert.throws(() => layers.lstm({units: 1}).resetStates(), /not stateful/);
});

for (const [title, make] of Object.entries({
  'a layer': stateful,
  'a wrapper': () => layers.bidirectional({layer: stateful(), batchInputShape: [1, 2, 1]}),
})) {
  mends('dispose-states', title, () => growthOf(() => net(make()).dispose()), 0);
}

mends(
  'bidirectional-states',
  'each direction takes its half of the states',
  () => {
    const layer = layers.bidirectional({layer: stateful(), batchInputShape: [1, 2, 1]});
    const model = net(layer);
    layer.resetStates([tf.tensor([[10]]), tf.tensor([[20]])]);
    return model.predict(steps(1, 2));
  },
  [13, 23],
);

mends(
  'bidirectional-states',
  'one object of arguments serves two calls',
  () => {
    const layer = layers.bidirectional({layer: layers.simpleRNN(SUMMING)});
    const kwargs = {initialState: [tf.tensor([[10]]), tf.tensor([[20]])]};
    layer.apply(steps(0), kwargs);
    return layer.apply(steps(1, 2), kwargs);
  },
  [13, 23],
);

mends(
  'recurrent-arguments',
  'a call with an initial state is saved with its other arguments',
  () => {
    const inputs = [tf.input({shape: [2, 1]}), tf.input({shape: [1]})];
    const y = layers.simpleRNN(SUMMING).apply(inputs[0], {initialState: inputs[1], ...TRAINING});
    return tf.model({inputs, outputs: y}).getConfig().layers.at(-1).inboundNodes[0][0][3];
  },
  TRAINING,
);

it('a model refuses the arguments that it would ignore', () => {
  const x = tf.input({shape: [2, 1]});
  for (const kwargs of [{mask: tf.input({shape: [2]})}, {initialState: tf.ones([1, 1])}]) {
    assert.throws(() => layers.simpleRNN(SUMMING).apply(x, kwargs), /In a model, \w+ takes its/);
  }
});

const PENALISED = {...SUMMING, kernelRegularizer: tf.regularizers.l2({l2: 3})};
const dense = (options) => layers.dense({units: 1, kernelInitializer: 'ones', ...options});
/** Each with how many penalised kernels it has, and how many weights. */
const COMPOSITES = {
  simpleRNN: [() => PENALISED, 1, 3],
  rnn: [() => ({cell: range(2).map(() => layers.simpleRNNCell(PENALISED))}), 2, 6],
  bidirectional: [() => ({layer: layers.simpleRNN(PENALISED)}), 2, 6],
  timeDistributed: [() => ({layer: net(dense({...PENALISED, inputShape: [1]}))}), 1, 2],
};
for (const [type, [optionsOf, kernels, weights]] of Object.entries(COMPOSITES)) {
  const make = (more) => net(layers[type]({inputShape: [2, 1], ...optionsOf(), ...more}));
  mends('penalties', type, () => tf.addN(make().calculateLosses()), [3 * kernels]);
  if (type === 'rnn') continue;
  mends(
    'inner-freezing',
    `${type} is made frozen, and then unfrozen`,
    () => {
      const [layer] = make({trainable: false}).layers;
      const frozen = [layer.trainable, layer.trainableWeights.length];
      layer.trainable = true;
      return [...frozen, layer.trainable, layer.trainableWeights.length];
    },
    [false, 0, true, weights],
  );
}

mends(
  'penalties',
  'a layer in two wrappers counts once',
  () => {
    const layer = dense(PENALISED);
    const wrapped = () => layers.timeDistributed({layer, inputShape: [2, 1]});
    return tf.addN(net(wrapped(), wrapped()).calculateLosses());
  },
  [3],
);

mends(
  'stacked-cells-weights',
  'getWeights gives what setWeights took',
  () => {
    const rnn = layers.rnn({inputShape: [2, 1], ...COMPOSITES.rnn[0]()});
    rnn.cell.setWeights(net(rnn).weights.map(({shape}, i) => tf.fill(shape, i)));
    return tf.concat(rnn.cell.getWeights().map((weight) => weight.flatten()));
  },
  range(6),
);

mends(
  'time-distributed',
  'a batch norm takes its statistics over all steps',
  () => {
    const layer = layers.timeDistributed({layer: layers.batchNormalization({epsilon: 1e-9})});
    return layer.apply(steps(1, 3), TRAINING);
  },
  [-1, 1],
);

mends(
  'time-distributed',
  'the inner layer takes its initial weights',
  () => {
    const layer = dense({useBias: false, weights: [tf.tensor([[5]])]});
    return layers.timeDistributed({layer}).apply(steps(1, 3));
  },
  [5, 15],
);
