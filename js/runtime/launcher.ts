// Registers the backend under one name, and holds the settings and state behind an entry's exports.
import {
  engine,
  findBackendFactory,
  getKernel,
  getKernelsForBackend,
  registerBackend,
  removeBackend,
  unregisterKernel,
} from '@tensorflow/tfjs-core';
import type {KernelConfig} from '@tensorflow/tfjs-core';

import {WasmgradBackend} from './backend.js';
import {FINGERPRINT, MAX_THREADS} from './generated/manifest.js';
import {registerKernels} from './kernels/index.js';
import {messageOf} from './errors.js';
import {requireFeatures} from './loader/features.js';
import {makePlan} from './loader/plan.js';
import type {Settings} from './loader/plan.js';
import {startRuntime, startRuntimeSync} from './loader/start.js';
import type {Runtime} from './loader/start.js';

/** The key under which a registered factory holds its launcher, for other copies of this build. */
const LAUNCHER = Symbol.for(`tfjs-backend-wasmgrad ${FINGERPRINT}`);
type Factory = (() => unknown) & {[LAUNCHER]?: Launcher};

export function checkedThreadCount(count: number): number {
  if (Number.isInteger(count) && count >= 1 && count <= MAX_THREADS) return count;
  throw new Error(`setThreadsCount takes an integer from 1 to ${MAX_THREADS}, not ${count}`);
}

/** Compares two values of a setting. Compiled modules count as equal if they are the same binary. */
const isSame = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

/** tfjs drops, without disposing it, a backend that was removed or overtaken while it started. */
function disposeIfDropped(backend: WasmgradBackend): void {
  try {
    setTimeout(() => {
      if (!Object.values(engine().registry).includes(backend)) backend.dispose();
    });
  } catch {
    // Cloudflare Workers refuse a timer outside a request. There the backend has no workers to end.
  }
}

export class Launcher {
  readonly settings: Settings = {places: {}};
  /** Set this, under Node only, to make the backend ready as soon as tfjs asks for it. */
  startsSynchronously = false;
  /** Why the last start-up failed. */
  error: string | undefined;
  /** In bytes. Change it with setMemoryLimit. */
  memoryLimit = Infinity;
  private starting: Promise<WasmgradBackend> | undefined;
  /** More than one only if an app registers the factory under a second name. */
  private readonly running = new Set<Runtime>();
  private ownIdentity: KernelConfig | undefined;

  /**
   * Registers a backend. It takes the name over from another package, unless that one's backend
   * already runs. If this package was evaluated before, as in a hot reload, that launcher is reused.
   */
  static register(
    name: string,
    priority: number,
    whyThreadsAreOff?: () => string | undefined,
  ): Launcher {
    const existing = findBackendFactory(name) as Factory | null;
    if (existing?.[LAUNCHER]) return existing[LAUNCHER];
    if (existing && !(name in engine().registry)) removeBackend(name);
    const launcher = new Launcher(name, whyThreadsAreOff);
    const factory = Object.assign(() => launcher.launch(), {[LAUNCHER]: launcher});
    if (registerBackend(name, factory, priority)) launcher.claimKernels();
    return launcher;
  }

  private constructor(
    private readonly name: string,
    private readonly whyThreadsAreOff?: () => string | undefined,
  ) {}

  /** Once the backend has started, a setting may only be repeated, as a hot reload does. */
  configure<Key extends keyof Settings>(setter: string, key: Key, value: Settings[Key]): void {
    if ((this.starting || this.running.size > 0) && !isSame(value, this.settings[key])) {
      throw new Error(
        `${setter} must be called before tf.setBackend('${this.name}') or tf.ready()`,
      );
    }
    this.settings[key] = value;
  }

  /** Undefined while the backend is not running. */
  get runtime(): Runtime | undefined {
    return [...this.running].pop();
  }

  get threads(): number {
    return this.runtime ? (this.runtime.pool?.threads ?? 1) : 0;
  }

  getThreadsCount(): number {
    if (this.threads > 0) return this.threads;
    throw new Error(`The thread count is known after await tf.setBackend('${this.name}')`);
  }

  setMemoryLimit(bytes: number): void {
    if (typeof bytes !== 'number' || !(bytes >= 0)) {
      throw new Error(`setMemoryLimit takes a number of bytes, or Infinity, not ${bytes}`);
    }
    this.memoryLimit = bytes;
    for (const {module} of this.running) module.exports.limit_memory(bytes);
  }

  /** If two packages register one name, tfjs mixes the first's factory with the last's kernels. */
  private claimKernels(): void {
    const {name} = this;
    if (this.ownIdentity && getKernel('Identity', name) === this.ownIdentity) return;
    for (const {kernelName} of getKernelsForBackend(name)) unregisterKernel(kernelName, name);
    registerKernels(name);
    this.ownIdentity = getKernel('Identity', name);
  }

  private launch(): WasmgradBackend | Promise<WasmgradBackend> {
    this.claimKernels();
    this.error = undefined;
    // Overlapping calls of setBackend each call the factory, and tfjs keeps only the last result.
    if (this.starting) return this.starting;
    try {
      // tfjs goes on to its next backend only if the factory throws at once.
      requireFeatures();
      const plan = makePlan(this.settings, this.whyThreadsAreOff?.());
      if (this.startsSynchronously) return this.createBackend(startRuntimeSync(plan));
      return (this.starting = this.awaitBackend(startRuntime(plan)));
    } catch (error) {
      this.error = messageOf(error);
      throw error;
    }
  }

  private async awaitBackend(runtime: Promise<Runtime>): Promise<WasmgradBackend> {
    try {
      const backend = this.createBackend(await runtime);
      disposeIfDropped(backend);
      return backend;
    } catch (error) {
      this.error = messageOf(error);
      throw error;
    } finally {
      this.starting = undefined;
    }
  }

  private createBackend(runtime: Runtime): WasmgradBackend {
    this.running.add(runtime);
    runtime.module.exports.limit_memory(this.memoryLimit);
    return new WasmgradBackend(runtime.module, () => {
      this.running.delete(runtime);
      runtime.pool?.stop();
    });
  }
}
