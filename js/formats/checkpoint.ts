// Saves and restores all that a custom training loop changes. docs/training-loops.md describes the
// format, which is safetensors.
import {engine, fill, tidy, util, Variable} from '@tensorflow/tfjs-core';
import type {NamedTensorMap, Optimizer, Tensor} from '@tensorflow/tfjs-core';

import type {GeneratorState, random} from '../ops/random.js';
import type {stockStateOf} from '../patches/optimizers/index.js';
import type {OptimizerState} from '../patches/optimizers/state.js';
import {isPlainObject} from '../runtime/tree.js';
import type {Metadata} from './safetensors/header.js';
import {loadSafetensors, safetensorsMetadata} from './safetensors/load.js';
import type {Bytes} from './safetensors/load.js';
import {saveSafetensors} from './safetensors/save.js';
import type {FileBytes} from './safetensors/save.js';

/** Variables or a layer's weights, in arrays and plain objects of any depth. */
export type VariableTree =
  Variable | {read(): Tensor} | readonly VariableTree[] | {readonly [key: string]: VariableTree};

export interface TrainingState {
  variables: VariableTree;
  optimizer?: Optimizer;
}

export interface Host {
  readonly random: typeof random;
  readonly stockStateOf: typeof stockStateOf;
}

const VERSION_KEY = 'wasmgrad_checkpoint';
const VERSION = '1';

const keyOfVariable = (path: string): string => `variables/${path}`;
const keyOfState = (part: string, path: string): string => `optimizer/${part}/${path}`;

function fail(message: string): never {
  throw new Error(`checkpoint: ${message}`);
}

/** Each variable by its path, such as `blocks.0.bias`. Its own name may differ in the next process. */
function byPath(tree: unknown, keys: string[] = [], found = new Map<string, Variable>()) {
  const path = keys.join('.');
  if (Array.isArray(tree) || isPlainObject(tree)) {
    for (const [key, member] of Object.entries(tree)) byPath(member, [...keys, key], found);
    return found;
  }
  const variable = (tree as {read?(): Tensor} | undefined)?.read?.() ?? tree;
  const label = ['variables', ...keys].join('.');
  if (!(variable instanceof Variable)) fail(`${label} is not a variable`);
  if (variable.isDisposed) fail(`${label} is disposed`);
  if (found.has(path)) fail(`two variables have the path ${path}`);
  return found.set(path, variable as Variable);
}

function stateOf(optimizer: Optimizer, host: Host): OptimizerState {
  return (
    host.stockStateOf(optimizer) ??
    fail("the optimizer must be adamw or one of tfjs's, with no code of your own")
  );
}

/** A run would resume wrongly without a variable that the optimizer trains. */
function checkNoneForgotten(state: OptimizerState, saved: Set<Variable>): void {
  const slots = state.lists.flatMap((list) => list.filter((_, place) => state.taken.has(place)));
  for (const {originalName, variable: slot} of slots) {
    const name = originalName.slice(0, originalName.lastIndexOf('/'));
    if (!saved.has(slot) && Object.hasOwn(engine().registeredVariables, name)) {
      fail(`the optimizer trains the variable named ${name}, which is not among the variables`);
    }
  }
}

export function saveCheckpoint(host: Host, {variables, optimizer}: TrainingState): FileBytes {
  const paths = [...byPath(variables)];
  const tensors: NamedTensorMap = {};
  const metadata: Metadata = {[VERSION_KEY]: VERSION};
  for (const [path, variable] of paths) tensors[keyOfVariable(path)] = variable;
  if (optimizer) {
    const state = stateOf(optimizer, host);
    const parts = Object.keys(state.rule.state);
    const slots = state.find(paths.map(([, variable]) => variable));
    checkNoneForgotten(state, new Set(slots.flat()));
    paths.forEach(([path], i) =>
      slots[i].forEach((slot, k) => (tensors[keyOfState(parts[k], path)] = slot)),
    );
    metadata.optimizer = optimizer.getClassName();
    metadata.iterations = String(optimizer.iterations);
  }
  metadata.generator = JSON.stringify(host.random.getState());
  return saveSafetensors(tensors, metadata);
}

