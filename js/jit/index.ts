// `jit`: records a function or a model's methods, and replays them as one call into wasm.
import type {TensorContainer} from '@tensorflow/tfjs-core';

import {patchForJit} from '../patches.js';
import {JitFunction, whyJitIsOff} from './function.js';
import {jitModel} from './models.js';

export type Jitted<Args extends unknown[], Result> = ((...args: Args) => Result) & {
  /** Frees the function's programs. It records again if it is called again. */
  dispose(): void;
};

/** A layers model or a graph model. */
export interface JitModel {
  execute(inputs: never, outputs: never): unknown;
  dispose(): unknown;
}

/** The jitted functions behind each value that `jit` has returned. */
const jitted = new WeakMap<object, () => JitFunction[]>();

/**
 * Returns a function like `tf.tidy(() => f(...args))`. After a few calls with the same shapes, it
 * runs as one call into wasm. JavaScript values that change must be among the arguments.
 */
export function jit<Args extends unknown[], Result extends TensorContainer>(
  f: (...args: Args) => Result,
): Jitted<Args, Result>;
/** Makes the model's `fit`, `evaluate`, `predict` and `execute` replay. Returns the same model. */
export function jit<Model extends JitModel>(model: Model): Model;
export function jit(target: object): object {
  if (jitted.has(target)) return target;
  patchForJit();
  if (typeof target === 'function') {
    const inner = new JitFunction(target.name || 'a function', target as () => unknown);
    const outer = (...args: unknown[]): unknown => inner.call(args);
    outer.dispose = (): void => inner.dispose();
    jitted.set(outer, () => [inner]);
    return outer;
  }
  const functions = typeof target === 'object' && target !== null && jitModel(target);
  if (!functions) throw new Error('jit takes a function, a layers model or a graph model');
  jitted.set(target, functions);
  return target;
}

/** The programs of a jitted function or model as text, or the reason why it is not replayed. */
jit.explain = (target: object): string => {
  const functions = jitted.get(target);
  if (!functions) throw new Error('jit.explain takes a function or a model that jit has returned');
  const parts = (): string[] => functions().flatMap((f) => f.explain());
  return whyJitIsOff() ?? (parts().join('\n\n') || 'It has not run yet.');
};
