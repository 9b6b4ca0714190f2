// Large single ops, and inference with real graph models.
import {runModel, seededInputs} from '../../lib/model-inputs.mjs';
import {timeStep} from '../timing.mjs';

/** @typedef {import('../measure.mjs').Case} Case */
/** @typedef {import('@tensorflow/tfjs').Tensor} Tensor */
/** @typedef {(tf: import('../measure.mjs').Tf, ...inputs: any[]) => Tensor | Tensor[]} Op */
/** @typedef {number[] | ((context: import('../measure.mjs').Context) => Tensor)} Input */

/**
 * @typedef {object} Product
 * @property {Op} op
 * @property {number} flops By the definition.
 * @property {import('./onnx.mjs').OnnxNode} onnx The same op for ONNX Runtime, with the shapes.
 */

/**
 * @param {Input[]} inputs A shape stands for values in [-1, 1).
 * @param {Op} op
 * @param {object} [options]
 * @param {number} [options.calls] How many make one step.
 * @param {boolean} [options.unread] Leaves out the copy of the result into JavaScript.
 * @returns {Case}
 */
export const call =
  (inputs, op, {calls = 1, unread} = {}) =>
  (context) => {
    const tensors = inputs.map((x) => (Array.isArray(x) ? context.uniform(x) : x(context)));
    const step = () => {
      for (let i = 1; i < calls; i++) op(context.tf, ...tensors);
      return op(context.tf, ...tensors);
    };
    return timeStep(context, step, {unread});
  };

/** @type {(shape: number[], low: number, high: number) => Input} */
export const between = (shape, low, high) => (context) => context.uniform(shape, low, high);

/** @type {(name: 'acosh' | 'erf' | 'reciprocal', low: number, high: number) => Case} */
const gradient = (name, low, high) =>
  call([between([2 ** 18], low, high), [2 ** 18]], (tf, x, dy) =>
    tf.grad((v) => tf[name](v))(x, dy),
  );

/** @type {(transA: number, transB: number) => Product} */
const squareProduct = (transA, transB) => ({
  op: (tf, a, b) => tf.matMul(a, b, transA > 0, transB > 0),
  flops: 2 * 512 ** 3,
  onnx: {type: 'Gemm', shapes: [0, 1].map(() => [512, 512]), attributes: {transA, transB}},
});

/** @type {(channels: number, depthwise: boolean) => Product} */
function convolution(channels, depthwise) {
  const outputs = depthwise ? 1 : channels;
  return {
    op: (tf, x, w) => (depthwise ? tf.depthwiseConv2d : tf.conv2d)(x, w, 1, 'same'),
    flops: 2 * 56 * 56 * 9 * channels * outputs,
    onnx: {
      type: 'Conv',
      shapes: [
        [1, 56, 56, channels],
        [3, 3, channels, outputs],
      ],
      attributes: {pads: [1, 1, 1, 1], group: depthwise ? channels : 1},
      inputOrders: [[0, 3, 1, 2], depthwise ? [2, 3, 0, 1] : [3, 2, 0, 1]],
      outputOrder: [0, 2, 3, 1],
    },
  };
}

/** @type {Record<string, Product>} */
export const PRODUCTS = {
  'gemm/512': squareProduct(0, 0),
  'gemm/512-transposeA': squareProduct(1, 0),
  'gemm/512-transposeB': squareProduct(0, 1),
  'gemm/batched': {
    op: (tf, a, b) => tf.matMul(a, b),
    flops: 2 * 32 * 128 * 64 * 128,
    onnx: {
      type: 'MatMul',
      shapes: [
        [32, 128, 64],
        [32, 64, 128],
      ],
    },
  },
  'conv/3x3': convolution(64, false),
  'conv/depthwise': convolution(128, true),
};

/** @type {Record<string, Case>} */
export const OPS = {
  'grad/acosh': gradient('acosh', 1.1, 9),
  'grad/erf': gradient('erf', -3, 3),
  'grad/reciprocal': gradient('reciprocal', 0.5, 4),
  ...Object.fromEntries(
    Object.entries(PRODUCTS).map(([name, {op, onnx}]) => [name, call(onnx.shapes, op)]),
  ),
  'op/bias-add': call([[1024, 256], [256]], (tf, x, bias) => tf.add(x, bias)),
  'op/tanh': call([[2 ** 18]], (tf, x) => tf.tanh(x)),
  'op/sum-rows': call([[1024, 512]], (tf, x) => tf.sum(x, 0)),
  'op/softmax': call([[512, 512]], (tf, x) => tf.softmax(x)),
  'op/transpose': call([[8, 56, 56, 32]], (tf, x) => tf.transpose(x, [0, 3, 1, 2])),
  'op/resize': call([[1, 480, 640, 3]], (tf, x) => tf.image.resizeBilinear(x, [256, 256])),
  'tiny/add-100-times': call([[4], [4]], (tf, a, b) => tf.add(a, b), {calls: 100}),
};

/** @type {(name: string) => Case} */
export const graphModel = (name) => async (context) => {
  const model = context.jit(await context.loadModel(name));
  const inputs = seededInputs(context.tf, model);
  return timeStep(context, () => runModel(model, inputs));
};

/** @type {Record<string, Case>} */
export const INFERENCE = {
  'infer/blazeface': graphModel('blazeface'),
  'infer/facemesh': graphModel('facemesh'),
  'infer/movenet': graphModel('movenet-lightning'),
  'infer/selfie': graphModel('selfie'),
};
