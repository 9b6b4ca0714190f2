// The gradient of one kernel call: whose it is, what it saves, and how it is run.
import {getGradient, Variable} from '@tensorflow/tfjs-core';
import type {GradConfig, NamedAttrMap, NamedTensorMap, Tensor} from '@tensorflow/tfjs-core';

import {activeBackend} from '../runtime/backend.js';
import {ENGINE} from '../runtime/engine.js';
import {overridingGradient} from './registry.js';
import {kernel, ZERO} from './rule.js';
import type {Gradients, Rule} from './rule.js';
import {RULES} from './table.js';

/** One call's vector-Jacobian product: from the gradients of its outputs to those of its inputs. */
export interface Vjp {
  /** An output that is not used has zeros in `dys`. */
  gradients(dys: Tensor[], isUsed: boolean[]): Gradients;
  /**
   * Whether it is one of our rules. These leave out the inputs whose gradient is zero, which is an
   * error in a registered gradient.
   */
  readonly isRule?: boolean;
  /** For a call that only selects elements of one input: repeats it on another tensor. */
  readonly select?: (x: Tensor) => Tensor;
  /** If those are whole rows, their indices. */
  readonly rows?: Tensor;
}

/** What a call is told while it is recorded. */
export interface Saver {
  /** Whether any gradient that is being computed needs this input's. */
  readonly isWatched: (x: Tensor | undefined) => boolean;
  /** Keeps a tensor's value for the backward pass, if an input of the call is watched. */
  readonly save: (x: Tensor) => Tensor;
}

function copyOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copyOf);
  return ArrayBuffer.isView(value) ? (value as Int32Array).slice() : value;
}

/** The caller may change an attribute's array after the call, so the tape needs its own. */
export function copyOfAttrs(given: object | undefined): object {
  const attrs: Record<string, unknown> = {...given};
  for (const key in attrs) attrs[key] = copyOf(attrs[key]);
  return attrs;
}

function ruleVjp(
  name: string,
  rule: Rule,
  inputs: NamedTensorMap,
  outputs: Tensor[],
  attrs: never,
  {isWatched, save}: Saver,
): Vjp {
  const readers = rule.savesOnlyFor?.(attrs);
  // A tensor that is not needed stays in place for its shape. Saving a variable costs no memory.
  const saveIfNeeded = (key: string, x: Tensor): Tensor =>
    !readers?.[key] || isWatched(inputs[readers[key]]) || x instanceof Variable ? save(x) : x;
  const saved: NamedTensorMap = {};
  for (const key of rule.savesInputs === 'all' ? Object.keys(inputs) : (rule.savesInputs ?? [])) {
    if (key in inputs) saved[key] = saveIfNeeded(key, inputs[key]);
  }
  const read = rule.savesOutputs === 'last' ? outputs.slice(-1) : outputs;
  const ys = rule.savesOutputs ? read.map((y) => saveIfNeeded('y', y)) : [];
  const {selectsFrom} = rule;
  const rowsFrom = rule.rowsFrom?.(attrs);
  return {
    gradients(dys, isUsed) {
      const shapes: Record<string, number[]> = {};
      for (const key in inputs) shapes[key] = inputs[key].shape;
      const recording = ENGINE.isTapeOn();
      return rule.gradients({
        dy: dys[0],
        dys,
        isUsed,
        saved,
        y: ys[0],
        ys,
        shapes,
        attrs,
        recording,
      });
    },
    isRule: true,
    select: selectsFrom ? (x) => kernel(name, {...saved, [selectsFrom]: x}, attrs) : undefined,
    rows: rowsFrom ? saved[rowsFrom] : undefined,
  };
}

function registeredVjp(
  config: GradConfig,
  inputs: NamedTensorMap,
  outputs: Tensor[],
  attrs: NamedAttrMap,
  {save}: Saver,
): Vjp {
  // The message is tfjs's.
  if (config.saveAllInputs && !(0 in inputs)) {
    throw new Error('saveAllInputs is true, expected inputs to be an array.');
  }
  const names = config.saveAllInputs ? Object.keys(inputs) : (config.inputsToSave ?? []);
  const saved = [
    ...names.map((name) => inputs[name] && save(inputs[name])),
    ...outputs.filter((_, i) => config.outputsToSave?.[i]).map(save),
  ];
  return {gradients: (dys) => config.gradFunc(dys.length > 1 ? dys : dys[0], saved, attrs)};
}

/**
 * The VJP of a kernel that has just run: the user's, else ours, else tfjs's. It is undefined if
 * the gradient is zero everywhere.
 */
export function kernelVjp(
  name: string,
  inputs: NamedTensorMap,
  outputs: Tensor[],
  givenAttrs: object | undefined,
  saver: Saver,
): Vjp | undefined {
  const attrs = copyOfAttrs(givenAttrs);
  const rule = activeBackend() && !overridingGradient(name) ? RULES[name] : undefined;
  if (rule === ZERO) return undefined;
  if (rule) return ruleVjp(name, rule, inputs, outputs, attrs as never, saver);
  const config = getGradient(name) as GradConfig | undefined;
  if (config) return registeredVjp(config, inputs, outputs, attrs as NamedAttrMap, saver);
  return {
    gradients() {
      throw new Error(`Cannot compute gradient: gradient function not found for ${name}.`);
    },
  };
}
