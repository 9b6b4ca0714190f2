// `jit`: runs the kernels of a function or of a model's steps as one program.
import {util} from '@tensorflow/tfjs-core';
import type {TensorContainer} from '@tensorflow/tfjs-core';

import {whyJitIsOff} from '../jit/deferral.js';
import {JitFunction} from '../jit/function.js';
import {watchingRandom} from '../patches/engine/dropout.js';
import {mendGraphModel} from '../patches/graph-model/model.js';
import {compiledModels, compiledOf} from '../patches/replay/compiled-model.js';
import {compileGraphModels} from '../patches/replay/graph-model.js';
import {isModel, isSequential} from '../patches/training/types.js';

export type Jitted<Args extends unknown[], Result> = ((...args: Args) => Result) & {
  /** Frees the function's programs. It compiles them again if it is called again. */
  dispose(): void;
};

export interface JitOptions {
  /**
   * Promises that the JavaScript depends only on its arguments and on variables, and has no other
   * effects. After a few calls it is then skipped.
   */
  pure?: boolean;
}

/** A layers model or a graph model. */
export interface JitModel {
  execute(inputs: never, outputs: never): unknown;
  dispose(): unknown;
}

const jittedFunctions = new WeakMap<object, JitFunction>();

const isObject = (value: unknown): value is object => typeof value === 'object' && value !== null;
const isGraphModel = (value: unknown): boolean => isObject(value) && 'executeAsync' in value;
const isAnyModel = (value: unknown): boolean =>
  isGraphModel(value) || (isObject(value) && isModel(value));

function jitFunction(f: (...args: unknown[]) => unknown, pure: boolean): object {
  const checked = (...args: unknown[]): unknown => {
    const result = f(...args);
    if (util.isPromise(result)) throw new Error('jit: the function must not be asynchronous');
    return result;
  };
  const inner = new JitFunction(
    f.name || 'a function',
    watchingRandom(checked),
    pure ? 'pure' : 'jit',
  );
  const outer = (...args: unknown[]): unknown => inner.call(args);
  outer.dispose = (): void => inner.dispose();
  jittedFunctions.set(outer, inner);
  return outer;
}

/**
 * Returns a function like `tf.tidy(() => f(...args))`. Its JavaScript runs at every call, and its
 * kernels run together, as one optimised program.
 */
export function jit<Args extends unknown[], Result extends TensorContainer | null>(
  f: (...args: Args) => Result,
  options?: JitOptions,
): Jitted<Args, Result>;
/** Compiles the model's steps, even if it has parts of your own. Returns the same model. */
export function jit<Model extends JitModel>(model: Model, options?: JitOptions): Model;
export function jit(target: object, options?: JitOptions): object {
  const pure = options?.pure === true;
  if (typeof target === 'function') {
    return jittedFunctions.has(target) && !pure
      ? target
      : jitFunction(target as () => unknown, pure);
  }
  if (!isAnyModel(target)) throw new Error('jit takes a function, a layers model or a graph model');
  if (isGraphModel(target)) {
    mendGraphModel(target);
    compileGraphModels(Object.getPrototypeOf(target) as object);
  }
  const compiled = compiledOf(target);
  compiled.setMode(pure ? 'pure' : 'jit');
  // It may have been built before this package was imported.
  if (isSequential(target) && target.model) compiledModels.set(target.model, compiled);
  return target;
}

/** How a jitted function or any model runs, and why, with its programs as text. */
jit.explain = (target: object): string => {
  const compiled = jittedFunctions.get(target) ?? (isAnyModel(target) && compiledOf(target));
  if (!compiled) throw new Error('jit.explain takes a model, or a function that jit has returned');
  const reason = whyJitIsOff();
  if (reason) return `Each kernel runs at once, because ${reason}.`;
  const hint = isGraphModel(target)
    ? ' Without the entry /tfjs, give a graph model to jit first.'
    : '';
  return compiled.explain().join('\n\n') || `It has not run yet.${hint}`;
};
