// Whole jobs, written as a user of tfjs would. The folder peers has the same for the others.
import {jobTimer} from '../timing.mjs';

/** @typedef {import('../backend.mjs').Case} Case */
/** @typedef {import('../backend.mjs').Tf['layers']} Layers */
/** @typedef {import('@tensorflow/tfjs').layers.Layer} Layer */
/** @typedef {import('@tensorflow/tfjs').SymbolicTensor} SymbolicTensor */
/** @typedef {import('@tensorflow/tfjs').Tensor} Tensor */
/** @typedef {(layers: Layers, input: SymbolicTensor) => SymbolicTensor} Network */

const VOCABULARY = 100;

/** Without `jit`, a model may run 16 steps as they are, before it is recorded and replayed. */
const MODEL_WARM_UP_STEPS = 20;

/** @type {(input: SymbolicTensor | SymbolicTensor[], ...layers: Layer[]) => SymbolicTensor} */
export const through = (input, ...layers) =>
  /** @type {SymbolicTensor} */ (
    layers.reduce((/** @type {any} */ h, layer) => layer.apply(h), input)
  );

/**
 * An epoch of `model.fit` with Adam.
 * @param {object} data
 * @param {number[]} data.shape Of a batch.
 * @param {number} data.steps
 * @param {number} [data.classes] Without them, the network has to reproduce its input.
 * @param {boolean} [data.tokens] Whether the inputs are indices into the vocabulary.
 * @param {Network} network A classifier's last layer is added to it.
 * @returns {Case}
 */
export const fit =
  ({shape: [batchSize, ...shape], steps, classes, tokens}, network) =>
  ({tf, jit, uniform}) => {
    const inputs = tf.input({shape});
    const body = network(tf.layers, inputs);
    const head = classes ? [tf.layers.dense({units: classes, activation: 'softmax'})] : [];
    const model = tf.model({inputs, outputs: through(body, ...head)});
    model.compile({
      optimizer: tf.train.adam(1e-3),
      loss: classes ? 'categoricalCrossentropy' : 'meanSquaredError',
      metrics: classes ? ['accuracy'] : [],
    });
    jit(model);

    const count = batchSize * steps;
    const x = tokens
      ? uniform([count, ...shape], 0, VOCABULARY - 1).floor()
      : uniform([count, ...shape]);
    const y = classes ? tf.oneHot(tf.range(0, count).mod(classes).toInt(), classes).toFloat() : x;
    return jobTimer({steps, warmUpSteps: MODEL_WARM_UP_STEPS}, async () => {
      const options = {batchSize, shuffle: false, verbose: 0};
      const {history} = await model.fit(x, y, {...options, yieldEvery: 'never'});
      return Number(history.loss[0]);
    });
  };

/**
 * A loop that reads the result of every step.
 * @param {import('../backend.mjs').Context} context
 * @param {import('../timing.mjs').Job} job
 * @param {(index: number) => Tensor} step
 */
export const loopTimer = ({tf}, job, step) =>
  jobTimer(job, () => {
    let result = NaN;
    for (let i = 0; i < job.steps; i++) result = tf.tidy(() => step(i).dataSync()[0]);
    return result;
  });

/** Chooses an action for one observation at a time. @type {Case} */
function policy(context) {
  const {tf, jit} = context;
  const inputs = tf.input({shape: [8]});
  const hidden = [64, 64].map((units) => tf.layers.dense({units, activation: 'tanh'}));
  const outputs = through(inputs, ...hidden, tf.layers.dense({units: 4}));
  const model = jit(tf.model({inputs, outputs}));
  return loopTimer(context, {steps: 200, learns: false}, (i) => {
    const observation = Float32Array.from({length: 8}, (_, k) => (i + k) / 200);
    return /** @type {Tensor} */ (model.predict(tf.tensor2d(observation, [1, 8])));
  });
}

/** Fits a network to the differential equation u'' + 4u = 1. @type {Case} */
function physicsInformed(context) {
  const {tf, jit, uniform} = context;
  const [first, second, last] = [1, 32, 32].map((inputs, i) => {
    const outputs = i < 2 ? 32 : 1;
    const weights = tf.variable(uniform([inputs, outputs], -0.3, 0.3));
    const bias = tf.variable(tf.zeros([outputs]));
    return (/** @type {Tensor} */ h) => h.matMul(weights).add(bias);
  });
  /** @param {Tensor} t */
  const u = (t) => last(second(first(t).tanh()).tanh());
  const times = tf.linspace(0, 1, 64).expandDims(1);
  const residual = () => tf.grad(tf.grad(u))(times).add(u(times).mul(4)).sub(1);
  const adam = tf.train.adam(1e-3);
  const step = jit(() => adam.minimize(() => residual().square().mean(), true));
  return loopTimer(context, {steps: 20}, () => /** @type {Tensor} */ (step()));
}

