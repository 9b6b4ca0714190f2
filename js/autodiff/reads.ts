// What a gradient function computes in JavaScript is hidden from the tape. Its derivative would
// silently be zero, so we note the tensors that it reads, and throw if that derivative is asked for.
import type {Tensor} from '@tensorflow/tfjs-core';

import {ENGINE} from '../runtime/engine.js';
import {whileReplaced} from '../runtime/replace.js';
import {isDifferentiable, kernel} from './rule.js';
import type {Gradients} from './rule.js';
import type {Tape, TapeNode} from './tape.js';

const READ_IN_GRADIENT =
  'its gradient function reads a tensor into JavaScript. Write that function with ops alone.';

/** Runs `action`, and adds to `reads` the dataIds that it reads outside a kernel. */
export function notingReads<T>(reads: Set<object>, action: () => T): T {
  const {backend} = ENGINE;
  const noting =
    <R>(read: (dataId: object) => R) =>
    (dataId: object): R => {
      if (ENGINE.state.kernelDepth === 0) reads.add(dataId);
      return read.call(backend, dataId);
    };
  return whileReplaced(backend, 'readSync', noting, () =>
    whileReplaced(backend, 'read', noting, action),
  );
}

/** The candidates that were read, and can have a gradient. */
export function readAmong(reads: Set<object>, candidates: readonly Tensor[]): Tensor[] {
  return candidates.filter((x) => reads.has(x.dataId) && isDifferentiable(x));
}

/** Runs a user's gradient function for a node, while the tape records a higher order. */
export function guardedGradients(
  tape: Tape,
  node: TapeNode,
  dys: Tensor[],
  compute: () => Gradients,
): Gradients {
  const firstNode = tape.nodes.length;
  const reads = new Set<object>();
  const guard = (gradient: () => Tensor) => (): Tensor => {
    const dx = notingReads(reads, gradient);
    const inputs = Object.values(node.inputs);
    const computed = tape.nodes.slice(firstNode).flatMap(({outputs}) => outputs);
    const read = readAmong(reads, [...dys, ...inputs, ...node.outputs, ...node.saved, ...computed]);
    if (read.length === 0) return dx;
    // A function that computes in JavaScript may also hold numbers that it read from the inputs.
    const guarded = kernel('Identity', {x: dx});
    tape.addOpaque(node.name, [...read, ...inputs], [guarded], READ_IN_GRADIENT);
    return guarded;
  };
  const gradients = Object.entries(notingReads(reads, compute));
  return Object.fromEntries(gradients.map(([name, gradient]) => [name, guard(gradient)]));
}

/** The same for tfjs's own tape: throws if `action` reads a tensor that depends on `dy`. */
export function refusingReadsOf<T>(dy: Tensor, action: () => T): T {
  const reads = new Set<object>();
  const result = notingReads(reads, action);
  const dependents = new Set([dy]);
  for (const {inputs, outputs} of ENGINE.state.activeTape ?? []) {
    if (!Object.values(inputs).some((x) => dependents.has(x))) continue;
    for (const y of outputs) dependents.add(y);
  }
  if (readAmong(reads, [...dependents]).length > 0) {
    throw new Error(`jvp: cannot differentiate an op of f, because ${READ_IN_GRADIENT}`);
  }
  return result;
}
