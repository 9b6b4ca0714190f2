// The kinds of value that a layer's options take. An option checks its value, and gives the layer's
// factory its type.
import type {serialization, Tensor} from '@tensorflow/tfjs-core';

/** Turns the name or the config of an initializer, for example, into that object. */
export type Resolve = (option: string, value: unknown) => unknown;

export interface Option<Given = unknown, Value = Given, IsRequired extends boolean = boolean> {
  readonly isRequired: IsRequired;
  /** Completes the sentence "It must be". */
  readonly wanted: string;
  readonly accepts: (given: unknown) => given is Given;
  readonly fallback?: unknown;
  /** Whether null is a value of its own, and does not ask for the fallback. */
  readonly takesNull?: boolean;
  convert?(given: Given, name: string, resolve: Resolve): Value;
}

export type Options = Record<string, Option>;

export function required<T>(wanted: string, test: (given: T) => boolean): Option<T, T, true> {
  return {isRequired: true, wanted, accepts: (given): given is T => test(given as T)};
}

export function optional<Given, Value>(
  option: Option<Given, Value>,
  fallback: Given,
): Option<Given, Value, false>;
export function optional<Given, Value>(
  option: Option<Given, Value>,
): Option<Given, Value | null, false>;
export function optional(option: Option, fallback: unknown = null): Option {
  return {...option, isRequired: false, fallback};
}

export const isCount = (value: unknown): boolean => Number.isInteger(value) && Number(value) > 0;

export const isListOf = (value: unknown, test: (item: unknown) => boolean, length?: number) =>
  Array.isArray(value) && value.every(test) && value.length === (length ?? value.length);

export const count = required<number>('a positive integer', isCount);
export const integer = required<number>('an integer', Number.isInteger);
export const number = required<number>('a number', Number.isFinite);
export const notNegative = required<number>('a number >= 0', (x) => Number.isFinite(x) && x >= 0);
export const rate = required<number>('in [0, 1)', (x) => Number.isFinite(x) && x >= 0 && x < 1);
export const text = required<string>('a string', (x) => typeof x === 'string');
export const seed = optional(number);

export const flag = (fallback: boolean) =>
  optional(
    required<boolean>('true or false', (x) => typeof x === 'boolean'),
    fallback,
  );

/** The first choice is the default. */
export const oneOf = <const T extends string | number | boolean>(...choices: T[]) =>
  optional(
    required<T>(choices.map((x) => JSON.stringify(x)).join(' or '), (x) => choices.includes(x)),
    choices[0],
  );

export const dataFormat = oneOf('channelsLast', 'channelsFirst');

/** An option that Keras saves, and that we cannot honour if it is set. */
export const unsupported = optional(
  required<never>('null, since it is not supported', () => false),
);

/** An option that Keras saves, and that changes no result. */
export const ignored = optional(required<unknown>('anything', () => true));

/** One item or a list of them, which the layer sees as a list. One item serves for all of `length`. */
export function listOption<T>(
  wanted: string,
  test: (item: unknown) => boolean,
  length?: number,
): Option<T | T[], T[], true> {
  return {
    ...required<T | T[]>(
      `${wanted}, or a list of ${length ?? 'them'}`,
      (given) => test(given) || isListOf(given, test, length),
    ),
    convert: (given) => (Array.isArray(given) ? [...given] : Array<T>(length ?? 1).fill(given)),
  };
}

export const sizes = (length?: number) => listOption<number>(count.wanted, isCount, length);
export const axes = listOption<number>(integer.wanted, Number.isInteger);

export interface TensorFunction extends serialization.Serializable {
  apply(x: Tensor): Tensor;
}

export interface Initializer extends serialization.Serializable {
  apply(shape: number[], dtype?: string): Tensor;
}

/** tfjs knows the kind of the object by the end of the option's name. */
const object = <T>(): Option<string | object, T> => ({
  ...required<string | object>('a name or an object', (x) => /^(string|object)$/.test(typeof x)),
  convert: (given, name, resolve) => resolve(name, given) as T,
});

export const activation = optional(object<TensorFunction>(), 'linear');

type WeightOptions<Name extends string> = Record<
  `${Name}Initializer`,
  Option<string | object, Initializer, false>
> &
  Record<
    `${Name}${'Regularizer' | 'Constraint'}`,
    Option<string | object, TensorFunction | null, false>
  >;

/** The three options of a weight, such as kernelInitializer, kernelRegularizer and kernelConstraint. */
export const weightOptions = <Name extends string>(name: Name, initializer: string) =>
  ({
    [`${name}Initializer`]: optional(object(), initializer),
    [`${name}Regularizer`]: optional(object()),
    [`${name}Constraint`]: optional(object()),
  }) as WeightOptions<Name>;

export function readOption(
  name: string,
  option: Option,
  given: unknown,
  resolve: Resolve,
): unknown {
  const value = given === null && option.takesNull ? null : (given ?? option.fallback);
  if (value === null) return null;
  if (value === undefined) throw new Error(`the option ${name} is missing`);
  if (!option.accepts(value)) {
    throw new Error(`the option ${name} must be ${option.wanted}, but is ${JSON.stringify(value)}`);
  }
  return option.convert ? option.convert(value, name, resolve) : value;
}
