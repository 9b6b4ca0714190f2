// Rows of a single op, and the large products among them.
import {stepTimer} from '../timing.mjs';

/** @typedef {import('../backend.mjs').Case} Case */
/** @typedef {import('@tensorflow/tfjs').Tensor} Tensor */
/** @typedef {(tf: import('../backend.mjs').Tf, ...inputs: any[]) => Tensor | Tensor[]} Op */
/** @typedef {number[] | ((context: import('../backend.mjs').Context) => Tensor)} Input */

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
    return stepTimer(context, step, {unread});
  };

/** @type {(shape: number[], low: number, high: number) => Input} */
export const between = (shape, low, high) => (context) => context.uniform(shape, low, high);

/** @typedef {Case & {flops: number}} Product Its operations are counted by the definition. */

/** @type {(flops: number, inputs: Input[], op: Op) => Product} */
const product = (flops, inputs, op) => Object.assign(call(inputs, op, {unread: true}), {flops});

/** @type {(batch: number[], sizes: number[], transposes?: boolean[]) => Product} */
function matMul(batch, [rows, depth, columns], [transposeA, transposeB] = []) {
  const a = transposeA ? [depth, rows] : [rows, depth];
  const b = transposeB ? [columns, depth] : [depth, columns];
  const flops = batch.reduce((total, size) => total * size, 2 * rows * depth * columns);
  const shapes = [a, b].map((shape) => [...batch, ...shape]);
  return product(flops, shapes, (tf, x, y) => tf.matMul(x, y, transposeA, transposeB));
}

/** @type {(op: 'conv2d' | 'depthwiseConv2d', channels: number, outputs: number) => Product} */
function convolution(op, channels, outputs) {
  const [image, filter] = [
    [1, 56, 56, channels],
    [3, 3, channels, outputs],
  ];
  const flops = 2 * 56 * 56 * 9 * channels * outputs;
  return product(flops, [image, filter], (tf, x, w) => tf[op](x, w, 1, 'same'));
}

/** @type {Record<string, Product>} */
export const PRODUCTS = {
  'matMul/512': matMul([], [512, 512, 512]),
  'matMul/512-transposeA': matMul([], [512, 512, 512], [true, false]),
  'matMul/512-transposeB': matMul([], [512, 512, 512], [false, true]),
  'matMul/1-row': matMul([], [1, 512, 512]),
  'matMul/8-rows': matMul([], [8, 512, 512]),
  'matMul/batched': matMul([32], [128, 64, 128]),
  'conv/3x3': convolution('conv2d', 64, 64),
  'conv/depthwise': convolution('depthwiseConv2d', 128, 1),
};
