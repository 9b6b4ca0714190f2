// The patches of masks. oracle.test.mjs compares whole models with Keras.
import {mends} from '../support/mended.mjs';
import {tf} from '../support/node-entry.mjs';

const {layers} = tf;
/** Steps of this value are padding. It is not 0, so a sum shows whether they were skipped. */
const PAD = 9;

/** Masks its input, and then adds 1 to every step. */
function masked(x) {
  const options = {units: 1, kernelInitializer: 'ones', biasInitializer: 'ones'};
  return layers.dense(options).apply(layers.masking({maskValue: PAD}).apply(x));
}

/** Its state is the sum of the steps that are not masked. */
const summing = (options) =>
  layers.simpleRNN({
    units: 1,
    activation: 'linear',
    kernelInitializer: 'ones',
    recurrentInitializer: 'ones',
    ...options,
  });

/** Makes a model of `connect`, and runs it on one sample for each input. */
function predict(connect, ...samples) {
  const values = samples.map((sample) => tf.tensor([sample]).expandDims(-1));
  const inputs = values.map(({shape}) => tf.input({shape: shape.slice(1)}));
  return tf.model({inputs, outputs: connect(...inputs)}).predict(values);
}

for (const type of ['elu', 'leakyReLU', 'thresholdedReLU']) {
  const connect = (x) => summing().apply(layers[type]({theta: 0}).apply(masked(x)));
  mends('mask-through-activations', type, () => predict(connect, [1, PAD, 2]), [5]);
}

// Only the first step is live in both inputs, where they are 2 and 4.
const MERGED = {add: 6, average: 3, maximum: 4, minimum: 2, multiply: 8};
for (const [type, value] of Object.entries(MERGED)) {
  const connect = (...xs) => summing().apply(layers[type]().apply(xs.map(masked)));
  mends('mask-through-merges', type, () => predict(connect, [1, PAD, 1], [3, 3, PAD]), [value]);
}

mends(
  'mask-through-concatenate',
  'the steps of a sequence without a mask all count',
  () => {
    const widen = (x) => layers.concatenate().apply([x, x]);
    const join = (a, b) => layers.concatenate({axis: 1}).apply([masked(a), b].map(widen));
    return predict((a, b) => summing().apply(join(a, b)), [1, PAD], [10, 20, 30]);
  },
  [124],
);

mends(
  'mask-in-softmax',
  'over time, padding gets no weight',
  () => predict((x) => layers.softmax({axis: 1}).apply(masked(x)), [1, PAD, 1]),
  [0.5, 0, 0.5],
);

const average = (x) => layers.globalAveragePooling1d().apply(masked(x));
mends('mask-in-average-pooling', 'skips padding', () => predict(average, [1, PAD, 3]), [3]);
mends('mask-in-average-pooling', 'gives 0 for no step', () => predict(average, [PAD, PAD]), [0]);

mends(
  'masked-steps',
  'zeroOutputForMask',
  () => {
    const layer = summing({returnSequences: true, zeroOutputForMask: true});
    return predict((x) => layer.apply(masked(x)), [1, PAD, 2]);
  },
  [2, 0, 5],
);

mends(
  'masked-steps',
  'ConvLSTM2D skips a masked frame',
  () => {
    const layer = layers.convLstm2d({filters: 1, kernelSize: 1, kernelInitializer: 'ones'});
    const skipped = layer.apply(tf.ones([1, 2, 2, 2, 1]), {mask: tf.tensor([[true, false]])});
    return skipped.sub(layer.apply(tf.ones([1, 1, 2, 2, 1])));
  },
  [0, 0, 0, 0],
);

mends(
  'time-distributed',
  'the mask of an inner model comes out, and reaches the next inner layer',
  () => {
    const sentence = tf.input({shape: [2, 1]});
    const model = tf.model({inputs: sentence, outputs: masked(sentence)});
    const each = (layer, x) => layers.timeDistributed({layer}).apply(x);
    const text = [
      [1, PAD],
      [2, 3],
    ];
    return predict((x) => each(summing(), each(model, x)), text);
  },
  [2, 7],
);