/** @type {(cell: 'lstm' | 'gru') => Case} */
const recurrent = (cell) =>
  fit({shape: [16, 40], steps: 4, classes: 10, tokens: true}, (layers, input) =>
    through(
      input,
      layers.embedding({inputDim: VOCABULARY, outputDim: 32}),
      layers[cell]({units: 64, recurrentActivation: 'sigmoid'}),
    ),
  );

/** @type {Network} */
function resnet(layers, input) {
  /** @type {(filters: number, kernelSize: number, strides: number) => Layer[]} */
  const normalized = (filters, kernelSize, strides) => [
    layers.conv2d({filters, kernelSize, strides, padding: 'same', useBias: false}),
    layers.batchNormalization(),
  ];
  let h = through(input, ...normalized(16, 3, 1), layers.reLU());
  for (const filters of [16, 32, 64]) {
    const strides = filters / Number(h.shape[3]);
    const branch = [
      ...normalized(filters, 3, strides),
      layers.reLU(),
      ...normalized(filters, 3, 1),
    ];
    const shortcut = strides > 1 ? normalized(filters, 1, strides) : [];
    h = through([through(h, ...branch), through(h, ...shortcut)], layers.add(), layers.reLU());
  }
  return through(h, layers.globalAveragePooling2d({}));
}

/** Two pre-norm transformer blocks, with one head. @type {Network} */
function attention(layers, input) {
  const units = 64;
  /** @type {(h: SymbolicTensor, branch: SymbolicTensor) => SymbolicTensor} */
  const addBack = (h, branch) =>
    through([h, through(branch, layers.dense({units}), layers.dropout({rate: 0.1}))], layers.add());
  let h = through(input, layers.embedding({inputDim: VOCABULARY, outputDim: units}));
  for (let block = 0; block < 2; block++) {
    const normal = through(h, layers.layerNormalization());
    const [q, k, v] = [0, 1, 2].map(() => through(normal, layers.dense({units})));
    const scores = through([q, k], layers.dot({axes: [2, 2]}), layers.softmax({axis: -1}));
    h = addBack(h, through([scores, v], layers.dot({axes: [2, 1]})));
    const widen = layers.dense({units: 4 * units, activation: 'gelu'});
    h = addBack(h, through(h, layers.layerNormalization(), widen));
  }
  return through(h, layers.globalAveragePooling1d());
}

/** @type {Network} */
function autoencoder(layers, input) {
  const halving = /** @type {const} */ ({kernelSize: 3, strides: 2, padding: 'same'});
  return through(
    input,
    layers.conv2d({filters: 16, activation: 'relu', ...halving}),
    layers.separableConv2d({filters: 32, activation: 'relu', ...halving}),
    layers.separableConv2d({filters: 32, activation: 'relu', ...halving, strides: 1}),
    layers.conv2dTranspose({filters: 16, activation: 'relu', ...halving}),
    layers.conv2dTranspose({filters: 3, ...halving}),
  );
}

/** @type {Record<string, Case>} */
export const JOBS = {
  'small/tabular': fit({shape: [32, 16], steps: 50, classes: 3}, (layers, input) =>
    through(input, ...[64, 32].map((units) => layers.dense({units, activation: 'relu'}))),
  ),
  'small/policy': policy,
  'small/pinn': physicsInformed,
  'recurrent/lstm': recurrent('lstm'),
  'recurrent/gru': recurrent('gru'),
  'large/mlp': fit({shape: [64, 784], steps: 10, classes: 10}, (layers, input) =>
    through(
      input,
      layers.dense({units: 256, activation: 'relu'}),
      layers.dropout({rate: 0.2}),
      layers.dense({units: 128, activation: 'relu'}),
    ),
  ),
  'large/cnn': fit({shape: [32, 28, 28, 1], steps: 8, classes: 10}, (layers, input) =>
    through(
      input,
      ...[16, 32].flatMap((filters) => [
        layers.conv2d({filters, kernelSize: 3, activation: 'relu'}),
        layers.maxPooling2d({poolSize: 2}),
      ]),
      layers.dropout({rate: 0.25}),
      layers.flatten(),
    ),
  ),
  'large/resnet': fit({shape: [16, 32, 32, 3], steps: 2, classes: 10}, resnet),
  'large/attention': fit({shape: [8, 64], steps: 2, classes: 10, tokens: true}, attention),
  'large/autoencoder': fit({shape: [16, 32, 32, 3], steps: 4}, autoencoder),
  'large/wide-mlp': fit({shape: [32, 784], steps: 4, classes: 10}, (layers, input) =>
    through(input, ...[1024, 512].map((units) => layers.dense({units, activation: 'relu'}))),
  ),
};
