// Reads a safetensors file that is in memory.
import {dispose, tensor} from '@tensorflow/tfjs-core';
import type {NamedTensorMap, Tensor} from '@tensorflow/tfjs-core';

import {checkSize, fail, forTensor, headerLength, LENGTH_BYTES, parseHeader} from './header.js';
import type {Entry, Header, Metadata} from './header.js';

export type Bytes = ArrayBufferLike | ArrayBufferView;

/** Undefined for anything but bytes. They may come from another realm, as under Jest. */
export function viewOf(bytes: unknown): Uint8Array | undefined {
  if (ArrayBuffer.isView(bytes)) {
    return new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  }
  const isBuffer = /ArrayBuffer]$/.test(Object.prototype.toString.call(bytes));
  return isBuffer ? new Uint8Array(bytes as ArrayBuffer) : undefined;
}

/** The buffer holds the entry's bytes alone. Another backend may keep it. */
export const tensorOf = ({type, shape}: Entry, buffer: ArrayBuffer): Tensor =>
  tensor(type.decode(buffer), shape, type.dtype);

function open(bytes: Bytes): [Uint8Array, Header] {
  const file =
    viewOf(bytes) ??
    fail('expected the bytes of a file, as a Uint8Array or an ArrayBuffer. See streamSafetensors');
  const length = headerLength(file.subarray(0, LENGTH_BYTES));
  const header = parseHeader(file.subarray(LENGTH_BYTES, LENGTH_BYTES + length), length);
  checkSize(header, file.length);
  return [file, header];
}

/** The tensors of a safetensors file, by name. Floats become float32, and integers int32. */
export function loadSafetensors(bytes: Bytes): NamedTensorMap {
  const [file, {entries}] = open(bytes);
  const loaded: [string, Tensor][] = [];
  try {
    for (const entry of entries) {
      // The copy is aligned, and no tensor changes if the caller reuses the bytes.
      const read = (): Tensor => tensorOf(entry, file.slice(entry.begin, entry.end).buffer);
      loaded.push([entry.name, forTensor(entry.name, read)]);
    }
  } catch (error) {
    dispose(loaded);
    throw error;
  }
  return Object.fromEntries(loaded);
}

/** The strings that a safetensors file holds beside its tensors. */
export function safetensorsMetadata(bytes: Bytes): Metadata {
  return open(bytes)[1].metadata;
}
