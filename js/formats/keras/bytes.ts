// Gets a file's bytes into a buffer of our own, which later steps may overwrite.
import {env} from '@tensorflow/tfjs-core';
import type {io} from '@tensorflow/tfjs-core';

import {requireRoom} from '../../runtime/room.js';

/** It starts where its buffer does. */
export type Bytes = Uint8Array<ArrayBuffer>;

/** Throws if so many bytes would not fit in memory. */
export type RoomCheck = (bytes: number) => void;

const LARGEST_HEAP = 2 ** 32;

export const roomUnder =
  (memoryLimit: number): RoomCheck =>
  (bytes) =>
    requireRoom(bytes, Math.min(memoryLimit, LARGEST_HEAP));

/** Frees the bytes without waiting for a full garbage collection. Node 20 lacks `transfer`. */
export function release({buffer}: Bytes): void {
  const isFreed = (buffer as {transfer?(length: number): unknown}).transfer?.(0);
  // This moves the memory to a new object, which the next small collection frees.
  if (!isFreed) globalThis.structuredClone?.(buffer, {transfer: [buffer]});
}

/** `arrayBuffer` would hold the file two or three times over, and report no progress. */
async function collect(
  source: ReadableStream<Uint8Array>,
  announced: number,
  checkRoom: RoomCheck,
  onProgress?: io.LoadOptions['onProgress'],
): Promise<Bytes> {
  const stream = source.getReader();
  let bytes = new Uint8Array();
  let length = 0;
  try {
    for (let part; (part = (await stream.read()).value); length += part.length) {
      const end = length + part.length;
      if (end > bytes.length) {
        checkRoom(Math.max(announced, end));
        const larger = new Uint8Array(end > announced ? 2 * end : announced);
        larger.set(bytes.subarray(0, length));
        release(bytes);
        bytes = larger;
      }
      bytes.set(part, length);
      if (end < announced) onProgress?.(end / announced);
    }
  } catch (error) {
    stream.cancel().catch(() => undefined);
    throw error;
  }
  return bytes.subarray(0, length);
}

export async function download(
  url: string,
  {fetchFunc, requestInit, onProgress}: io.LoadOptions,
  checkRoom: RoomCheck,
): Promise<Bytes> {
  const response = await (fetchFunc?.(url, requestInit) ?? env().platform.fetch(url, requestInit));
  if (!response.ok) throw new Error(`the server answered with the status ${response.status}`);
  // The response of a `fetchFunc` need not have a stream.
  if (!response.body?.getReader) return copyOf(await response.arrayBuffer(), checkRoom);
  const announced = Number(response.headers.get('Content-Length')) || 0;
  return collect(response.body, announced, checkRoom, onProgress);
}

export async function copyOf(
  source: Blob | ArrayBuffer | ArrayBufferView,
  checkRoom: RoomCheck,
): Promise<Bytes> {
  checkRoom('size' in source ? source.size : source.byteLength);
  if ('size' in source) return collect(source.stream(), source.size, checkRoom);
  if (!ArrayBuffer.isView(source)) return new Uint8Array(source).slice();
  return new Uint8Array(source.buffer, source.byteOffset, source.byteLength).slice();
}
