// Writes a safetensors file.
import type {NamedTensorMap, Tensor, TypedArray} from '@tensorflow/tfjs-core';

import {isPlainObject, isTensor} from '../../runtime/tree.js';
import {SAVED_AS, STORED_TYPES} from './dtypes.js';
import {fail, forTensor, isMetadata, LENGTH_BYTES, METADATA_KEY} from './header.js';
import type {Metadata} from './header.js';

/** A `Uint8Array<ArrayBuffer>`, in a form that TypeScript before 5.7 reads too. */
export type FileBytes = ReturnType<Uint8Array['slice']>;

function storedTypeOf(name: string, x: unknown): string {
  if (name === METADATA_KEY) throw new Error('its name is reserved');
  if (!isTensor(x)) throw new Error('it is not a tensor');
  if (x.isDisposed) throw new Error('it is disposed');
  const stored = SAVED_AS[x.dtype];
  if (!stored) throw new Error(`${x.dtype} cannot be saved`);
  return stored;
}

/** Another backend may hold the values in an array of another type. */
function valuesOf(x: Tensor): TypedArray {
  const values = x.dataSync();
  const type = {float32: Float32Array, int32: Int32Array, bool: Uint8Array}[x.dtype as 'bool'];
  return values instanceof type ? values : new type(values);
}

/** The bytes of a safetensors file with these tensors, and with strings of your own. */
export function saveSafetensors(
  tensors: Readonly<NamedTensorMap>,
  metadata?: Readonly<Metadata>,
): FileBytes {
  if (!isPlainObject(tensors)) fail('expected an object of tensors, by name');
  if (metadata !== undefined && !isMetadata(metadata)) {
    fail('the metadata must be an object of strings');
  }
  let size = 0;
  const entries = Object.entries(tensors)
    .map(([name, x]) => ({name, x, dtype: forTensor(name, () => storedTypeOf(name, x))}))
    // With the widest elements first, every tensor is aligned.
    .sort((a, b) => STORED_TYPES[b.dtype].bytes - STORED_TYPES[a.dtype].bytes)
    .map(({name, x, dtype}) => {
      const offsets = [size, (size += x.size * STORED_TYPES[dtype].bytes)];
      return [name, {dtype, shape: x.shape, data_offsets: offsets}] as const;
    });
  const json = JSON.stringify({[METADATA_KEY]: metadata, ...Object.fromEntries(entries)});
  const header = new TextEncoder().encode(json);
  const start = LENGTH_BYTES + Math.ceil(header.length / 8) * 8;

  const file = new Uint8Array(start + size);
  new DataView(file.buffer).setUint32(0, start - LENGTH_BYTES, true);
  file.fill(' '.charCodeAt(0), LENGTH_BYTES, start).set(header, LENGTH_BYTES);
  for (const [name, {data_offsets: offsets}] of entries) {
    const {buffer, byteOffset, byteLength} = forTensor(name, () => valuesOf(tensors[name]));
    file.set(new Uint8Array(buffer, byteOffset, byteLength), start + offsets[0]);
  }
  return file;
}
