// The life of a worker. It reports that its script has loaded, gets its assignment, reports again,
// and then stays in wasm/thread_pool.cc.
import {Heap} from '../module.js';
import type {PoolExports} from '../module.js';

export interface Assignment {
  compiled: WebAssembly.Module;
  memory: WebAssembly.Memory;
  /** From 1 up: the calling thread is 0. */
  thread: number;
  stack: number;
}

export interface Report {
  error?: string;
}

/** Returns when the pool stops. */
export async function serve(
  {compiled, memory, thread, stack}: Assignment,
  report: (report: Report) => void,
): Promise<void> {
  let pool: PoolExports;
  try {
    const {exports} = await WebAssembly.instantiate(compiled, new Heap(memory).imports());
    pool = exports as unknown as PoolExports;
  } catch (error) {
    return report({error: String(error)});
  }
  report({});
  for (;;) {
    try {
      pool._emscripten_stack_restore(stack);
      return pool.serve_pool(thread);
    } catch {
      pool.abandon_job();
    }
  }
}
