// Options that tfjs's constructors drop or refuse. A constructor cannot be replaced, so a patch
// gives its class the two methods of `Configurable`, and `construct` calls them around it:
//
//   replace: (stock) => ({
//     ...keeping(stock, {alpha: 1}),
//     stockOptions: (options) => ({...options, alpha: 1}),
//     call(inputs) { /* reads this.alpha, which is undefined after a plain `new` */ },
//   }),
//
// `fromConfig` goes through `construct`, and so do the factories of the entry /tfjs.
import {serialization} from '@tensorflow/tfjs-core';

import {baseOf, has, patch, prototypeOf} from '../patch.js';
import type {Patch} from '../patch.js';

export type Options = Record<string, unknown>;

export interface Configurable {
  getConfig(): Options;
  /** Returns the options for tfjs's constructor, without those that it would refuse. */
  stockOptions?(options: Options): Options;
  /** Is given all the options, right after the constructor. */
  adoptOptions?(options: Options): void;
}

/** Makes a layer or an initializer by `make`, which calls the constructor of `prototype`. */
export function construct<T extends Configurable>(
  prototype: Configurable | undefined,
  options: Options,
  make: (options: Options) => T,
): T {
  const made = make(prototype?.stockOptions?.(options) ?? options);
  made.adoptOptions?.(options);
  return made;
}

/** An option such as `gammaConstraint` may be a name or a config. A Dense layer resolves it. */
export function resolve(name: string, value: unknown): unknown {
  const [kind] = /(^activation|Constraint|Initializer|Regularizer)$/.exec(name) ?? [];
  if (!kind) return value;
  const option = kind === 'activation' ? kind : `bias${kind}`;
  const Dense = prototypeOf('Dense')!.constructor as new (options: Options) => Options;
  return new Dense({name, units: 1, [option]: value})[option];
}

/** The form that an option's value has in a config. */
export const serialized = (value: unknown): unknown =>
  value instanceof serialization.Serializable
    ? {className: value.getClassName(), config: value.getConfig()}
    : value;

/**
 * The members that copy some options to fields of the same names, and save those that differ from
 * their defaults.
 */
export function keeping(stock: Configurable, defaults: Options): Configurable {
  return {
    adoptOptions(this: Options & Configurable, options) {
      stock.adoptOptions?.call(this, options);
      for (const name in defaults) {
        if ((options[name] ?? null) !== null) this[name] = resolve(name, options[name]);
      }
    },
    getConfig(this: Options & Configurable) {
      const config = stock.getConfig.call(this);
      for (const name in defaults) {
        const value = this[name] ?? defaults[name];
        if (value !== defaults[name]) config[name] = serialized(value);
      }
      return config;
    },
  };
}

/** What tfjs registers for a class: the class, and its `fromConfig`. */
export interface Registered {
  0: new (options: Options) => Configurable;
  1: (type: Registered[0], config: Options, ...rest: unknown[]) => Configurable;
}

export const registry = (): Record<string, Registered> =>
  serialization.SerializationMap.getMap().classNameMap as never;

export const optionPatches: Patch[] = [
  patch<Registered>({
    name: 'loaded-options',
    reason: 'A layer that is loaded from a file loses the options that its constructor lacks.',
    target: () => new Set(Object.values(registry())),
    probe: (registered) => typeof registered[1] === 'function',
    replace: ({1: fromConfig}) => ({
      1: (type, config, ...rest) =>
        construct(type.prototype as Configurable, config, (options) =>
          fromConfig(type, options, ...rest),
        ),
    }),
  }),
  patch<Configurable>({
    name: 'activity-regularizer-option',
    reason: 'Only dense, convolutional and embedding layers keep their `activityRegularizer`.',
    target: baseOf('Dense', 'addWeight'),
    probe: has('getConfig'),
    replace: (stock) => keeping(stock, {activityRegularizer: null}),
  }),
];
