// Every flag of the package, for `tf.env().set`. The README describes them.
import {env} from '@tensorflow/tfjs-core';

const DEFAULTS = {
  WASMGRAD_FORCE_GRADIENTS: false,
  WASMGRAD_JIT: true,
  WASMGRAD_JIT_SKIP: '',
  WASMGRAD_NATIVE_GRADIENTS: true,
  WASMGRAD_RELAXED_SIMD: true,
  WASMGRAD_SKIP_PATCHES: '',
  WASMGRAD_WINOGRAD: true,
};

type Flags = typeof DEFAULTS;

export function flag<Name extends keyof Flags>(name: Name): Flags[Name] {
  return env().get(name) as Flags[Name];
}

/** The names in a flag that lists them with commas or spaces between. */
export function namesIn(name: 'WASMGRAD_JIT_SKIP' | 'WASMGRAD_SKIP_PATCHES'): string[] {
  return String(flag(name)).match(/[^\s,]+/g) ?? [];
}

/** A hook runs each time that its flag is set. */
export function registerFlags(hooks: Partial<Record<keyof Flags, () => void>>): void {
  for (const [name, value] of Object.entries(DEFAULTS)) {
    env().registerFlag(name, () => value, hooks[name as keyof Flags]);
  }
}
