// Runs checks so that a trap or a hang fails one test, with the call that caused it, and the next
// test gets a new backend.
import {inspect} from 'node:util';
import vm from 'node:vm';

import {NDArray} from '../support/arrays.mjs';
import {Probe} from '../support/probe.mjs';
import {startSanitized, startShipped} from './backends.mjs';

/** Far above what any check needs, even on a busy machine. */
const HANG_MILLISECONDS = Number(process.env.FUZZ_HANG_SECONDS ?? 120) * 1000;
/**
 * ASan keeps freed memory for blocks of the same size only. So varied calls would fill its module's
 * 1 GB, though nothing leaks, and past this size a new module takes over.
 */
const MOST_HEAP_BYTES = 600 * 2 ** 20;

// A script's timeout interrupts WebAssembly too.
const script = new vm.Script('action()');
const context = vm.createContext();

let probe;
/** The lines of a sanitizer's report. */
const report = [];

const start = () =>
  process.env.FUZZ_SHIPPED ? startShipped() : startSanitized((line) => report.push(line));

function describeInput(x) {
  if (Array.isArray(x)) return `[${x.map(describeInput).join(', ')}]`;
  if (!(x instanceof NDArray)) return inspect(x);
  const values = x.data.slice(0, 24).join() + (x.size > 24 ? ',...' : '');
  return `${x.constructor === NDArray ? '' : 'disposed '}${x.dtype} [${x.shape}] {${values}}`;
}

function describeCall({inputs, attrs}) {
  const lines = Object.entries(inputs).map(([name, x]) => `${name}: ${describeInput(x)}`);
  return [...lines, inspect(attrs, {breakLength: Infinity, maxArrayLength: 20})].join('\n  ');
}

/** Calls check(probe, note). It passes each call to `note` before it makes it. */
export async function guarded(label, check) {
  if (probe?.backend.module.heap.bytes.length > MOST_HEAP_BYTES) probe = undefined;
  probe ??= new Probe(await start());
  let latest = {inputs: {}};
  context.action = () => check(probe, (call) => (latest = call));
  try {
    return script.runInContext(context, {timeout: HANG_MILLISECONDS, displayErrors: false});
  } catch (cause) {
    probe = undefined;
    const lines = [
      `${label}: ${cause?.message}`,
      describeCall(latest),
      ...report.splice(0).slice(0, 8),
    ];
    throw new Error(lines.join('\n  '), {cause});
  }
}
