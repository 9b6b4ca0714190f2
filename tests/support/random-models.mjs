// Small random layers models, with masks, branches, nested models and shared layers. It imports no
// tfjs, so that stock tfjs can build the same models in a process of its own.
import {range} from './arrays.mjs';
import {Random} from './random.mjs';

/** The size of nearly every axis. A mask on the wrong axis then gives wrong values, and no error. */
const N = 3;

class Builder {
  count = 0;

  constructor(tf, seed) {
    Object.assign(this, {tf, random: new Random(seed)});
  }

  layer(type, options) {
    return this.tf.layers[type]({name: `${type}_${this.count++}`, ...options});
  }

  recurrent(options) {
    const type = this.random.pick(['simpleRNN', 'gru', 'lstm']);
    const goBackwards = this.random.chance(0.2);
    return this.layer(type, {units: N, recurrentInitializer: 'zeros', goBackwards, ...options});
  }

  /** A layer that keeps the shape of a vector or a sequence. */
  pointwise() {
    const [type, options] = this.random.pick([
      ['dense', {units: N, activation: 'tanh'}],
      ['dense', {units: N, kernelConstraint: this.random.chance(0.2) ? 'nonNeg' : undefined}],
      ['leakyReLU'],
      ['elu'],
      ['reLU'],
      ['softmax', {axis: -1}],
      ['batchNormalization'],
      ['layerNormalization'],
    ]);
    return this.layer(type, options);
  }

  /** The steps that may follow a tensor, by its rank. Each is a function of it and of its peers. */
  steps(depth) {
    const {random} = this;
    const then = (type, options) => (x) => this.layer(type, options).apply(x);
    const dense = then('dense', {units: N});
    const merge = (x, peers) => {
      const type = random.pick(['add', 'multiply', 'average', 'maximum', 'concatenate']);
      const others = range(random.chance(0.8) ? 1 : 2).map(() => random.pick(peers));
      const y = this.layer(type).apply(random.shuffle([x, ...others]));
      return type === 'concatenate' ? dense(y) : y;
    };
    const nested = (x) => (depth < 2 ? this.model([x.shape], depth + 1).apply(x) : dense(x));
    const shared = (x, peers) => {
      const layer = x.rank === 3 ? this.recurrent({returnSequences: true}) : this.pointwise();
      const first = layer.apply(x);
      const second = layer.apply(random.pick([first, peers[0]]));
      return merge(dense(dense(second)), [first]);
    };
    const pointwise = (x) => {
      const layer = this.pointwise();
      const isTrained = layer.getClassName() === 'BatchNormalization' && random.chance();
      return layer.apply(x, isTrained ? {training: true} : {});
    };
    const distributed = (x) => {
      const shape = [null, ...x.shape.slice(2)];
      const inner = x.rank === 4 ? this.recurrent({returnSequences: true}) : this.pointwise();
      const layer = depth < 1 && random.chance(0.3) ? this.model([shape], 2) : inner;
      return this.layer('timeDistributed', {layer}).apply(x);
    };
    const recurrent = (x) => this.recurrent({returnSequences: random.chance(0.7)}).apply(x);
    const bidirectional = (x) => {
      const layer = this.recurrent({returnSequences: random.chance(0.7)});
      return then('bidirectional', {layer, mergeMode: random.pick(['sum', 'mul'])})(x);
    };
    const encoderDecoder = (x, peers) => {
      const options = {units: N, recurrentInitializer: 'zeros', returnSequences: random.chance()};
      const stateful = x.shape[0] !== null && random.chance();
      const encoder = this.layer('lstm', {...options, returnState: true, stateful});
      const [, ...initialState] = encoder.apply(x);
      return this.layer('lstm', options).apply(random.pick(peers), {initialState});
    };
    const joined = (x, peers) => {
      const y = this.layer('concatenate', {axis: -2}).apply([x, random.pick(peers)]);
      return dense(then('flatten')(y));
    };
    const common = [pointwise, pointwise, merge, nested, shared];
    return {
      2: [...common, then('repeatVector', {n: N}), then('repeatVector', {n: N})],
      3: [
        ...common,
        ...[recurrent, recurrent, recurrent, bidirectional, encoderDecoder, distributed, joined],
        then('masking'),
        then('globalAveragePooling1d'),
        then('globalMaxPooling1d'),
        then('conv1d', {filters: N, kernelSize: 2, padding: 'same'}),
        then('permute', {dims: [2, 1]}),
      ],
      4: [
        distributed,
        merge,
        then('masking'),
        then('depthwiseConv2d', {kernelSize: 2, padding: 'same', dilationRate: random.int(1, 2)}),
        then('separableConv2d', {
          filters: N,
          kernelSize: 2,
          padding: 'same',
          depthMultiplier: random.int(1, 2),
          dataFormat: random.pick(['channelsLast', 'channelsFirst']),
        }),
        (x) => then('timeDistributed', {layer: this.recurrent()})(x),
        (x) =>
          then('cropping2D', {
            cropping: [
              [1, 2],
              [2, 1],
            ],
          })(then('upSampling2d', {interpolation: 'bilinear'})(x)),
      ],
    };
  }

