// Compares two recordings of one function. A function is replayed only once two of them agree, and
// otherwise its user is told what differed.
import type {Storage} from '../runtime/backend.js';
import {isCompact, readCompact} from '../runtime/compact.js';
import {SIGNATURES} from '../runtime/generated/manifest.js';
import {isTensor, mapLeaves} from '../runtime/tree.js';
import {ArgumentSlot, TensorSlot} from './replay.js';
import type {Step} from './replay.js';
import {areEqual, hashOf} from './shapes.js';
import {signatureOf} from './signature.js';
import type {Call, Source, Trace} from './trace.js';

/** It holds no memory of the heap. */
export interface Summary {
  readonly calls: Call[];
  /** A captured constant is known by its storage, and another by its number or by a hash. */
  readonly constants: (Storage | number | string)[];
  readonly inputs: Step['inputs'];
  readonly assigned: Step['assigned'];
  readonly result: string;
}

function resultText({result, outputs, effects}: Step): string {
  const describe = (leaf: unknown): unknown => {
    if (leaf instanceof TensorSlot || leaf instanceof ArgumentSlot) return {...leaf};
    return isTensor(leaf) ? leaf.id : leaf;
  };
  return signatureOf([mapLeaves(result, describe), outputs, effects.length], []);
}

export function summaryOf(step: Step, {backend, calls, sources}: Trace): Summary {
  const {module} = backend;
  const identify = ({storage, buffer, scalar}: Source): Storage | number | string => {
    if (step.captured.has(storage)) return storage;
    const bytes = isCompact(module, buffer)
      ? new Uint8Array(readCompact(module, buffer, storage.size).buffer)
      : module.heap.bytes.subarray(module.exports.buffer_data(buffer) >>> 0);
    return scalar ?? `${hashOf(bytes, storage.bytes)}`;
  };
  const constants = sources.filter((_, i) => step.inputs[i] === undefined).map(identify);
  return {calls, constants, inputs: step.inputs, assigned: step.assigned, result: resultText(step)};
}

function differenceInCalls(first: Call[], second: Call[]): string | undefined {
  const nameOf = (call?: Call): string => (call ? SIGNATURES[call.type.kernel][0] : 'missing');
  for (let i = 0; i < Math.max(first.length, second.length); i++) {
    const [a, b] = [first[i], second[i]];
    if (nameOf(a) !== nameOf(b)) return `kernel ${i + 1} was ${nameOf(a)}, and then ${nameOf(b)}`;
    const where = `kernel ${i + 1}, ${nameOf(a)},`;
    if (!areEqual(a.type.words, b.type.words)) return `${where} got other shapes or attributes`;
    if (!areEqual(a.inputs, b.inputs)) return `${where} got other inputs`;
  }
  return undefined;
}

/** Undefined if the two agree. */
export function differenceBetween(first: Summary, second: Summary): string | undefined {
  const inCalls = differenceInCalls(first.calls, second.calls);
  if (inCalls) return inCalls;
  if (!areEqual(first.inputs, second.inputs) || !areEqual(first.assigned, second.assigned)) {
    return 'it used other variables, or another optimizer';
  }
  for (const [i, a] of first.constants.entries()) {
    const b = second.constants[i];
    if (Object.is(a, b)) continue;
    return typeof a === 'number' && typeof b === 'number'
      ? `a number was ${a}, and then ${b}`
      : 'a tensor that is no argument had other values';
  }
  return first.result === second.result ? undefined : 'it returned something else';
}
