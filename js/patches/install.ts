// Applies the patches to whatever parts of tfjs are loaded, and takes them back when a flag asks.
import {serialization} from '@tensorflow/tfjs-core';

import {namesIn} from '../runtime/flags.js';
import {replace} from '../runtime/replace.js';
import {addKnownMethods, prototypeOf} from './patch.js';
import type {Patch} from './patch.js';

interface Installed {
  readonly patch: Patch;
  readonly undo: () => void;
}

/** Each patch, with the targets that it has been tried on. docs/patches.md is made from it. */
export const patches = new Map<Patch, Set<object>>();
const installed: Installed[] = [];

function targetsOf({target}: Patch): (object | undefined)[] {
  if (typeof target !== 'function') return [target].flat().map(prototypeOf);
  const found = target();
  return found instanceof Set ? [...found] : [found];
}

/** Defines the members on the target, and returns a function that restores it. */
function applyTo(target: object, {replace: makeMembers}: Patch): () => void {
  const before = Object.getOwnPropertyDescriptors(target);
  const stock = Object.create(Object.getPrototypeOf(target) as object, before) as object;
  const replacement = makeMembers(stock);
  addKnownMethods(replacement);
  const members = Object.entries(Object.getOwnPropertyDescriptors(replacement));
  for (const [key, member] of members) {
    Object.defineProperty(target, key, {...member, enumerable: before[key]?.enumerable ?? false});
  }
  return () => {
    for (const [key] of members) {
      if (Object.hasOwn(before, key)) Object.defineProperty(target, key, before[key]);
      else Reflect.deleteProperty(target, key);
    }
  };
}

function installWhereLoaded(): void {
  Object.keys(serialization.SerializationMap.getMap().classNameMap).forEach(prototypeOf);
  const skipped = namesIn('WASMGRAD_SKIP_PATCHES');
  for (const [patch, tried] of patches) {
    if (skipped.includes(patch.name)) continue;
    for (const target of targetsOf(patch)) {
      if (!target || tried.has(target)) continue;
      tried.add(target);
      if (patch.probe(target)) installed.push({patch, undo: applyTo(target, patch)});
    }
  }
}

/** Installs the patches now, and on the classes that register later. */
export function addPatches(added: readonly Patch[]): void {
  if (patches.size === 0) {
    // An app may import tfjs-layers after this package.
    replace(serialization.SerializationMap, 'register', (register) => (constructor) => {
      register(constructor);
      installWhereLoaded();
    });
  }
  const names = new Set(Array.from(patches.keys(), ({name}) => name));
  for (const patch of added) if (!names.has(patch.name)) patches.set(patch, new Set());
  installWhereLoaded();
}

/** Follows a change of the flag WASMGRAD_SKIP_PATCHES. */
export function reinstallPatches(): void {
  for (const {undo} of installed.splice(0).reverse()) undo();
  for (const tried of patches.values()) tried.clear();
  installWhereLoaded();
}

/** The names of the patches that are in place. */
export function activePatches(): string[] {
  return [...new Set(installed.map(({patch}) => patch.name))].sort();
}
