// The check of the memory limit for work that happens outside the heap, which the limit guards.
import {memory} from '@tensorflow/tfjs-core';

/** A small file can hold a huge image or model, so its claim is checked before it is unpacked. */
export function requireRoom(bytes: number, limit: number): void {
  if (limit === Infinity) return;
  const room = Math.max(limit - (memory().heapBytesInUse ?? 0), 0);
  if (bytes <= room) return;
  throw new Error(`out of memory: it needs ${bytes} bytes, and the memory limit leaves ${room}`);
}
