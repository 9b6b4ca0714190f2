// The KernelBackend: keeps tfjs's reference counts, and moves values in and out of the heap.
import {engine, KernelBackend, util} from '@tensorflow/tfjs-core';
import type {
  backend_util,
  BackendTimingInfo,
  DataType,
  MemoryInfo,
  TensorInfo,
  Variable,
} from '@tensorflow/tfjs-core';

import {isCompact, readCompact} from './compact.js';
import {ENGINE} from './engine.js';
import type {KernelCall} from './engine.js';
import {flag} from './flags.js';
import {checkLimits} from './limits.js';
import {checked, isOutOfMemory} from './module.js';
import type {Pointer, WasmModule} from './module.js';
import {PENDING, Storage} from './storage.js';

export type {Storage};

type Values = backend_util.BackendValues;

export interface WasmgradMemoryInfo extends MemoryInfo {
  unreliable: boolean;
  /** Bytes of the heap that hold tensors and the thread pool. */
  heapBytesInUse: number;
  /** Bytes of the heap that hold packed weights and deferred programs, which are dropped when memory runs short. */
  heapBytesInCaches: number;
  heapBytes: number;
}

/** Hears what happens to tensors while kernels may be deferred: see js/jit/deferral.ts. */
export interface Tracer {
  /** Whether it may hold on to the data that kernels read. */
  readonly isDeferring: boolean;
  /** Returns the outputs of a call that it defers. Otherwise the operands now have their data. */
  defer(request: Request, operands: readonly (Storage | undefined)[]): TensorInfo[] | undefined;
  onCreate(storage: Storage): void;
  /** Afterwards the storage has its data. */
  onRead(storage: Storage): void;
  /** It is called before the assignment. */
  onAssign(variable: Variable): void;
  /** Runs the waiting kernels. Returns whether there were any. */
  flush(): boolean;
}

/** A kernel call without its buffers, in the form that wasm/abi.cc describes. */
export interface Request {
  readonly kernel: number;
  readonly words: Float64Array;
  readonly length: number;
}

export class WasmgradBackend extends KernelBackend {
  /** Frees what the layers above keep only for speed. Returns whether there was anything. */
  static freeCaches = (): boolean => false;

  tracer: Tracer | undefined;
  /** Of the programs that no user holds. They count as a cache. */
  programBytes = 0;
  /** While a checkpoint runs, hears of each call of our kernels, and of its outputs' dataIds. */
  onCall: ((call: KernelCall, outputs: object[]) => void) | undefined;
  private readonly adopted = new WeakMap<object, Storage>();
  /** Every storage that is not yet freed, each at its `index`. */
  private readonly live: Storage[] = [];
  /** Undefined once the backend is disposed. */
  private running: {module: WasmModule; onDispose?: () => void} | undefined;

  constructor(module: WasmModule, onDispose?: () => void) {
    super();
    this.running = {module, onDispose};
    module.exports.enable_winograd(flag('WASMGRAD_WINOGRAD'));
  }

  get isRunning(): boolean {
    return this.running !== undefined;
  }

  get module(): WasmModule {
    if (!this.running) throw new Error('the backend was removed');
    return this.running.module;
  }

  /** Takes over the caller's reference to the buffer. */
  hold(dtype: DataType, size: number, buffer: Pointer): Storage {
    return this.track(new Storage(this, dtype, size, buffer));
  }

  /** Another storage on the same buffer. */
  share({dtype, size, computedBuffer}: Storage): Storage {
    this.module.exports.retain_buffer(computedBuffer);
    return this.hold(dtype, size, computedBuffer);
  }