  /** Rank 2 holds tokens at the top, and features in a nested model. */
  start(input, depth) {
    if (input.rank === 2 && depth === 0) {
      const options = {inputDim: 4, outputDim: N, maskZero: this.random.chance(0.85)};
      return this.layer('embedding', options).apply(input);
    }
    return depth === 0 && this.random.chance(0.7) ? this.layer('masking').apply(input) : input;
  }

  model(shapes, depth) {
    const {tf, random} = this;
    const name = `model_${this.count++}`;
    if (shapes.length === 1 && shapes[0].length === 3 && random.chance(0.3)) {
      const first = this.layer(random.pick(['masking', 'reLU']), {batchInputShape: shapes[0]});
      const middle =
        depth < 2 && random.chance(0.3) ? this.sequenceModel(shapes) : this.pointwise();
      const last = random.chance(0.7)
        ? this.recurrent({returnSequences: random.chance()})
        : this.layer('globalAveragePooling1d');
      return tf.sequential({name, layers: [first, middle, last]});
    }
    const inputs = shapes.map((batchShape) => tf.input({batchShape, name: `in_${this.count++}`}));
    const tips = inputs.map((input) => this.start(input, depth));
    const made = [...tips];
    for (let left = random.int(tips.length, depth ? 2 : 5), i = 0; left > 0; left--, i++) {
      const x = tips[i % tips.length];
      const peers = made.filter(({rank}) => rank === x.rank);
      made.push((tips[i % tips.length] = random.pick(this.steps(depth)[x.rank])(x, peers)));
    }
    // tfjs declares a wrong shape for these two, so no layer can follow them there.
    const resized = (x) => {
      const size = {height: random.int(2, 4), width: 2};
      return this.layer(random.pick(['resizing', 'centerCrop']), size).apply(x);
    };
    const isResized = (x) => depth === 0 && x.rank === 4 && random.chance(0.3);
    return tf.model({name, inputs, outputs: tips.map((x) => (isResized(x) ? resized(x) : x))});
  }

  sequenceModel([batchInputShape]) {
    const layer = this.recurrent({returnSequences: true, batchInputShape});
    return this.tf.sequential({name: `model_${this.count++}`, layers: [layer]});
  }
}

export function randomModel(tf, seed) {
  const builder = new Builder(tf, seed);
  const {random} = builder;
  const batch = random.chance(0.15) ? N : null;
  const shapes = range(random.int(1, 2)).map(() => [
    batch,
    ...Array(random.pick([1, 1, 2, 2, 3])).fill(N),
  ]);
  const model = builder.model(shapes, 0);
  for (const weight of model.weights) {
    const {data} = random.floats(weight.shape, weight.name.includes('variance') ? 0.5 : -1, 1);
    tf.tidy(() => weight.read().assign(tf.tensor(data, weight.shape)));
  }
  return model;
}

/** The outputs for inputs in which some steps are zeros, or undefined if the model fails on them. */
export function predictionOf(tf, model) {
  const random = new Random('inputs');
  try {
    return tf.tidy(() => {
      const inputs = model.inputs.map(({shape: [, ...inner]}, i) => {
        const shape = [N, ...inner];
        const values = shape.length === 2 ? random.ints(shape, 1, 3) : random.floats(shape);
        const kept = i ? [0, 1, 1, 1, 0, 1, 1, 1, 0] : [1, 0, 0, 1, 1, 0, 0, 1, 1];
        const keptShape = shape.map((_, axis) => (axis < 2 ? N : 1));
        return tf.mul(tf.tensor(values.data, shape), tf.tensor(kept, keptShape));
      });
      return [model.predict(inputs)].flat().flatMap((y) => Array.from(y.dataSync()));
    });
  } catch {
    return undefined;
  }
}

/** A saved model as plain JSON. */
export async function fileOf(tf, model) {
  let saved;
  await model.save(tf.io.withSaveHandler(async (artifacts) => ((saved = artifacts), {})));
  const weightData = Buffer.from(saved.weightData).toString('base64');
  return JSON.parse(JSON.stringify({...saved, weightData}));
}

export function modelOf(tf, file) {
  const weightData = Uint8Array.from(Buffer.from(file.weightData, 'base64')).buffer;
  return tf.loadLayersModel(tf.io.fromMemory({...file, weightData}));
}
