// Reads the buffers that `quantize` makes, whose float32 values are stored in fewer bits.
import {STATIC_MESSAGE_WORDS} from './generated/manifest.js';
import type {Pointer, WasmModule} from './module.js';
import {PENDING} from './storage.js';

export function isCompact({exports}: WasmModule, buffer: Pointer): boolean {
  return buffer !== PENDING && exports.buffer_data(buffer) === 0;
}

/** It widens them part by part, so it needs no room in the heap. */
export function readCompact(
  {exports, heap}: WasmModule,
  buffer: Pointer,
  size: number,
): Float32Array {
  const values = new Float32Array(size);
  for (let first = 0; first < size; first += STATIC_MESSAGE_WORDS) {
    const count = Math.min(STATIC_MESSAGE_WORDS, size - first);
    const start = exports.widen_part(buffer, first, count) >>> 0;
    values.set(new Float32Array(heap.bytes.buffer, start, count), first);
  }
  return values;
}
