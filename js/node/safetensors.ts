// Lets `streamSafetensors` read a file by its path.
import fs from 'node:fs/promises';

import type {Metadata} from '../formats/safetensors/header.js';
import type {SafetensorsSource} from '../formats/safetensors/source.js';
import {streamSafetensors as fromSource} from '../formats/safetensors/stream.js';
import type {TensorReceiver} from '../formats/safetensors/stream.js';
import {isFileUrl, pathOf} from './file-url.js';

const CHUNK_BYTES = 2 ** 20;

/** One buffer serves every chunk, since the reader has copied it when it asks for the next. */
async function* chunksOf(file: fs.FileHandle): AsyncGenerator<Uint8Array> {
  const buffer = new Uint8Array(CHUNK_BYTES);
  for (;;) {
    const {bytesRead} = await file.read(buffer, 0, CHUNK_BYTES, null);
    if (bytesRead === 0) return;
    yield buffer.subarray(0, bytesRead);
  }
}

/** As in the main entry, but the source may also be a path or a file URL. */
export async function streamSafetensors(
  source: SafetensorsSource | string | URL,
  receive: TensorReceiver,
): Promise<Metadata> {
  if (typeof source !== 'string' && !(source instanceof URL)) return fromSource(source, receive);
  if (/^https?:\/\//.test(String(source))) {
    throw new Error('safetensors: for a URL, pass the Response that `await fetch(url)` gives');
  }
  const file = await fs.open(isFileUrl(source) ? pathOf(source) : source);
  try {
    const stats = await file.stat();
    if (stats.isDirectory()) throw new Error(`safetensors: ${String(source)} is a folder`);
    // A pipe has no size.
    const size = stats.isFile() ? stats.size : undefined;
    return await fromSource({size, stream: () => chunksOf(file)}, receive);
  } finally {
    await file.close();
  }
}
