// AdamW's option `decays`, which chooses the variables that weight decay shrinks.
import {engine} from '@tensorflow/tfjs-core';
import type {Variable} from '@tensorflow/tfjs-core';

export type Decays = ((variable: Variable) => boolean) | RegExp | readonly string[];

/** tfjs changes the case of a saved string, unless its key is `name`. */
export type DecaysConfig = {pattern: {name: string}; flags: string} | {name: string}[];

/** The name that a variable has again after its model is saved and loaded. */
type LastingName = (variable: Variable) => string;

const isList = (decays: unknown): decays is readonly string[] => Array.isArray(decays);
const isPattern = (decays: unknown): decays is RegExp =>
  Object.prototype.toString.call(decays) === '[object RegExp]';

export const isDecays = (decays: unknown): decays is Decays =>
  typeof decays === 'function' ||
  isPattern(decays) ||
  (isList(decays) && decays.every((name) => typeof name === 'string'));

export function isChosen(decays: Decays, variable: Variable, nameOf: LastingName): boolean {
  if (typeof decays === 'function') return Boolean(decays(variable));
  if (isList(decays)) return decays.includes(variable.name) || decays.includes(nameOf(variable));
  // Unlike `test`, `search` keeps no position between calls.
  return nameOf(variable).search(decays) >= 0;
}

/** Undefined for a function. */
export function configOfDecays(decays: Decays, nameOf: LastingName): DecaysConfig | undefined {
  if (typeof decays === 'function') return undefined;
  if (!isList(decays)) return {pattern: {name: decays.source}, flags: decays.flags};
  const variables = engine().registeredVariables;
  return decays.map((name) => ({
    name: Object.hasOwn(variables, name) ? nameOf(variables[name]) : name,
  }));
}

export const decaysFromConfig = (config: DecaysConfig): Decays =>
  Array.isArray(config)
    ? config.map(({name}) => name)
    : new RegExp(config.pattern.name, config.flags);
