// Runs a C library that the @cwasm packages have compiled to WebAssembly.
import type {Pointer} from '../../runtime/module.js';

/** A heap never shrinks, so an instance that has grown past this is dropped. */
const MOST_IDLE_BYTES = 64 * 2 ** 20;

interface Allocator {
  memory: WebAssembly.Memory;
  malloc(bytes: number): Pointer;
  free(block: Pointer): void;
  _initialize?(): void;
}

/** One use of a library. The blocks that it allocates are freed when the use ends. */
export class Call<Exports> {
  private readonly blocks: Pointer[] = [];

  constructor(readonly exports: Exports & Allocator) {}

  /** A view of the heap, which is valid until the library allocates again. */
  bytes(start: Pointer = 0, length?: number): Buffer {
    return Buffer.from(this.exports.memory.buffer, start >>> 0, length);
  }

  /** Takes over a block that the library has allocated. */
  own(block: Pointer): Pointer {
    if (block === 0) throw new Error('the codec is out of memory');
    this.blocks.push(block);
    return block;
  }

  allocate(length: number): Pointer {
    return this.own(this.exports.malloc(length));
  }

  copyIn(data: Buffer): Pointer {
    const block = this.allocate(data.length);
    this.bytes(block, data.length).set(data);
    return block;
  }

  end(): void {
    for (const block of this.blocks) this.exports.free(block);
  }
}

function abort(): never {
  throw new Error('it is damaged');
}

export class WasmLibrary<Exports> {
  private compiled: WebAssembly.Module | undefined;
  /** A new instance costs far more than a small image does, so one is kept between uses. */
  private idle: (Exports & Allocator) | undefined;

  constructor(private readonly base64: string) {}

  /** An error can leave the library in any state, so its instance is then not used again. */
  use<Result>(action: (call: Call<Exports>) => Result): Result {
    const call = new Call<Exports>(this.idle ?? this.instantiate());
    this.idle = undefined;
    const result = action(call);
    call.end();
    if (call.exports.memory.buffer.byteLength <= MOST_IDLE_BYTES) this.idle = call.exports;
    return result;
  }

  private instantiate(): Exports & Allocator {
    this.compiled ??= new WebAssembly.Module(Buffer.from(this.base64, 'base64'));
    const exports = new WebAssembly.Instance(this.compiled, {
      // A library leaves a failed call by longjmp, for which an exception stands in.
      env: {setjmp: () => 0, longjmp: abort},
      wasi_snapshot_preview1: {
        environ_sizes_get(count: Pointer, size: Pointer) {
          const words = new Uint32Array(exports.memory.buffer);
          return (words[count / 4] = words[size / 4] = 0);
        },
        environ_get: () => 0,
        fd_close: abort,
        fd_seek: abort,
        fd_write: abort,
        proc_exit: abort,
      },
    }).exports as Exports & Allocator;
    exports._initialize?.();
    return exports;
  }
}

/** How libnsbmp and libnsgif are called. They store three results, and return 0 on success. */
export type DecodeRgba = (
  pixels: Pointer,
  width: Pointer,
  height: Pointer,
  file: Pointer,
  length: number,
) => number;

/** Gives a view of the image's RGBA bytes, which is valid until the call ends. */
export function decodeRgba<Exports>(call: Call<Exports>, decode: DecodeRgba, file: Buffer): Buffer {
  const results = call.allocate(12);
  if (decode(results, results + 4, results + 8, call.copyIn(file), file.length) !== 0) {
    throw new Error('it is cut short or damaged');
  }
  const [pixels, width, height] = [0, 4, 8].map((at) => call.bytes(results, 12).readUInt32LE(at));
  return call.bytes(call.own(pixels), 4 * width * height);
}
