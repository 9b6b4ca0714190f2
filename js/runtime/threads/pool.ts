// Starts and ends the workers of a threaded binary.
import type {Binary} from '../loader/binary.js';
import {within} from '../loader/failure.js';
import type {PoolWorker, Spawn} from '../loader/platform.js';
import type {PoolExports} from '../module.js';

const ANSWER_SECONDS = 5;

export class Pool {
  private readonly workers: PoolWorker[] = [];
  private onReport: (error: string | undefined) => void = () => {};
  private exports: PoolExports | undefined;

  /**
   * Loads the workers' scripts, and tries each way of spawning them in turn. No worker has the
   * memory yet, so a failed attempt leaves nothing behind.
   */
  static async load(threads: number, spawners: Spawn[]): Promise<Pool> {
    let failure: unknown;
    for (const spawn of spawners) {
      const pool = new Pool(threads);
      try {
        await pool.awaitReports(() => pool.spawnWorkers(spawn));
        return pool;
      } catch (error) {
        pool.stop();
        failure = error;
      }
    }
    throw failure;
  }

  /** `threads` counts the calling thread. */
  constructor(readonly threads: number) {}

  /** Gives the loaded workers the binary, and resolves when all of them run it. */
  serve(binary: Binary): Promise<void> {
    return this.awaitReports(() => this.assignWorkers(binary));
  }

  /** Does the work of `load` and `serve` without waiting, and so keeps no process alive. */
  startInBackground(spawn: Spawn, binary: Binary, onFailure: (error: string) => void): void {
    this.onReport = (error) => {
      if (error !== undefined) onFailure(error);
    };
    this.spawnWorkers(spawn);
    this.assignWorkers(binary);
  }

  stop(): void {
    this.exports?.stop_pool();
    for (const worker of this.workers.splice(0)) worker.terminate();
  }

  private spawnWorkers(spawn: Spawn): void {
    for (let thread = 1; thread < this.threads; thread++) {
      this.workers.push(spawn(({error}) => this.onReport(error)));
    }
  }

  private assignWorkers({compiled, exports, heap: {memory}}: Binary): void {
    const pool = (this.exports = exports as unknown as PoolExports);
    if (!pool.create_pool(this.threads)) throw new Error('out of memory');
    this.workers.forEach((worker, i) => {
      const thread = i + 1;
      worker.postMessage({compiled, memory, thread, stack: pool.worker_stack(thread)});
    });
  }

  /** Runs the action, and waits for one report from each worker. Rejects unless all are good. */
  private awaitReports(action: () => void): Promise<void> {
    const reports = new Promise<void>((resolve, reject) => {
      let awaited = this.threads - 1;
      this.onReport = (error) => {
        if (error !== undefined) reject(new Error(error));
        else if (--awaited === 0) resolve();
      };
      action();
    });
    return within(ANSWER_SECONDS, reports);
  }
}
