// All that differs between Node and browsers. Each bundle resolves '#platform' to node.ts or
// browser.ts, so that neither holds code which the other's tools would trip over.
import type {Assignment, Report} from '../threads/serve.js';
import type {LocatedFile} from './files.js';

export interface PoolWorker {
  postMessage(assignment: Assignment): void;
  terminate(): unknown;
}

/** Starts a worker, which reports as serve.ts says. A failure to load is a report too. */
export type Spawn = (onReport: (report: Report) => void) => PoolWorker;

export interface Platform {
  /** How many cores the backend should use if it is not told a thread count. */
  availableCores(): number;
  /** Why workers cannot share a memory here, if they cannot. */
  whyNoThreads(): string | undefined;
  /** The full URL or path of a file: the place that the user gave, or else the package's own. */
  locate(file: LocatedFile, given: string | undefined): string;
  /** What to do about a missing binary, if this host has a better remedy than setWasmPaths. */
  readonly adviceForMissingFile?: string;
  compile(location: string): Promise<WebAssembly.Module>;
  /** Throws unless the location is a file, so only Node has a use for it. */
  compileSync(location: string): WebAssembly.Module;
  /** The ways to start a worker, best first. `given` is the user's place for the worker's script. */
  spawners(given: string | undefined): Spawn[];
}
