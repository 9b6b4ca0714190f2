// The KernelBackend: keeps tfjs's reference counts, and moves values in and out of the heap.
import {engine, env, KernelBackend, util} from '@tensorflow/tfjs-core';
import type {backend_util, BackendTimingInfo, DataType, MemoryInfo} from '@tensorflow/tfjs-core';

import {checkLimits} from './limits.js';
import {checked} from './module.js';
import type {Pointer, WasmModule} from './module.js';

type Values = backend_util.BackendValues;

/** Elementwise kernels on this many elements or more are fused: see src/core/deferred.h. */
const FUSION_FLAG = 'WASMGRAD_FUSION_THRESHOLD';
env().registerFlag(FUSION_FLAG, () => 16384);

/**
 * One tensor's data. It is its own dataId, which saves a lookup per input; only data that came
 * from another backend is found through a map.
 */
export class Storage {
  refCount = 1;
  /** Strings as written. A tf.buffer leaves holes, which reads keep and kernels see as empty. */
  written: readonly Uint8Array[] | null = null;

  constructor(
    /** Null once the data is freed. */
    public owner: WasmgradBackend | null,
    readonly dtype: DataType,
    readonly size: number,
    /** Holds one C++ reference. Strings stay in JavaScript, and have none. */
    readonly buffer: Pointer,
    readonly strings: readonly Uint8Array[] | null = null,
  ) {}
}

export interface WasmgradMemoryInfo extends MemoryInfo {
  unreliable: boolean;
  /** Bytes of the heap that hold tensors and the thread pool. */
  heapBytesInUse: number;
  /** Bytes of the heap that hold packed weights, which are dropped when memory runs short. */
  heapBytesInCaches: number;
  heapBytes: number;
}

export class WasmgradBackend extends KernelBackend {
  private readonly adopted = new WeakMap<object, Storage>();
  private count = 0;
  private disposed = false;

  constructor(
    readonly module: WasmModule,
    private readonly onDispose?: () => void,
  ) {
    super();
    module.exports.fuse_from(env().getNumber(FUSION_FLAG));
  }

  /** Takes over the caller's reference to the buffer. */
  hold(dtype: DataType, size: number, buffer: Pointer): Storage {
    this.count++;
    return new Storage(this, dtype, size, buffer);
  }

  holdStrings(strings: readonly Uint8Array[]): Storage {
    this.count++;
    return new Storage(this, 'string', strings.length, 0, strings);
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
      if (given.includes(undefined)) storage.written = given.map((_, i) => strings[i]);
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
    this.finishDeferred();
    const strings = storage.written ?? storage.strings;
    if (strings) return strings.slice();
    // Unlike slice, the constructor does not clear the copy first.
    const view = this.view(storage);
    return new (view.constructor as new (source: typeof view) => typeof view)(view);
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
    storage.owner = null;
    this.count--;
    if (storage.buffer !== 0) this.module.exports.release_buffer(storage.buffer);
    return true;
  }

  override numDataIds(): number {
    return this.count;
  }

  override memory(): WasmgradMemoryInfo {
    this.finishDeferred();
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

  override time(f: () => void): Promise<BackendTimingInfo> {
    return new Promise((resolve) => {
      this.finishDeferred();
      const start = util.now();
      f();
      this.finishDeferred();
      // Browsers coarsen their clocks, but tfjs expects a positive time.
      resolve({kernelMs: Math.max(util.now() - start, 1e-6)});
    });
  }

  override floatPrecision(): 32 {
    return 32;
  }

  override dispose(): void {
    if (!this.disposed) this.onDispose?.();
    this.disposed = true;
  }

  private finishDeferred(): void {
    checked(this.module, this.module.exports.finish_deferred());
  }

  private find(dataId: object): Storage | undefined {
    if ((dataId as Storage).owner === this) return dataId as Storage;
    const storage = this.adopted.get(dataId);
    return storage?.owner === this ? storage : undefined;
  }

  private fetch(dataId: object): Storage {
    const info = engine().state.tensorInfo.get(dataId);
    if (!info || info.backend === this) throw new Error('a tensor is disposed');
    // The engine frees the original before it calls move, so make sure first that the copy fits.
    checkLimits(info.shape);
    if (info.dtype !== 'string') {
      this.module.exports.release_buffer(
        this.createBuffer(util.sizeFromShape(info.shape), info.dtype),
      );
    }
    engine().moveData(this, dataId);
    return this.storage(dataId);
  }

  private createBuffer(size: number, dtype: DataType): Pointer {
    return checked(
      this.module,
      this.module.exports.create_buffer(size * util.bytesPerElement(dtype)),
    );
  }

  /** Valid until the heap next grows. */
  private view({buffer, dtype, size}: Storage): Float32Array | Int32Array | Uint8Array {
    const start = this.module.exports.buffer_data(buffer) >>> 0;
    const heap = this.module.heap.bytes.buffer;
    if (dtype === 'bool') return new Uint8Array(heap, start, size);
    if (dtype === 'int32') return new Int32Array(heap, start, size);
    return new Float32Array(heap, start, dtype === 'complex64' ? 2 * size : size);
  }
}
