// A compiled trace, which lives in the binary: see src/graph. wasm/programs.cc is the other half.
import type {WasmgradBackend} from '../runtime/backend.js';
import {namesIn} from '../runtime/flags.js';
import {
  DTYPES,
  PASSES,
  RECORD_CALL,
  RECORD_CONSTANT,
  RECORD_INPUT,
  RECORD_OUTPUT,
  SIGNATURES,
} from '../runtime/generated/manifest.js';
import {checked, nameKernelIn, readText} from '../runtime/module.js';
import type {Pointer} from '../runtime/module.js';
import type {Call, Source, Trace} from './trace.js';

/**
 * The passes of a program that runs only once. The first three pay even then. The others decide how
 * its sums round, which must be as in the optimised program, or a resumed run would drift.
 */
const QUICK_PASSES = [
  'dead-nodes',
  'sparse-updates',
  'in-place',
  'equal-nodes',
  'recurrent',
  'epilogues',
];

function encodeCall(words: number[], {type, inputs}: Call): void {
  words.push(RECORD_CALL, type.kernel, inputs.length);
  // A request has a buffer and a dtype in front of each shape, where a program has the value.
  let at = 1;
  for (const input of inputs) {
    words.push(input);
    const end = at + 3 + type.words[at + 2];
    for (at += 2; at < end; at++) words.push(type.words[at]);
  }
  for (; at < type.length; at++) words.push(type.words[at]);
  words.push(type.outputs.length);
  for (const {dtype, shape} of type.outputs)
    words.push(DTYPES.indexOf(dtype), shape.length, ...shape);
}

function encode(
  trace: Trace,
  outputs: number[],
  constants: Constants,
  skipped: string[],
): number[] {
  const words = [skipped.length];
  for (const name of skipped) words.push(name.length, ...Array.from(name, (c) => c.charCodeAt(0)));
  let next = 0;
  const encodeSourcesBefore = (value: number): void => {
    for (; trace.sources[next]?.value < value; next++) {
      const {dtype, size} = trace.sources[next].storage;
      const constant = constants[next];
      words.push(constant ? RECORD_CONSTANT : RECORD_INPUT, DTYPES.indexOf(dtype), size);
      if (constant) words.push(constant);
    }
  };
  for (const call of trace.calls) {
    encodeSourcesBefore(call.firstOutput);
    encodeCall(words, call);
  }
  encodeSourcesBefore(Infinity);
  for (const output of outputs) words.push(RECORD_OUTPUT, output);
  return words;
}

/** For each source of a trace, its buffer if the passes may take it for a constant. */
export type Constants = readonly (Pointer | undefined)[];

/** The bytes that tensors and programs take. */
export function bytesInUse({module: {exports}}: WasmgradBackend): number {
  return exports.allocated_bytes() - exports.cached_bytes();
}

export class Program {
  /** Of the heap, without the constants that it was given. */
  readonly bytes: number;
  private readonly backend: WasmgradBackend;
  private readonly pointer: Pointer;
  private readonly outputCount: number;

  /** Without `constants` it is for one run, and only the quick passes see it. */
  constructor(
    trace: Trace,
    outputs: number[],
    private readonly constants?: Constants,
  ) {
    const {module} = (this.backend = trace.backend);
    const slow = constants ? [] : PASSES.filter((pass) => !QUICK_PASSES.includes(pass));
    const words = encode(trace, outputs, constants ?? [], [
      ...slow,
      ...namesIn('WASMGRAD_JIT_SKIP'),
    ]);
    const others = bytesInUse(this.backend);
    try {
      const block = checked(module, module.exports.reserve_request(words.length)) >>> 3;
      module.heap.doubles.set(words, block);
      this.pointer = checked(module, module.exports.compile_program(words.length));
    } finally {
      module.exports.finish_large_call();
    }
    this.bytes = bytesInUse(this.backend) - others;
    this.outputCount = outputs.length;
  }

  /**
   * Returns the outputs' buffers, each with a reference for the caller. A donated input may be
   * overwritten, but only once nothing can fail any more.
   */
  run(inputs: readonly Pointer[], isDonated: readonly boolean[]): Pointer[] {
    const {module} = this.backend;
    const {exports, heap} = module;
    let at = exports.program_arguments(this.pointer) >>> 2;
    for (let i = 0; i < inputs.length; i++) {
      heap.words[at++] = inputs[i];
      heap.words[at++] = Number(isDonated[i]);
    }
    try {
      at = checked(module, exports.replay_program(this.pointer)) >>> 2;
    } catch (error) {
      throw nameKernelIn(error, SIGNATURES[exports.running_kernel(this.pointer)][0]);
    }
    const buffers = new Array<Pointer>(this.outputCount);
    for (let i = 0; i < buffers.length; i++) buffers[i] = heap.words[at + i];
    return buffers;
  }

  /** Computes the outputs of a trace that is like the one that it was compiled from. */
  runFor(trace: Trace, outputs: number[]): void {
    const inputs: Source[] = trace.sources.filter((_, i) => !this.constants?.[i]);
    const buffers = this.run(
      inputs.map(({buffer}) => buffer),
      inputs.map(({storage}) => storage.isFreed),
    );
    buffers.forEach((buffer, i) => trace.fill(outputs[i], buffer));
  }

  toString(): string {
    const {module} = this.backend;
    try {
      return readText(module, checked(module, module.exports.print_program(this.pointer)));
    } finally {
      module.exports.finish_large_call();
    }
  }

  dispose(): void {
    if (this.backend.isRunning) this.backend.module.exports.destroy_program(this.pointer);
  }
}

/** Computes a trace's outputs with a program that is then thrown away. */
export function runOnce(trace: Trace, outputs: number[]): void {
  const program = new Program(trace, outputs);
  try {
    program.runFor(trace, outputs);
  } finally {
    program.dispose();
  }
}
