// What the benchmark times. A name is GROUP/WORKLOAD.
import {classifier, cnn, lstm, mlp, separable, transformer} from './training.mjs';

/** @typedef {typeof import('@tensorflow/tfjs')} Tf */
/** @typedef {import('@tensorflow/tfjs').Tensor} Tensor */
/** @typedef {import('@tensorflow/tfjs').Tensor4D} Tensor4D */
/** @typedef {() => Tensor | Tensor[] | Promise<Tensor[]>} Step */

/**
 * @typedef {object} Context
 * @property {Tf} tf
 * @property {(shape: number[], low?: number, high?: number) => Tensor} uniform Seeded.
 * @property {(name: string) => Promise<Step>} inference Of a real graph model.
 */

/**
 * @typedef {object} Workload
 * @property {(context: Context) => Step | Promise<Step>} prepare
 * @property {number} [flops] Of a step, by the definition.
 * @property {import('./onnx.mjs').OnnxNode} [onnx] The same step for ONNX Runtime.
 */

/**
 * @param {number[][]} shapes
 * @param {(tf: Tf, ...inputs: Tensor4D[]) => Tensor} op
 * @returns {Workload}
 */
const call = (shapes, op) => ({
  prepare({tf, uniform}) {
    const inputs = shapes.map((shape) => /** @type {Tensor4D} */ (uniform(shape)));
    return () => op(tf, ...inputs);
  },
});

/** @type {(name: 'acosh' | 'erf' | 'reciprocal', low: number, high: number) => Workload} */
const gradient = (name, low, high) => ({
  prepare({tf, uniform}) {
    const [x, dy] = [uniform([2 ** 18], low, high), uniform([2 ** 18])];
    return () => tf.grad((v) => tf[name](v))(x, dy);
  },
});

/** @type {(transA: number, transB: number) => Workload} */
function squareProduct(transA, transB) {
  const shapes = [0, 1].map(() => [512, 512]);
  return {
    ...call(shapes, (tf, a, b) => tf.matMul(a, b, transA > 0, transB > 0)),
    flops: 2 * 512 ** 3,
    onnx: {type: 'Gemm', shapes, attributes: {transA, transB}},
  };
}

/** @type {(channels: number, depthwise: boolean) => Workload} */
function convolution(channels, depthwise) {
  const outputs = depthwise ? 1 : channels;
  const shapes = [
    [1, 56, 56, channels],
    [3, 3, channels, outputs],
  ];
  return {
    ...call(shapes, (tf, x, w) => (depthwise ? tf.depthwiseConv2d : tf.conv2d)(x, w, 1, 'same')),
    flops: 2 * 56 * 56 * 9 * channels * outputs,
    onnx: {
      type: 'Conv',
      shapes,
      attributes: {pads: [1, 1, 1, 1], group: depthwise ? channels : 1},
      inputOrders: [[0, 3, 1, 2], depthwise ? [2, 3, 0, 1] : [3, 2, 0, 1]],
      outputOrder: [0, 2, 3, 1],
    },
  };
}

/** @type {(name: string) => Workload} */
const model = (name) => ({prepare: ({inference}) => inference(name)});

const BATCHES = [
  [32, 128, 64],
  [32, 64, 128],
];

/** @type {Record<string, Workload>} */
export const WORKLOADS = {
  'grad/acosh': gradient('acosh', 1.1, 9),
  'grad/erf': gradient('erf', -3, 3),
  'grad/reciprocal': gradient('reciprocal', 0.5, 4),
  'gemm/512': squareProduct(0, 0),
  'gemm/512-transposeA': squareProduct(1, 0),
  'gemm/512-transposeB': squareProduct(0, 1),
  'gemm/batched': {
    ...call(BATCHES, (tf, a, b) => tf.matMul(a, b)),
    flops: 2 * 32 * 128 * 64 * 128,
    onnx: {type: 'MatMul', shapes: BATCHES},
  },
  'conv/3x3': convolution(64, false),
  'conv/depthwise': convolution(128, true),
  'op/bias-add': call([[1024, 256], [256]], (tf, x, bias) => tf.add(x, bias)),
  'op/tanh': call([[2 ** 18]], (tf, x) => tf.tanh(x)),
  'op/sum-rows': call([[1024, 512]], (tf, x) => tf.sum(x, 0)),
  'op/softmax': call([[512, 512]], (tf, x) => tf.softmax(x)),
  'op/transpose': call([[8, 56, 56, 32]], (tf, x) => tf.transpose(x, [0, 3, 1, 2])),
  'op/resize': call([[1, 480, 640, 3]], (tf, x) => tf.image.resizeBilinear(x, [256, 256])),
  'tiny/add-100-times': call([[4], [4]], (tf, sum, term) => {
    for (let i = 0; i < 100; i++) sum = tf.add(sum, term);
    return sum;
  }),
  'train/mlp': classifier([128, 784], mlp),
  'train/lstm': classifier([32, 20, 64], lstm),
  'train/transformer': transformer({batch: 8, length: 64, width: 128, heads: 4}),
  'convtrain/cnn': classifier([32, 28, 28, 1], cnn),
  'convtrain/separable': classifier([16, 32, 32, 3], separable),
  'infer/blazeface': model('blazeface'),
  'infer/facemesh': model('facemesh'),
  'infer/movenet': model('movenet-lightning'),
  'infer/selfie': model('selfie'),
};

/**
 * Besides the table, `model/NAME` is any of the real graph models.
 * @param {string} name
 */
export const workloadNamed = (name) => WORKLOADS[name] ?? model(name.replace('model/', ''));

/**
 * tfjs-backend-wasm cannot train a convolution.
 * @param {string} name
 */
export const baselineOf = (name) => (name.startsWith('convtrain/') ? 'cpu' : 'wasm');

/** tfjs-backend-wasm cannot run the first, and gets the second wrong: see check-models.mjs. */
export const WITHOUT_BASELINE = 'model/facemesh-attention';
export const WITH_WRONG_BASELINE = 'model/handtrack';
