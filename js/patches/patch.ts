// The form of a patch: a named replacement for some members of one of tfjs's objects.
//
//   export const softsignPatch = patch<Activation>({
//     name: 'softsign-at-infinity',
//     reason: 'softsign gives NaN for an infinite input.',
//     target: 'softsign',
//     probe: has('apply'),
//     replace: (stock) => ({
//       apply(x) {
//         return stock.apply.call(this, clipByValue(x, -1e30, 1e30));
//       },
//     }),
//   });
import {serialization} from '@tensorflow/tfjs-core';

export interface Patch<T extends object = object> {
  /** `backendInfo().patches` lists it, and the flag WASMGRAD_SKIP_PATCHES takes it. */
  readonly name: string;
  /** What tfjs does without the patch, as one string literal. docs/patches.md is made from it. */
  readonly reason: string;
  /**
   * The registered names of classes, which stand for their prototypes. Or a function that finds
   * any other object or a set of them, and returns undefined while that is not loaded.
   */
  readonly target: string | readonly string[] | (() => T | Set<T> | undefined);
  /** Whether the target is as the replacement expects. If it is not, it stays as it is. */
  readonly probe: (target: T) => boolean;
  /**
   * Returns the methods and accessors that take the place of the target's. `stock` has the members
   * that the target had before.
   */
  readonly replace: (stock: T) => Partial<T> & ThisType<T>;
}

/** Gives a patch the type of its target. */
export function patch<T extends object>(typed: Patch<T>): Patch {
  return typed as unknown as Patch;
}

/** A probe that asks only for some members. */
export function has(...members: string[]): (target: object) => boolean {
  return (target) => members.every((member) => member in target);
}

/**
 * The first class that was seen under each name. A user's class may take the name later, and must
 * not be mistaken for tfjs's own.
 */
const prototypes = new Map<string, object>();

/** The prototypes with the methods that they had when first seen, and those that patches gave them. */
const known = new WeakSet<object>();

/** An object and its prototypes, but for that of every object. */
function chainOf(object: object): object[] {
  const parent = Object.getPrototypeOf(object) as object | null;
  return parent ? [object, ...chainOf(parent)] : [];
}

function ownMethodsOf(object: object): object[] {
  return Object.values(Object.getOwnPropertyDescriptors(object))
    .map(({value}) => value as object)
    .filter((value) => typeof value === 'function');
}

/** Each prototype is read once, so a subclass that registers later makes no replacement known. */
export function addKnownMethods(members: object): void {
  for (const holder of chainOf(members).filter((object) => !known.has(object))) {
    for (const member of [holder, ...ownMethodsOf(holder)]) known.add(member);
  }
}

/** False for a method that a program has put in the place of tfjs's. */
export const isKnownMethod = (method: object): boolean => known.has(method);

export const hasKnownMethods = (prototype: object): boolean =>
  chainOf(prototype).flatMap(ownMethodsOf).every(isKnownMethod);

/** Undefined while the class is not loaded. */
export function prototypeOf<T extends object>(className: string): T | undefined {
  if (!prototypes.has(className)) {
    const [constructor] = serialization.SerializationMap.getMap().classNameMap[className] ?? [];
    if (!constructor) return undefined;
    prototypes.set(className, constructor.prototype as object);
    addKnownMethods(constructor.prototype as object);
  }
  return prototypes.get(className) as T | undefined;
}

/** Finds a base class, which has no registered name: the last ancestor that defines `member`. */
export function baseOf<T extends object>(className: string, member: string): () => T | undefined {
  return () => {
    let base: object | undefined;
    for (let at = prototypeOf(className); at; at = Object.getPrototypeOf(at) as object) {
      if (Object.hasOwn(at, member)) base = at;
    }
    return base as T | undefined;
  };
}
