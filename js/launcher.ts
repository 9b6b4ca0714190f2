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
import {gradientFallback} from './gradients/hook.js';
import {registerKernels} from './kernels/index.js';
import {messageOf} from './loader/failure.js';
import {hasSimd} from './loader/features.js';
import type {Variant} from './loader/files.js';
import {startRuntime} from './loader/start.js';
import type {Fallbacks, Runtime, Settings} from './loader/start.js';

const MOST_THREADS = 64;

export interface BackendInfo {
  /** The binary that runs. Undefined, like the numbers 0, while the backend is not running. */
  variant: Variant | undefined;
  threads: number;
  heapBytes: number;
  /** How far the heap can grow. */
  maxHeapBytes: number;
  /** Empty if the backend has all that it wanted. */
  fallbacks: Fallbacks;
  /** Why the last start-up failed. tfjs itself only logs that, and resolves setBackend to false. */
  error?: string;
}

export class Launcher {
  readonly settings: Settings = {places: {}};
  private memoryLimit = Infinity;
  private starting: Promise<WasmgradBackend> | undefined;
  /** More than one only if an app registers the factory under a second name. */
  private readonly running = new Set<Runtime>();
  private error: string | undefined;
  private ownIdentity: KernelConfig | undefined;

  /** Takes the name over from another package, unless that one's backend already runs. */
  constructor(
    private readonly name: string,
    priority: number,
    /** Gives a reason not to use threads, at start-up. */
    private readonly threadVeto?: () => string | undefined,
  ) {
    if (findBackendFactory(name) && !(name in engine().registry)) removeBackend(name);
    if (registerBackend(name, () => this.launch(), priority)) this.claimKernels();
  }

  requireNotStarted(setter: string): void {
    if (this.starting || this.running.size > 0) {
      throw new Error(
        `${setter} must be called before tf.setBackend('${this.name}') or tf.ready()`,
      );
    }
  }

  setThreadsCount(count: number): void {
    if (!Number.isInteger(count) || count < 1 || count > MOST_THREADS) {
      throw new Error(`setThreadsCount takes an integer from 1 to ${MOST_THREADS}, not ${count}`);
    }
    this.settings.threads = count;
  }

  getThreadsCount(): number {
    const {threads} = this.info();
    if (threads > 0) return threads;
    throw new Error(`The thread count is known after await tf.setBackend('${this.name}')`);
  }

  setMemoryLimit(bytes: number): void {
    if (typeof bytes !== 'number' || !(bytes >= 0)) {
      throw new Error(`setMemoryLimit takes a number of bytes, or Infinity, not ${bytes}`);
    }
    this.memoryLimit = bytes;
    for (const {module} of this.running) module.exports.limit_memory(bytes);
  }

  info(): BackendInfo {
    const runtime = [...this.running].pop();
    const reasons = Object.entries({...runtime?.fallbacks, gradients: gradientFallback()});
    return {
      variant: runtime?.variant,
      threads: runtime?.threads ?? 0,
      heapBytes: runtime?.module.heap.bytes.length ?? 0,
      maxHeapBytes: runtime?.maxHeapBytes ?? 0,
      fallbacks: Object.fromEntries(reasons.filter(([, reason]) => reason)),
      ...(this.error && {error: this.error}),
    };
  }

  /** Of two packages with one name, tfjs would keep the first's factory and the last's kernels. */
  private claimKernels(): void {
    const {name} = this;
    if (this.ownIdentity && getKernel('Identity', name) === this.ownIdentity) return;
    for (const {kernelName} of getKernelsForBackend(name)) unregisterKernel(kernelName, name);
    registerKernels(name);
    this.ownIdentity = getKernel('Identity', name);
  }

  private launch(): Promise<WasmgradBackend> {
    // tfjs goes on to its next backend only if the factory throws at once.
    if (!hasSimd()) {
      this.error = 'tfjs-backend-wasmgrad needs WebAssembly SIMD, which this engine lacks';
      throw new Error(this.error);
    }
    this.claimKernels();
    this.error = undefined;
    // Overlapping calls of setBackend each call the factory, and tfjs keeps only the last result.
    return (this.starting ??= startRuntime(this.settings, this.threadVeto?.()).then(
      (runtime) => {
        this.starting = undefined;
        return this.adopt(runtime);
      },
      (error) => {
        this.starting = undefined;
        this.error = messageOf(error);
        throw error;
      },
    ));
  }

  private adopt(runtime: Runtime): WasmgradBackend {
    this.running.add(runtime);
    runtime.module.exports.limit_memory(this.memoryLimit);
    const backend = new WasmgradBackend(runtime.module, () => {
      this.running.delete(runtime);
      runtime.stop();
    });
    // tfjs drops, without disposing it, a backend that was removed or overtaken while it started.
    setTimeout(() => {
      if (!Object.values(engine().registry).includes(backend)) backend.dispose();
    });
    return backend;
  }
}
