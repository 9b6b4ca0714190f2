// tfjs's engine, with types for the private members that we rely on. patches.ts probes them.
import {engine} from '@tensorflow/tfjs-core';
import type {GradSaveFunc, KernelBackend, NamedTensorMap, Tensor} from '@tensorflow/tfjs-core';

/** A call of a registered kernel. An input may be absent, or a list of tensors. */
export interface KernelCall {
  kernelName: string;
  inputs: Record<string, Tensor | Tensor[] | null | undefined>;
  attrs?: object;
}

/** A call of a function that `tf.customGrad` made. Its inputs are named '0', '1' and so on. */
export interface CustomCall {
  inputs: NamedTensorMap;
  forwardFunc(backend: unknown, save: GradSaveFunc): Tensor;
  backwardsFunc(dy: Tensor, saved: Tensor[]): Record<string, () => Tensor>;
}

export type RunKernelFunc = (call: KernelCall | CustomCall) => Tensor | Tensor[];

interface PrivateMembers {
  backendInstance: KernelBackend | null;
  runKernelFunc: RunKernelFunc;
  nextTensorId(): number;
}

type Engine = ReturnType<typeof engine>;

/** `tf.engine().reset()` replaces `ENGINE.state`, so never keep that object. */
export const ENGINE = engine() as unknown as Pick<Engine, keyof Engine> & PrivateMembers;

/** One of the maps that all copies of tfjs-core share. Undefined if this version keeps it elsewhere. */
export function globalRegistry<T>(name: string): Map<string, T> | undefined {
  const {_tfGlobals: globals} = globalThis as {_tfGlobals?: Map<string, Map<string, T>>};
  return globals?.get(name);
}
