// What a worker does. It reports that its script has loaded, gets its assignment, reports again,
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
export function serve(
  {compiled, memory, thread, stack}: Assignment,
  report: (report: Report) => void,
): void {
  const instantiate = (): PoolExports =>
    new WebAssembly.Instance(compiled, new Heap(memory).imports())
      .exports as unknown as PoolExports;
  let pool: PoolExports;
  try {
    pool = instantiate();
  } catch (error) {
    return report({error: String(error)});
  }
  report({});
  for (;;) {
    try {
      pool._emscripten_stack_restore(stack);
      if (pool.serve_pool(thread)) return;
    } catch {
      pool.abandon_job(thread);
    }
    // In JavaScriptCore, only a new instance sees that another thread has grown the heap.
    pool = instantiate();
  }
}