function checkVersion({[VERSION_KEY]: version}: Metadata): void {
  if (version === undefined) fail('saveCheckpoint did not write this file. See loadSafetensors');
  if (version !== VERSION) {
    fail(`the file has version ${version} of the format. Upgrade tfjs-backend-wasmgrad to load it`);
  }
}

const damaged = (key: string): never => fail(`the entry ${key} of the file's metadata is damaged`);

function parsed(metadata: Metadata, key: string): unknown {
  try {
    return JSON.parse(metadata[key]);
  } catch {
    return damaged(key);
  }
}

/** The tensors of a file, each of which must find a variable. */
class Stored {
  private readonly unused: Set<string>;

  constructor(private readonly tensors: NamedTensorMap) {
    this.unused = new Set(Object.keys(tensors));
  }

  has(key: string): boolean {
    return key in this.tensors;
  }

  take(key: string, {dtype, shape}: Variable): Tensor {
    const x = this.tensors[key] ?? fail(`the file has no ${key}`);
    if (x.dtype !== dtype || !util.arraysEqual(x.shape, shape)) {
      fail(
        `${key} is ${x.dtype}[${x.shape.join()}] in the file, but the variable is ${dtype}[${shape.join()}]`,
      );
    }
    this.unused.delete(key);
    return x;
  }

  checkAllTaken(prefix: string): void {
    const left = [...this.unused].find((key) => key.startsWith(prefix));
    if (left) fail(`the file has ${left}, for which there is no place`);
  }
}

type Assignment = [Variable, Tensor];

/** The state is assigned, and not replaced, so that a compiled step stays valid. */
function stateAssignments(
  state: OptimizerState,
  paths: [string, Variable][],
  stored: Stored,
): Assignment[] {
  const parts = Object.keys(state.rule.state);
  const trained = paths.filter(([path]) =>
    parts.some((part) => stored.has(keyOfState(part, path))),
  );
  const values = trained.flatMap(([path, variable]) =>
    parts.map((part) => stored.take(keyOfState(part, path), variable)),
  );
  stored.checkAllTaken('optimizer/');
  const slots = state.of(trained.map(([, variable]) => variable)).flat();
  const restored = new Map(slots.map((slot, i) => [slot, values[i]]));
  // A variable that had taken no step by then starts afresh.
  return state.lists
    .flat()
    .map(({variable: slot}) => [
      slot,
      restored.get(slot) ?? fill(slot.shape, state.initialValue, slot.dtype),
    ]);
}

export function loadCheckpoint(
  host: Host,
  bytes: Bytes,
  {variables, optimizer}: TrainingState,
): void {
  const metadata = safetensorsMetadata(bytes);
  checkVersion(metadata);
  const paths = [...byPath(variables)];
  const state = optimizer && stateOf(optimizer, host);
  if (optimizer && optimizer.getClassName() !== metadata.optimizer) {
    fail(
      `the file's optimizer is ${metadata.optimizer ?? 'absent'}, not ${optimizer.getClassName()}`,
    );
  }
  const iterations = state ? (parsed(metadata, 'iterations') as number) : 0;
  if (!Number.isSafeInteger(iterations) || iterations < 0) damaged('iterations');
  const generator = parsed(metadata, 'generator') as GeneratorState;

  tidy(() => {
    const stored = new Stored(loadSafetensors(bytes));
    const assignments = paths.map(([path, variable]): Assignment => [
      variable,
      stored.take(keyOfVariable(path), variable),
    ]);
    stored.checkAllTaken('variables/');
    const ofState = state ? stateAssignments(state, paths, stored) : [];
    // This is the last call that can fail, since an assignment allocates nothing.
    host.random.setState(generator);
    for (const [variable, value] of [...assignments, ...ofState]) variable.assign(value);
    if (optimizer) Object.assign(optimizer, {iterations_: iterations});
  });
}
