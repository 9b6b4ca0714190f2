// A running binary: its exports and views of its heap. The files in wasm/ are the other half.

/** An address in the heap. Exports return it signed, so apply `>>> 0` before indexing. */
export type Pointer = number;

export interface Exports {
  _initialize(): void;
  fingerprint(): number;
  last_error(): Pointer;
  last_error_is_verbatim(): number;
  reserve_request(words: number): Pointer;
  run_kernel(id: number, donated: number, isDry: boolean): Pointer;
  finish_large_call(): void;
  enable_winograd(enabled: boolean): void;
  tile_name(): Pointer;
  create_buffer(bytes: number): Pointer;
  /** Null if the buffer is compact: see compact.ts. */
  buffer_data(buffer: Pointer): Pointer;
  widen_part(buffer: Pointer, first: number, count: number): Pointer;
  retain_buffer(buffer: Pointer): void;
  release_buffer(buffer: Pointer): void;
  allocated_bytes(): number;
  cached_bytes(): number;
  limit_memory(bytes: number): void;
  compile_program(words: number): Pointer;
  destroy_program(program: Pointer): void;
  program_arguments(program: Pointer): Pointer;
  replay_program(program: Pointer): Pointer;
  running_kernel(program: Pointer): number;
  print_program(program: Pointer): Pointer;
}

/** What a threaded binary adds: see wasm/thread_pool.cc. */
export interface PoolExports {
  create_pool(threads: number): number;
  worker_stack(thread: number): Pointer;
  _emscripten_stack_restore(stack: Pointer): void;
  serve_pool(thread: number): number;
  abandon_job(thread: number): void;
  stop_pool(): void;
}

export class Heap {
  bytes!: Uint8Array;
  words!: Uint32Array;
  doubles!: Float64Array;

  constructor(readonly memory: WebAssembly.Memory) {
    this.renew();
  }

  /** Growth leaves the old views detached or short. */
  renew(): void {
    const {buffer} = this.memory;
    this.bytes = new Uint8Array(buffer);
    this.words = new Uint32Array(buffer);
    this.doubles = new Float64Array(buffer);
  }

  /** Everything that a binary imports. */
  imports(): WebAssembly.Imports {
    return {
      env: {memory: this.memory, emscripten_notify_memory_growth: () => this.renew()},
      pool: {
        sleep_while: (word: Pointer, value: number) =>
          Atomics.wait(new Int32Array(this.memory.buffer, word >>> 0, 1), 0, value),
      },
      clock: {now_ms: () => performance.now()},
    };
  }
}

export interface WasmModule {
  readonly exports: Exports;
  readonly heap: Heap;
}

/** The errors whose messages tfjs's specs compare whole, so that nothing may be added to them. */
const verbatimErrors = new WeakSet<Error>();

const namedErrors = new WeakSet<Error>();

/** The text that starts at an address, and ends with a zero. */
export function readText({heap: {bytes}}: WasmModule, start: Pointer): string {
  return new TextDecoder().decode(bytes.slice(start, bytes.indexOf(0, start)));
}

/** The pointer that an export returned, unsigned. Throws the binary's error if it is null. */
export function checked(module: WasmModule, pointer: Pointer): Pointer {
  if (pointer !== 0) return pointer >>> 0;
  const error = new Error(readText(module, module.exports.last_error() >>> 0));
  if (module.exports.last_error_is_verbatim()) verbatimErrors.add(error);
  throw error;
}

export function isOutOfMemory(error: unknown): boolean {
  return error instanceof Error && error.message.includes('out of memory');
}

/** Adds the kernel's name to an error, and returns the error. A deferred kernel's has one already. */
export function nameKernelIn(error: unknown, kernelName: string): unknown {
  if (!(error instanceof Error) || namedErrors.has(error)) return error;
  namedErrors.add(error);
  if (verbatimErrors.has(error)) error.name = kernelName;
  else error.message = `${kernelName}: ${error.message}`;
  return error;
}
