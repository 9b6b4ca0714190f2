// Arithmetic, comparisons, logic and activations.
import * as tf from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {magnitude} from '../../ops/magnitude.js';
import {moveAxis, withSize} from '../../patches/layers/layer.js';
import {registry} from '../../patches/layers/options.js';
import {ACTIVATIONS} from '../activations.js';
import type {TensorFunction} from '../options.js';
import {axisIn, broadcast, check, mapSize} from '../shapes.js';
import {asDtype, dtypeOf} from './op.js';
import type {Op, Operand, Ops} from './op.js';

/** Its tensors broadcast against each other. */
function elementwise(parameters: string, dtype: Op['dtype'], run: Op['run']): Op {
  const names = parameters.split(' ');
  const shape = (...values: (Operand | undefined)[]) => {
    if (values[names.indexOf('dtype')]) dtypeOf(values[names.indexOf('dtype')] as never);
    return broadcast(...values.flatMap((x, i) => (x && names[i][0] === '$' ? [x.shape] : [])));
  };
  return {parameters, dtype, shape, run};
}

const unary = (run: (x: Tensor) => Tensor, dtype: Op['dtype'] = 'float32') =>
  elementwise('$x', dtype, run);

const binary = (run: (a: Tensor, b: Tensor) => Tensor, dtype: Op['dtype'] = 'number') =>
  elementwise('$x1 $x2', dtype, run);

const activation = (options: string, run: Op['run']) =>
  elementwise(`$x ${options}`, 'float32', run);

/** The activation of this name that the layers use. */
const named = (name: string) =>
  unary((x) => (new (registry()[name][0])({}) as unknown as TensorFunction).apply(x));

/** Runs a function of rows along one axis, or on all the elements as one row. */
const alongAxis = (run: (x: Tensor) => Tensor) =>
  activation('axis', (x: Tensor, axis?: number) =>
    axis === undefined
      ? tf.reshape(run(tf.reshape(x, [-1])), x.shape)
      : moveAxis(run(moveAxis(x, axisIn(axis, x.rank), -1)), -1, axis),
  );

const converting = (parameters: string) =>
  elementwise(parameters, undefined, (x: Tensor, dtype?: string) => asDtype(x, dtype));

function clip(x: Tensor, min?: Tensor, max?: Tensor): Tensor {
  const raised = min ? tf.maximum(x, min) : x;
  return max ? tf.minimum(raised, max) : raised;
}

function relu(x: Tensor, slope = 0, max?: number, threshold = 0): Tensor {
  const above = max === undefined ? x : tf.minimum(x, max);
  return tf.where(tf.greater(x, threshold), above, tf.mul(tf.sub(x, threshold), slope));
}

function where(condition: Tensor, a: Tensor, b: Tensor): Tensor {
  const dtype = tf.upcastType(a.dtype, b.dtype);
  return tf.where(tf.cast(condition, 'bool'), tf.cast(a, dtype), tf.cast(b, dtype));
}

/** It starts from the larger number, since the other may be a mask's -1e9 or -Infinity. */
function logAddExp(a: Tensor, b: Tensor): Tensor {
  const isFirst = tf.greater(a, b);
  const [larger, smaller] = [tf.where(isFirst, a, b), tf.where(isFirst, b, a)];
  const gap = tf.where(tf.isInf(larger), -Infinity, tf.sub(smaller, larger));
  return tf.add(larger, tf.softplus(gap));
}

const detach = (x: Tensor): Tensor =>
  tf.customGrad((input) => ({
    value: tf.clone(input as Tensor),
    gradFunc: (dy: Tensor) => tf.zerosLike(dy),
  }))(x);

