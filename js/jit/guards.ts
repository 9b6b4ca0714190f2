// Guards on what a function's JavaScript reads, beside its arguments and its variables. They run
// before every replay, so a small model feels their cost.
import {env, getGradient} from '@tensorflow/tfjs-core';

import {registeredKernel} from '../runtime/dispatch.js';
import type {Guard} from './replay.js';

/** The flags that change which kernels run, or how they are compiled. */
const FLAGS = [
  'WASMGRAD_FORCE_GRADIENTS',
  'WASMGRAD_JIT_SKIP',
  'WASMGRAD_NATIVE_GRADIENTS',
  'WASMGRAD_SKIP_PATCHES',
];

/** It sees only plain arrays, so it is several times as fast as `areEqual`. */
function areSame(values: unknown[], wanted: unknown[]): boolean {
  if (values.length !== wanted.length) return false;
  for (let i = 0; i < values.length; i++) {
    if (values[i] !== wanted[i] && !Object.is(values[i], wanted[i])) return false;
  }
  return true;
}

/** It holds while an object's own fields have the same values. The ignored ones may come and go. */
export function fieldsGuard(object: object, ignored: readonly string[] = []): Guard {
  let last = Object.values(object);
  if (Array.isArray(object)) return () => areSame(object, last);
  // Once V8 has listed an object's keys, it lists the values four times as fast.
  const watched = (): unknown[] =>
    Object.keys(object)
      .filter((key) => !ignored.includes(key))
      .map((key) => object[key as never]);
  const wanted = watched();
  return () => {
    const values = Object.values(object);
    if (!areSame(values, last) && !areSame(watched(), wanted)) return false;
    last = values;
    return true;
  };
}

/** They hold until one of the flags changes, or another kernel or gradient gets one of these names. */
export function registryGuards(names: readonly string[]): Guard[] {
  const unchanged = (keys: readonly string[], read: (key: string) => unknown): Guard => {
    const wanted = keys.map(read);
    return () => keys.every((key, i) => read(key) === wanted[i]);
  };
  return [
    unchanged(FLAGS, (name) => env().getFlags()[name]),
    unchanged(names, registeredKernel),
    unchanged(names, (name) => getGradient(name)?.gradFunc),
  ];
}
