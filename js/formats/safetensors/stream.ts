// Reads a safetensors file as it arrives, one tensor at a time.
import type {Tensor} from '@tensorflow/tfjs-core';

import {checkSize, fail, forTensor, headerLength, LENGTH_BYTES, parseHeader} from './header.js';
import type {Entry, Header, Metadata} from './header.js';
import {tensorOf} from './load.js';
import {SourceReader} from './source.js';
import type {SafetensorsSource} from './source.js';

export type TensorReceiver = (name: string, tensor: Tensor) => unknown;

async function readTensor(reader: SourceReader, header: Header, entry: Entry): Promise<Tensor> {
  const bytes = forTensor(entry.name, () => new Uint8Array(entry.end - entry.begin));
  await reader.read(bytes);
  if (reader.position < entry.end) checkSize(header, reader.position);
  return forTensor(entry.name, () => tensorOf(entry, bytes.buffer));
}

/**
 * Gives each tensor of a safetensors file to `receive`, in the file's order, and waits for it. The
 * function owns the tensor, unless it throws. Resolves to the file's metadata.
 */
export async function streamSafetensors(
  source: SafetensorsSource,
  receive: TensorReceiver,
): Promise<Metadata> {
  if (typeof receive !== 'function') fail('streamSafetensors needs a function for the tensors');
  const reader = new SourceReader(source);
  try {
    const length = headerLength(await reader.read(new Uint8Array(LENGTH_BYTES)));
    const header = parseHeader(await reader.read(new Uint8Array(length)), length);
    if (reader.size !== undefined) checkSize(header, reader.size);
    for (const entry of header.entries) {
      const tensor = await readTensor(reader, header, entry);
      try {
        await receive(entry.name, tensor);
      } catch (error) {
        tensor.dispose();
        throw error;
      }
    }
    await reader.read(new Uint8Array(1));
    checkSize(header, reader.position);
    return header.metadata;
  } finally {
    await reader.close();
  }
}
