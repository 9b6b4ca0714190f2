// Starts and ends the workers of a threaded binary. Their scripts load while the binary does, and
// none gets the memory until all have loaded, so a failed attempt leaves no worker in the pool.
import type {Binary} from '../loader/binary.js';
import {within} from '../loader/failure.js';
import type {PoolWorker, Spawn} from '../loader/platform.js';
import type {PoolExports} from '../module.js';

const ANSWER_SECONDS = 5;

export class Pool {
  private readonly workers: PoolWorker[] = [];
  private onReport: (error: string | undefined) => void = () => {};
  private exports: PoolExports | undefined;

  /** Tries each way of starting workers in turn. `threads` counts the calling thread. */
  static async hire(threads: number, spawners: Spawn[]): Promise<Pool> {
    let failure: unknown;
    for (const spawn of spawners) {
      const pool = new Pool(threads);
      try {
        await pool.askAll(() => pool.workers.push(spawn(({error}) => pool.onReport(error))));
        return pool;
      } catch (error) {
        failure = error;
      }
    }
    throw failure;
  }

  private constructor(private readonly threads: number) {}

  /** If this throws, the binary goes on with one thread. */
  async serve({compiled, exports, heap: {memory}}: Binary): Promise<void> {
    const pool = (this.exports = exports as unknown as PoolExports);
    await this.askAll((thread) => {
      if (thread === 1 && !pool.create_pool(this.threads)) throw new Error('out of memory');
      const stack = pool.worker_stack(thread);
      this.workers[thread - 1].postMessage({compiled, memory, thread, stack});
    });
  }

  stop(): void {
    this.exports?.stop_pool();
    for (const worker of this.workers.splice(0)) worker.terminate();
  }

  /** Waits for one report from each worker, and stops the pool unless all are good. */
  private async askAll(ask: (thread: number) => void): Promise<void> {
    const reports = new Promise<void>((resolve, reject) => {
      let awaited = this.threads - 1;
      this.onReport = (error) => {
        if (error !== undefined) reject(new Error(error));
        else if (--awaited === 0) resolve();
      };
      for (let thread = 1; thread < this.threads; thread++) ask(thread);
    });
    try {
      await within(ANSWER_SECONDS, reports);
    } catch (error) {
      this.stop();
      throw error;
    }
  }
}
