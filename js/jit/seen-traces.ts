// The deferred traces that one function has made, and their programs. A trace is optimised when it
// is seen for the second time. A scalar among its sources is a constant until it is seen to change.
import type {WasmgradBackend} from '../runtime/backend.js';
import {flag} from '../runtime/flags.js';
import {forget, leastRecentlyUsed, remember, touch} from './cache.js';
import type {CacheEntry} from './cache.js';
import {bytesInUse, Program, runOnce} from './program.js';
import {areEqual, hashOf} from './shapes.js';
import type {Trace} from './trace.js';

const MAX_TRACES = 32;

class Seen implements CacheEntry {
  lastUse = 0;
  bytes = 0;
  program: Program | undefined;
  readonly skippedPasses = flag('WASMGRAD_JIT_SKIP');

  constructor(
    readonly backend: WasmgradBackend,
    readonly key: number[],
    /** Of each source, the number that it has held every time. */
    private scalars: (number | undefined)[],
    private readonly onDispose: () => void,
  ) {}

  /** Returns whether the program was ready. */
  run(trace: Trace, outputs: number[]): boolean {
    const {sources} = trace;
    const holds = (scalar: number | undefined, i: number): boolean =>
      scalar === undefined || Object.is(scalar, sources[i].scalar);
    if (!this.scalars.every(holds)) {
      this.scalars = this.scalars.map((scalar, i) => (holds(scalar, i) ? scalar : undefined));
      this.dropProgram();
    }
    const wasReady = this.program !== undefined;
    try {
      (this.program ?? this.compile(trace, outputs)).runFor(trace, outputs);
    } finally {
      // The cache must also know a program that had no room to run, so that it can drop it.
      if (wasReady) touch(this);
      else remember(this);
    }
    return wasReady;
  }

  dispose(): void {
    this.dropProgram();
    forget(this);
    this.onDispose();
  }

  /** The program gets copies of its constants, so that its bytes are all its own. */
  private compile(trace: Trace, outputs: number[]): Program {
    const {backend} = this;
    const others = bytesInUse(backend);
    const copies: ReturnType<WasmgradBackend['write']>[] = [];
    try {
      const constants = this.scalars.map((scalar, i) => {
        if (scalar === undefined) return undefined;
        const copy = backend.write([scalar] as never, [], trace.sources[i].storage.dtype);
        copies.push(copy);
        return copy.buffer;
      });
      return (this.program = new Program(trace, outputs, constants));
    } finally {
      for (const copy of copies) backend.disposeData(copy);
      this.bytes = this.program ? bytesInUse(backend) - others : 0;
      backend.programBytes += this.bytes;
    }
  }

  private dropProgram(): void {
    this.program?.dispose();
    this.program = undefined;
    this.backend.programBytes -= this.bytes;
    this.bytes = 0;
  }
}

export class SeenTraces {
  private readonly byHash = new Map<number, Seen>();

  get programs(): Program[] {
    const usable = [...this.byHash.values()].filter(({backend}) => backend.isRunning);
    return usable.flatMap(({program}) => program ?? []);
  }

  /** Computes the trace's outputs. Returns whether an optimised program was ready for it. */
  run(trace: Trace, outputs: number[]): boolean {
    const {backend} = trace;
    const key = trace.key.concat(outputs, outputs.length);
    const hash = hashOf(key, key.length);
    const seen = this.byHash.get(hash);
    const isCurrent = seen?.backend === backend && seen.skippedPasses === flag('WASMGRAD_JIT_SKIP');
    if (isCurrent && areEqual(seen.key, key)) return seen.run(trace, outputs);

    seen?.dispose();
    if (this.byHash.size === MAX_TRACES) leastRecentlyUsed(this.byHash.values()).dispose();
    const scalars = trace.sources.map(({scalar}) => scalar);
    const added = new Seen(backend, key, scalars, () => this.byHash.delete(hash));
    this.byHash.set(hash, added);
    touch(added);
    runOnce(trace, outputs);
    return false;
  }

  dispose(): void {
    for (const seen of this.byHash.values()) seen.dispose();
  }
}