  /** Gives a variable new data, and takes over the caller's reference to the buffer. */
  assign(variable: Variable, buffer: Pointer): void {
    const storage = this.storage(variable.dataId);
    if (storage.refCount === 1) {
      // No other tensor shares the storage, so the engine need not hear of the change.
      this.release(storage);
      storage.buffer = buffer;
      storage.scalar = null;
      return;
    }
    const {dtype, shape, size} = variable;
    const dataId = this.hold(dtype, size, buffer);
    const value = ENGINE.makeTensorFromTensorInfo({dataId, dtype, shape}, this);
    variable.assign(value);
    value.dispose();
  }

  /** Whether a call that has thrown this may fit now, since memory has been freed for it. */
  makeRoom(error: unknown): boolean {
    return isOutOfMemory(error) && (WasmgradBackend.freeCaches() || Boolean(this.tracer?.flush()));
  }

  holdStrings(strings: readonly Uint8Array[]): Storage {
    const size = strings.length;
    const storage = new Storage(this, 'string', size, this.createBuffer(size, 'int32'), strings);
    const indices = this.view(storage);
    for (let i = 0; i < size; i++) indices[i] = i + 1;
    return this.track(storage);
  }

  /** The data behind a dataId, moved here first if another backend has it. */
  storage(dataId: object): Storage {
    return this.find(dataId) ?? this.fetch(dataId);
  }

  override write(values: Values, shape: number[], dtype: DataType): Storage {
    checkLimits(shape);
    const size = util.sizeFromShape(shape);
    if (dtype === 'string') {
      const given = values as readonly (Uint8Array | string | undefined)[];
      const strings = Array.from({length: size}, (_, i) => {
        // The engine encodes the strings only if the first one is set.
        const value = given[i] ?? '';
        return typeof value === 'string' ? util.encodeString(value) : value;
      });
      const storage = this.holdStrings(strings);
      if (given.includes(undefined)) storage.values = given.map((_, i) => strings[i]);
      return storage;
    }
    const length = dtype === 'complex64' ? 2 * size : size;
    if (values.length !== length) {
      throw new Error(
        `A ${dtype} tensor of shape [${shape.join()}] needs ${length} values, not ${values.length}`,
      );
    }
    const storage = this.hold(dtype, size, this.createBuffer(size, dtype));
    const view = this.view(storage);
    const numbers = values as ArrayLike<number>;
    if (dtype === 'bool') {
      for (let i = 0; i < size; i++) view[i] = numbers[i] ? 1 : 0;
    } else {
      view.set(numbers);
    }
    if (length === 1) storage.scalar = view[0];
    return storage;
  }

  override move(
    dataId: object,
    values: Values,
    shape: number[],
    dtype: DataType,
    refCount: number,
  ): void {
    const storage = this.write(values, shape, dtype);
    storage.refCount = refCount;
    this.adopted.set(dataId, storage);
  }

  override readSync(dataId: object): Values {
    const storage = this.storage(dataId);
    this.tracer?.onRead(storage);
    return (storage.values ?? storage.strings)?.slice() ?? this.copyOut(storage);
  }

  override read(dataId: object): Promise<Values> {
    return new Promise((resolve) => resolve(this.readSync(dataId)));
  }

  override refCount(dataId: object): number {
    return this.find(dataId)?.refCount ?? 0;
  }

  override incRef(dataId: object): void {
    this.storage(dataId).refCount++;
  }

  override disposeData(dataId: object, force = false): boolean {
    const storage = this.find(dataId);
    if (!storage) return true;
    if (--storage.refCount > 0 && !force) return false;
    this.untrack(storage);
    this.release(storage);
    return true;
  }

  override numDataIds(): number {
    return this.live.length;
  }

  override memory(): WasmgradMemoryInfo {
    const {exports, heap} = this.module;
    const heapBytesInCaches = exports.cached_bytes() + this.programBytes;
    // The engine fills in the counts of tensors.
    return {
      unreliable: false,
      heapBytesInUse: exports.allocated_bytes() - heapBytesInCaches,
      heapBytesInCaches,
      heapBytes: heap.bytes.length,
    } as WasmgradMemoryInfo;
  }

