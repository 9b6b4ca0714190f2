// What we need of the engine's tape beyond tfjs's public API.
import {engine} from '@tensorflow/tfjs-core';
import type {GradFunc, NamedTensorMap, Tensor, TensorInfo} from '@tensorflow/tfjs-core';

import type {GradientRegistry} from './registry.js';

interface Internals {
  addTapeNode(
    name: string,
    inputs: NamedTensorMap,
    outputs: Tensor[],
    gradient: GradFunc | undefined,
    saved: Tensor[],
  ): void;
}

const ENGINE = engine();
const NODE_NAME = 'Wasmgrad';

/** The engine disposes `saved` when the outermost gradient is done. */
export function addNode(
  inputs: NamedTensorMap,
  outputs: Tensor[],
  gradient?: GradFunc,
  saved: Tensor[] = [],
): void {
  (ENGINE as unknown as Internals).addTapeNode(NODE_NAME, inputs, outputs, gradient, saved);
}

/** Another tensor on the same data, at a fraction of a kernel's cost. The tape does not see it. */
export function alias(x: TensorInfo): Tensor {
  ENGINE.backend.incRef(x.dataId);
  return ENGINE.makeTensorFromTensorInfo(x);
}

/** The ids of each tape's outputs, and how many of its nodes they cover. */
const outputsOf = new WeakMap<object, {ids: Set<number>; nodes: number}>();

/** Whether no node of the tape has made x. */
export function isSource(x: Tensor): boolean {
  const {activeTape} = ENGINE.state;
  const known = outputsOf.get(activeTape) ?? {ids: new Set(), nodes: 0};
  outputsOf.set(activeTape, known);
  for (; known.nodes < activeTape.length; known.nodes++) {
    for (const {id} of activeTape[known.nodes].outputs) known.ids.add(id);
  }
  return !known.ids.has(x.id);
}

// The tape that last saved tensors, and those tensors.
let tape: object | undefined;
let held: Tensor[] = [];

/** After an error, the engine abandons its tape with all that was saved on it. */
function releaseHeld(): void {
  for (const tensor of held) tensor.dispose();
  held = [];
  tape = undefined;
}

/** An alias that lives as long as the tape. */
export function save(x: TensorInfo): Tensor {
  const {activeTape} = ENGINE.state;
  if (tape !== activeTape) {
    // No tape outlives the current task.
    if (!tape) void Promise.resolve().then(releaseHeld);
    releaseHeld();
    tape = activeTape;
    addNode({}, [], undefined, held);
  }
  const saved = ENGINE.keep(alias(x));
  held.push(saved);
  return saved;
}

/** Records a node on a spare tape, to see that the engine works as this folder assumes. */
export function isTapeFamiliar(registry: GradientRegistry): boolean {
  const {state} = ENGINE;
  const {activeTape} = state;
  try {
    const gradients = {};
    const saved: Tensor[] = [];
    state.activeTape = [];
    registry.lend(NODE_NAME, state.activeScope, () => gradients);
    addNode({}, [], undefined, saved);
    const [node] = state.activeTape;
    return (
      node.saved === saved &&
      node.gradient?.([]) === gradients &&
      Number.isInteger(state.gradientDepth) &&
      Number.isInteger(state.kernelDepth) &&
      Array.isArray(state.scopeStack) &&
      typeof ENGINE.isTapeOn() === 'boolean' &&
      typeof ENGINE.makeTensorFromTensorInfo === 'function'
    );
  } catch {
    return false;
  } finally {
    state.activeTape = activeTape;
  }
}
