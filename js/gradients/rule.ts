// The form of a row in the gradient table, and the helpers that rows share.
import {engine, util} from '@tensorflow/tfjs-core';
import type {NamedAttrMap, NamedTensorMap, Tensor} from '@tensorflow/tfjs-core';

import {alias} from './tape.js';

/** What a row knows about the forward call. An array's tensors are named '0', '1' and so on. */
export interface Backward<Attrs> {
  /** The gradient of the first output. */
  readonly dy: Tensor;
  /** The gradients of all outputs; zeros where one is unused. */
  readonly dys: readonly Tensor[];
  /** The inputs that the row saves. An optional input that was left out is undefined. */
  readonly saved: Readonly<Record<string, Tensor>>;
  /** The first output, if the row saves its outputs. It is differentiable. */
  readonly y: Tensor;
  readonly ys: readonly Tensor[];
  /** Of every input that was given. */
  readonly shapes: Readonly<Record<string, number[]>>;
  readonly attrs: Attrs;
  /**
   * True while a higher order is being recorded. A row must then run only kernels that have rows
   * themselves, which the fused gradient kernels need not.
   */
  readonly recording: boolean;
}

/** Each input's gradient, computed only if asked for. An input that is left out gets zeros. */
export type Gradients = Record<string, () => Tensor>;

export interface Rule<Attrs = never> {
  readonly savesInputs?: readonly string[] | 'all';
  readonly savesOutputs?: boolean;
  gradients(backward: Backward<Attrs>): Gradients;
}

/** Rows by kernel name. */
export type Rules = Record<string, Rule>;

/** Gives a row the type of its attributes. */
export function rule<Attrs = object>(row: Rule<Attrs>): Rule {
  return row;
}

/** For steps, comparisons and indices. */
export const ZERO: Rule = {gradients: () => ({})};

export function kernel(
  name: string,
  inputs: Record<string, Tensor> | readonly Tensor[],
  attrs: object = {},
): Tensor {
  return engine().runKernel<Tensor>(name, inputs as NamedTensorMap, attrs as NamedAttrMap);
}

export function reshaped(x: Tensor, shape: readonly number[]): Tensor {
  const wanted = shape as number[];
  if (util.arraysEqual(x.shape, wanted)) return x;
  // Only the tape, a dimension of -1 or an error needs the kernel.
  const isPlain = !engine().isTapeOn() && x.size > 0 && util.sizeFromShape(wanted) === x.size;
  if (isPlain) return alias({dataId: x.dataId, dtype: x.dtype, shape: wanted});
  return kernel('Reshape', {x}, {shape});
}

export function zeros(shape: readonly number[]): Tensor {
  return kernel('Fill', {}, {shape, value: 0, dtype: 'float32'});
}

/** The adjoint of broadcasting: sums x over the axes along which `shape` was stretched. */
export function sumTo(x: Tensor, shape: readonly number[]): Tensor {
  const added = x.rank - shape.length;
  const axis: number[] = [];
  for (let i = 0; i < x.rank; i++) {
    if (x.shape[i] !== (i < added ? 1 : shape[i - added])) axis.push(i);
  }
  return reshaped(axis.length > 0 ? kernel('Sum', {x}, {axis, keepDims: added === 0}) : x, shape);
}