  /** An error in `f` must be thrown at once, because tfjs's profiler does not await the result. */
  override time(f: () => void): Promise<BackendTimingInfo> {
    this.tracer?.flush();
    const start = util.now();
    f();
    this.tracer?.flush();
    // Browsers coarsen their clocks, but tfjs expects a positive time.
    return Promise.resolve({kernelMs: Math.max(util.now() - start, 1e-6)});
  }

  override floatPrecision(): 32 {
    return 32;
  }

  /** Copies the remaining tensors out of the heap, so that they do not keep all of it alive. */
  override dispose(): void {
    if (!this.running) return;
    this.running.onDispose?.();
    this.tracer?.flush();
    for (const storage of this.live.splice(0)) {
      if (storage.buffer !== PENDING) storage.values ??= this.readSync(storage);
    }
    this.running = undefined;
  }

  private track(storage: Storage): Storage {
    storage.index = this.live.push(storage) - 1;
    this.tracer?.onCreate(storage);
    return storage;
  }

  private release({buffer}: Storage): void {
    if (buffer !== PENDING) this.running?.module.exports.release_buffer(buffer);
  }

  private untrack(storage: Storage): void {
    storage.disown();
    const last = this.live.pop();
    if (!last || last === storage) return;
    last.index = storage.index;
    this.live[last.index] = last;
  }

  private find(dataId: object): Storage | undefined {
    if (Storage.isOwnedBy(dataId, this)) return dataId;
    const storage = this.adopted.get(dataId);
    return storage && Storage.isOwnedBy(storage, this) ? storage : undefined;
  }

  private fetch(dataId: object): Storage {
    const info = engine().state.tensorInfo.get(dataId);
    if (!info || info.backend === this) throw new Error('a tensor is disposed');
    // The engine frees the original before it calls move, so make sure first that the copy fits.
    checkLimits(info.shape);
    const dtype = info.dtype === 'string' ? 'int32' : info.dtype;
    this.module.exports.release_buffer(this.createBuffer(util.sizeFromShape(info.shape), dtype));
    engine().moveData(this, dataId);
    return this.storage(dataId);
  }

  private createBuffer(size: number, dtype: DataType): Pointer {
    const {module} = this;
    try {
      return checked(module, module.exports.create_buffer(size * util.bytesPerElement(dtype)));
    } catch (error) {
      if (this.makeRoom(error)) return this.createBuffer(size, dtype);
      throw error;
    }
  }

  /** Unlike slice, a typed array's constructor does not clear the copy first. */
  private copyOut(storage: Storage): Values {
    const {computedBuffer: buffer, size} = storage;
    if (isCompact(this.module, buffer)) return readCompact(this.module, buffer, size);
    const view = this.view(storage);
    return new (view.constructor as new (source: typeof view) => typeof view)(view);
  }

  /** Valid until the heap next grows. */
  private view({computedBuffer, dtype, size}: Storage): Float32Array | Int32Array | Uint8Array {
    const start = this.module.exports.buffer_data(computedBuffer) >>> 0;
    const heap = this.module.heap.bytes.buffer;
    if (dtype === 'bool') return new Uint8Array(heap, start, size);
    if (dtype === 'int32' || dtype === 'string') return new Int32Array(heap, start, size);
    return new Float32Array(heap, start, dtype === 'complex64' ? 2 * size : size);
  }
}

/** The active backend, if it is ours. */
export function activeBackend(): WasmgradBackend | undefined {
  const backend = ENGINE.backendInstance;
  return backend instanceof WasmgradBackend ? backend : undefined;
}

/** Tells every running backend whether 3×3 convolutions may use Winograd's method. */
export function followWinogradFlag(): void {
  for (const backend of Object.values(ENGINE.registry)) {
    if (backend instanceof WasmgradBackend) {
      backend.module.exports.enable_winograd(flag('WASMGRAD_WINOGRAD'));
    }
  }
}
