// The KernelBackend: keeps tfjs's reference counts, and moves values in and out of the heap.
import {engine, env, KernelBackend, util} from '@tensorflow/tfjs-core';
import type {
  backend_util,
  BackendTimingInfo,
  DataType,
  MemoryInfo,
  TensorInfo,
} from '@tensorflow/tfjs-core';

import {ENGINE} from './engine.js';
import {checkLimits} from './limits.js';
import {checked} from './module.js';
import type {Pointer, WasmModule} from './module.js';
import {Storage} from './storage.js';

export type {Storage};

type Values = backend_util.BackendValues;

// An earlier release fused elementwise kernels by this flag. It is accepted, and has no effect.
env().registerFlag('WASMGRAD_FUSION_THRESHOLD', () => 16384);

/** Whether 3×3 convolutions may use Winograd's method: see docs/accuracy.md. */
const WINOGRAD_FLAG = 'WASMGRAD_WINOGRAD';
env().registerFlag(
  WINOGRAD_FLAG,
  () => true,
  (enabled) => {
    for (const backend of Object.values(engine().registry)) {
      if (backend instanceof WasmgradBackend) backend.module.exports.enable_winograd(!!enabled);
    }
  },
);

export interface WasmgradMemoryInfo extends MemoryInfo {
  unreliable: boolean;
  /** Bytes of the heap that hold tensors and the thread pool. */
  heapBytesInUse: number;
  /** Bytes of the heap that hold packed weights, which are dropped when memory runs short. */
  heapBytesInCaches: number;
  heapBytes: number;
}

/** Hears what happens to tensors while jit records. */
export interface Observer {
  onUpload(storage: Storage): void;
  onRead(storage: Storage, values: ArrayLike<unknown>): void;
  /** `attributes` is the part of the request that holds them. */
  onKernel(
    id: number,
    inputs: (TensorInfo | null | undefined)[],
    attributes: Float64Array,
    outputs: TensorInfo[],
  ): void;
}

export class WasmgradBackend extends KernelBackend {
  observer: Observer | undefined;
  private readonly adopted = new WeakMap<object, Storage>();
  /** Every storage that is not yet freed, each at its `index`. */
  private readonly live: Storage[] = [];
  /** Undefined once the backend is disposed. */
  private running: {module: WasmModule; onDispose?: () => void} | undefined;

  constructor(module: WasmModule, onDispose?: () => void) {
    super();
    this.running = {module, onDispose};
    module.exports.enable_winograd(env().getBool(WINOGRAD_FLAG));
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
  share({dtype, size, buffer}: Storage): Storage {
    this.module.exports.retain_buffer(buffer);
    return this.hold(dtype, size, buffer);
  }

  /** Changes the values of every tensor on this storage. It takes over the caller's reference. */
  replaceBuffer(storage: Storage, buffer: Pointer): void {
    this.module.exports.release_buffer(storage.buffer);
    storage.buffer = buffer;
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
    this.observer?.onUpload(storage);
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
    const values = (storage.values ?? storage.strings)?.slice() ?? this.copyOut(storage);
    this.observer?.onRead(storage, values);
    return values;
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
    this.running?.module.exports.release_buffer(storage.buffer);
    return true;
  }

  override numDataIds(): number {
    return this.live.length;
  }

  override memory(): WasmgradMemoryInfo {
    const {exports, heap} = this.module;
    const heapBytesInCaches = exports.cached_bytes();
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
    const start = util.now();
    f();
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
    for (const storage of this.live.splice(0)) storage.values ??= this.readSync(storage);
    this.running = undefined;
  }

  private track(storage: Storage): Storage {
    storage.index = this.live.push(storage) - 1;
    return storage;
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
    return checked(
      this.module,
      this.module.exports.create_buffer(size * util.bytesPerElement(dtype)),
    );
  }

  /** Unlike slice, a typed array's constructor does not clear the copy first. */
  private copyOut(storage: Storage): Values {
    const view = this.view(storage);
    return new (view.constructor as new (source: typeof view) => typeof view)(view);
  }

  /** Valid until the heap next grows. */
  private view({buffer, dtype, size}: Storage): Float32Array | Int32Array | Uint8Array {
    const start = this.module.exports.buffer_data(buffer) >>> 0;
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