export const elementwiseOps: Ops = {
  Add: binary(tf.add),
  Subtract: binary(tf.sub),
  Multiply: binary(tf.mul),
  Divide: binary(tf.div, 'float32'),
  TrueDivide: binary(tf.div, 'float32'),
  DivideNoNan: binary((a, b) => {
    // The gradient must not divide by zero either.
    const isZero = tf.equal(b, 0);
    return tf.where(isZero, 0, tf.div(a, tf.where(isZero, 1, b)));
  }, 'float32'),
  FloorDivide: binary(tf.floorDiv),
  Mod: binary(tf.mod),
  Power: binary(tf.pow, 'float32'),
  Maximum: binary(tf.maximum),
  Minimum: binary(tf.minimum),
  Arctan2: binary(tf.atan2, 'float32'),
  Logaddexp: binary(logAddExp, 'float32'),

  Equal: binary(tf.equal),
  NotEqual: binary(tf.notEqual),
  Greater: binary(tf.greater),
  GreaterEqual: binary(tf.greaterEqual),
  Less: binary(tf.less),
  LessEqual: binary(tf.lessEqual),
  LogicalAnd: binary(tf.logicalAnd, 'bool'),
  LogicalOr: binary(tf.logicalOr, 'bool'),
  LogicalXor: binary(tf.logicalXor, 'bool'),
  LogicalNot: unary(tf.logicalNot, 'bool'),
  Isfinite: unary(tf.isFinite),
  Isinf: unary(tf.isInf),
  Isnan: unary(tf.isNaN),
  Where: elementwise('$condition $x1 $x2', undefined, where),

  Abs: unary(magnitude, 'number'),
  Absolute: unary(magnitude, 'number'),
  Negative: unary(tf.neg, 'number'),
  Sign: unary(tf.sign, 'number'),
  Square: unary(tf.square, 'number'),
  Sqrt: unary(tf.sqrt),
  Rsqrt: unary(tf.rsqrt),
  Reciprocal: unary(tf.reciprocal),
  Exp: unary(tf.exp),
  Exp2: unary((x) => tf.pow(2, x)),
  Expm1: unary(tf.expm1),
  Log: unary(tf.log),
  Log1p: unary(tf.log1p),
  Log2: unary((x) => tf.div(tf.log(x), Math.LN2)),
  Log10: unary((x) => tf.div(tf.log(x), Math.LN10)),
  Sin: unary(tf.sin),
  Cos: unary(tf.cos),
  Tan: unary(tf.tan),
  Sinh: unary(tf.sinh),
  Cosh: unary(tf.cosh),
  Tanh: unary(tf.tanh),
  Arcsin: unary(tf.asin),
  Arccos: unary(tf.acos),
  Arctan: unary(tf.atan),
  Arcsinh: unary(tf.asinh),
  Arccosh: unary(tf.acosh),
  Arctanh: unary(tf.atanh),
  Erf: unary(tf.erf),
  Ceil: unary(tf.ceil),
  Floor: unary(tf.floor),
  Trunc: unary((x) => tf.where(tf.less(x, 0), tf.ceil(x), tf.floor(x))),
  Round: activation('decimals', (x: Tensor, decimals = 0) =>
    tf.div(tf.round(tf.mul(x, 10 ** decimals)), 10 ** decimals),
  ),
  Clip: elementwise('$x $x_min? $x_max?', 'number', clip),

  Cast: converting('$x dtype'),
  Array: converting('$x dtype'),
  ConvertToTensor: converting('$x dtype'),
  Copy: converting('$x'),
  StopGradient: elementwise('$variable', undefined, detach),
  OnesLike: elementwise('$x dtype', undefined, (x: Tensor, dtype?: string) =>
    asDtype(tf.onesLike(x), dtype),
  ),
  ZerosLike: elementwise('$x dtype', undefined, (x: Tensor, dtype?: string) =>
    asDtype(tf.zerosLike(x), dtype),
  ),
  FullLike: elementwise('$x $fill_value dtype', undefined, (x: Tensor, y: Tensor, dtype?: string) =>
    tf.broadcastTo(asDtype(y, dtype ?? x.dtype), x.shape),
  ),

  Relu: unary(tf.relu),
  Relu6: unary(tf.relu6),
  ReLU: activation('negative_slope max_value threshold', relu),
  LeakyRelu: activation('negative_slope', (x: Tensor, slope = 0.2) => tf.leakyRelu(x, slope)),
  Elu: activation('alpha', (x: Tensor, alpha = 1) =>
    tf.where(tf.greater(x, 0), x, tf.mul(tf.elu(x), alpha)),
  ),
  Selu: unary(tf.selu),
  Sigmoid: named('sigmoid'),
  LogSigmoid: unary(tf.logSigmoid),
  Softplus: unary(tf.softplus),
  Softsign: named('softsign'),
  Silu: named('swish'),
  Mish: named('mish'),
  HardSigmoid: named('hardSigmoidOfKeras3'),
  HardSilu: named('hardSilu'),
  Gelu: activation('approximate', (x: Tensor, approximate = true) =>
    named(approximate ? 'gelu_new' : 'gelu').run(x as never),
  ),
  Celu: activation('alpha', ACTIVATIONS.celu),
  HardShrink: activation('threshold', ACTIVATIONS.hardShrink),
  SoftShrink: activation('threshold', ACTIVATIONS.softShrink),
  Squareplus: activation('b', ACTIVATIONS.squareplus),
  HardTanh: unary(ACTIVATIONS.hardTanh),
  SparsePlus: unary(ACTIVATIONS.sparsePlus),
  SparseSigmoid: unary(ACTIVATIONS.sparseSigmoid),
  TanhShrink: unary(ACTIVATIONS.tanhShrink),
  Threshold: activation('threshold default_value', (x: Tensor, threshold: number, other: number) =>
    tf.where(tf.greater(x, threshold), x, other),
  ),
  Softmax: alongAxis((x) => named('softmax').run(x as never) as Tensor),
  LogSoftmax: alongAxis(tf.logSoftmax),
  Sparsemax: alongAxis(ACTIVATIONS.sparsemax),
  Glu: {
    ...activation('axis', ACTIVATIONS.glu),
    shape({shape}: Operand, axis = -1) {
      const size = shape[axisIn(axis, shape.length)];
      check((size ?? 0) % 2 === 0, `Glu cannot halve an axis of the size ${size}`);
      return withSize(
        shape,
        axis,
        mapSize(size, (n) => n / 2),
      );
    },
  },
};
