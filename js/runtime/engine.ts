// tfjs's engine, with types for the private members that we rely on, and a probe for them.
import {engine, getBackend, setBackend} from '@tensorflow/tfjs-core';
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
  /** Adds the tensor to the current scope. */
  track(x: Tensor): Tensor;
}

type Engine = ReturnType<typeof engine>;

/** `tf.engine().reset()` replaces `ENGINE.state`, so never keep that object. */
export const ENGINE = engine() as unknown as Pick<Engine, keyof Engine> & PrivateMembers;

/** For a backend that has started, which tfjs selects at once. */
export function selectBackend(name: string): void {
  if (name !== getBackend()) void setBackend(name);
}

/** Runs `action` as if it were inside a kernel, where neither we nor the engine record anything. */
export function runUnrecorded<T>(action: () => T): T {
  ENGINE.state.kernelDepth++;
  try {
    return action();
  } finally {
    ENGINE.state.kernelDepth--;
  }
}

/** One of the maps that all copies of tfjs-core share. Undefined if this version keeps it elsewhere. */
export function globalRegistry<T>(name: string): Map<string, T> | undefined {
  const {_tfGlobals: globals} = globalThis as {_tfGlobals?: Map<string, Map<string, T>>};
  return globals?.get(name);
}

function probe(): boolean {
  try {
    // On this stand-in for the engine, a custom op returns its call instead of running it.
    const echo = {runKernelFunc: (call: object) => call};
    const call: object = ENGINE.customGrad.call(echo, () => ({}) as never)();
    return (
      ['forwardFunc', 'backwardsFunc', 'inputs'].every((member) => member in call) &&
      Number.isInteger(ENGINE.state.gradientDepth + ENGINE.state.kernelDepth) &&
      Number.isInteger(ENGINE.nextTensorId()) &&
      'track' in ENGINE
    );
  } catch {
    return false;
  }
}

/** Whether the engine has the private members that this file describes. */
export const IS_KNOWN_ENGINE = probe();
