// Reads the numbers of an HDF5 dataset, with no copy where they lie in the file as float32.
import {util} from '@tensorflow/tfjs-core';
import {unzlibSync} from 'fflate';
import {BTreeV1RawDataChunks} from 'jsfive/esm/btree.js';
import {DataView64, dtype_getter as getterOf} from 'jsfive/esm/core.js';
import type {DataObjects} from 'jsfive/esm/dataobjects.js';
import {Filters} from 'jsfive/esm/filters.js';

import type {Bytes, RoomCheck} from './bytes.js';

const LAYOUT_MESSAGE = 8;
const [COMPACT, CONTIGUOUS] = [0, 1];
const GZIP = 1;
/** A checksum may follow a chunk's data. */
const CHECKSUM_BYTES = 4;

function bytesAt(file: Bytes, start: number, length: number): Uint8Array {
  if (!(start + length <= file.length)) throw new Error('a dataset lies past its end');
  return file.subarray(start, start + length);
}

/** Undoes a chunk's filters, the last one first. `skipped` has a bit for each that was not applied. */
function unfiltered(
  chunk: Uint8Array,
  filters: number[],
  skipped: number,
  itemSize: number,
  length: number,
): Uint8Array {
  const data = filters.reduceRight((data, id, i) => {
    if (skipped & (1 << i)) return data;
    // A chunk cannot grow past the given buffer, whatever it holds.
    if (id === GZIP) return unzlibSync(data, {out: new Uint8Array(length + CHECKSUM_BYTES)});
    const undo = Filters.get(id);
    if (!undo) throw new Error(`of all compressions only gzip is supported, not the filter ${id}`);
    return new Uint8Array(undo(data.slice().buffer, itemSize));
  }, chunk);
  if (data.length !== length) throw new Error('a chunk has the wrong length');
  return data;
}

function joinedChunks(
  header: DataObjects,
  file: Bytes,
  itemSize: number,
  checkRoom: RoomCheck,
): Uint8Array {
  const {shape, chunks} = header;
  const [chunkLength, length] = [chunks, shape].map((s) => itemSize * util.sizeFromShape(s));
  checkRoom(chunkLength + length);
  const filters = header.filter_pipeline?.map((filter) => filter.get('filter_id')!) ?? [];
  const tree = new BTreeV1RawDataChunks(file.buffer, header._chunk_address, shape.length + 1);
  const leaves = tree.all_nodes.get(0)!.flatMap((node) => {
    const addresses = node.get('addresses');
    return node.get('keys').map((key, i) => {
      return {key, address: addresses[i], corner: key.get('chunk_offset').slice(0, -1)};
    });
  });
  const count = util.sizeFromShape(shape.map((size, axis) => Math.ceil(size / chunks[axis])));
  const corners = leaves
    .map(({corner}) => corner)
    .filter((corner) => corner.every((at, axis) => at < shape[axis] && at % chunks[axis] === 0));
  if (leaves.length !== count || new Set(corners.map(String)).size !== count) {
    throw new Error("a dataset's chunks do not cover it");
  }

  const joined = new Uint8Array(length);
  for (const {key, address, corner} of leaves) {
    const stored = bytesAt(file, address, key.get('chunk_size'));
    const chunk = unfiltered(stored, filters, key.get('filter_mask'), itemSize, chunkLength);
    // `from` and `to` count the rows before this one, in the chunk and in the dataset.
    const copy = (axis: number, from: number, to: number): void => {
      const size = Math.min(chunks[axis], shape[axis] - corner[axis]);
      const [source, target] = [from * chunks[axis], to * shape[axis] + corner[axis]];
      if (axis < shape.length - 1) {
        for (let i = 0; i < size; i++) copy(axis + 1, source + i, target + i);
      } else {
        joined.set(
          chunk.subarray(source * itemSize, (source + size) * itemSize),
          target * itemSize,
        );
      }
    };
    copy(0, 0, 0);
  }
  return joined;
}

function dataOf(
  header: DataObjects,
  file: Bytes,
  itemSize: number,
  checkRoom: RoomCheck,
): Uint8Array {
  const length = itemSize * util.sizeFromShape(header.shape);
  if (length === 0) return new Uint8Array();
  const message = header.find_msg_type(LAYOUT_MESSAGE)[0].get('offset_to_message')!;
  const [version, , layout, at] = header._get_data_message_properties(message);
  // The data follows its length, which takes two bytes.
  if (layout === COMPACT) return bytesAt(file, at + 2, length);
  if (layout === CONTIGUOUS) {
    return bytesAt(file, new DataView64(file.buffer).getUint64(at, true), length);
  }
  if (version > 3) throw new Error('chunks that were written with libver="latest" are unsupported');
  return joinedChunks(header, file, itemSize, checkRoom);
}

/** The result may be a view of the file. */
export function valuesOf(header: DataObjects, file: Bytes, checkRoom: RoomCheck): Float32Array {
  // HDF5 has no such type, so Keras stores opaque pairs of bytes, and names them in an attribute.
  const isBfloat16 = header.get_attributes().dtype === 'bfloat16';
  const type = isBfloat16 ? '<u2' : header.dtype;
  if (typeof type !== 'string' || type[0] === 'S') throw new Error('a weight holds no numbers');
  const [getter, isBigEndian, itemSize] = getterOf(type);
  const data = dataOf(header, file, itemSize, checkRoom);
  const count = data.length / itemSize;
  if (type === '<f4') {
    const aligned = data.byteOffset % itemSize === 0 ? data : data.slice();
    return new Float32Array(aligned.buffer, aligned.byteOffset, count);
  }
  const view = new DataView64(data.buffer, data.byteOffset, data.length);
  const get = view[getter as 'getFloat32'].bind(view);
  const values = new Float32Array(count);
  // A bfloat16 is the upper half of a float32.
  const bits = new Uint32Array(values.buffer);
  for (let i = 0; i < count; i++) {
    const value = get(i * itemSize, !isBigEndian);
    if (isBfloat16) bits[i] = value << 16;
    else values[i] = value;
  }
  return values;
}
