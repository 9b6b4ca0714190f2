// The form of a rule in the gradient table, and the helpers that rules share.
import {engine, util} from '@tensorflow/tfjs-core';
import type {DataType, NamedAttrMap, NamedTensorMap, Tensor} from '@tensorflow/tfjs-core';

import {alias} from './alias.js';

/** What a rule knows about the forward call. An array's tensors are named '0', '1' and so on. */
export interface Backward<Attrs> {
  /** The gradient of the first output. */
  readonly dy: Tensor;
  /** The gradients of all outputs; zeros where one is unused. */
  readonly dys: readonly Tensor[];
  /** For each output, whether any gradient has reached it. */
  readonly isUsed: readonly boolean[];
  /** The inputs that the rule saves. An optional input that was left out is undefined. */
  readonly saved: Readonly<Record<string, Tensor>>;
  /** The first output, if the rule saves its outputs. It is differentiable. */
  readonly y: Tensor;
  readonly ys: readonly Tensor[];
  /** Of every input that was given. */
  readonly shapes: Readonly<Record<string, number[]>>;
  readonly attrs: Attrs;
  /**
   * True while a higher order is being recorded. A rule must then run only kernels that have rules
   * themselves, which the fused gradient kernels need not.
   */
  readonly recording: boolean;
}

/** Each input's gradient, computed only if asked for. An input that is left out gets zeros. */
export type Gradients = Record<string, () => Tensor>;

export interface Rule<Attrs = never> {
  readonly savesInputs?: readonly string[] | 'all';
  /** With 'last', `ys` holds only the last output, such as the statistics of a norm. */
  readonly savesOutputs?: boolean | 'last';
  /**
   * For a saved input that one gradient alone reads, the input whose gradient that is. Unless it
   * is wanted, only the shape is saved. The key `y` stands for the outputs.
   */
  readonly savesOnlyFor?: (attrs: Attrs) => Readonly<Record<string, string>> | undefined;
  /** For a slice or a gather, the input whose elements it selects: see sum.ts. */
  readonly selectsFrom?: string;
  /** If the call selects whole rows of that input, the saved input that lists them. */
  readonly rowsFrom?: (attrs: Attrs) => string | undefined;
  gradients(backward: Backward<Attrs>): Gradients;
}

/** Rules by kernel name. */
export type Rules = Record<string, Rule>;

/** Gives a rule the type of its attributes. */
export function rule<Attrs = object>(typed: Rule<Attrs>): Rule {
  return typed;
}

/** For steps, comparisons and indices. */
export const ZERO: Rule = {gradients: () => ({})};

/** The `savesOnlyFor` of a product, where the gradient of each factor reads only the other. */
export function eachForTheOther(a: string, b: string): () => Record<string, string> {
  const readers = {[a]: b, [b]: a};
  return () => readers;
}

/** The dtypes that a gradient may have. */
export const DIFFERENTIABLE = ['float32', 'complex64'];

export const isDifferentiable = ({dtype}: Tensor): boolean => DIFFERENTIABLE.includes(dtype);

export function kernel(
  name: string,
  inputs: Record<string, Tensor> | readonly Tensor[],
  attrs: object = {},
): Tensor {
  return engine().runKernel<Tensor>(name, inputs as NamedTensorMap, attrs as NamedAttrMap);
}

/** For a kernel that has several outputs. */
export function kernelOutputs(
  name: string,
  inputs: Record<string, Tensor>,
  attrs: object = {},
): Tensor[] {
  return engine().runKernel<Tensor[]>(name, inputs, attrs as NamedAttrMap);
}

/** Computes a value at the first call only. */
export function once<T>(compute: () => T): () => T {
  let value: T | undefined;
  return () => (value ??= compute());
}

export function reshaped(x: Tensor, shape: readonly number[]): Tensor {
  const wanted = shape as number[];
  if (util.arraysEqual(x.shape, wanted)) return x;
  // Only the tape, a dimension of -1 or an error needs the kernel.
  const isPlain = !engine().isTapeOn() && x.size > 0 && util.sizeFromShape(wanted) === x.size;
  if (isPlain) return alias(x, wanted);
  return kernel('Reshape', {x}, {shape});
}

export function zeros(shape: readonly number[], dtype: DataType = 'float32'): Tensor {
  return kernel('Fill', {}, {shape, value: dtype === 'string' ? '' : 0, dtype});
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
