// Reads the files that a model's manifest names, and checks them against it.
import fs from 'node:fs';
import path from 'node:path';

import {util} from '@tensorflow/tfjs-core';
import type {io} from '@tensorflow/tfjs-core';

type Group = io.WeightsManifestConfig[number];

const BYTES_PER_VALUE = {
  bool: 1,
  uint8: 1,
  uint16: 2,
  float16: 2,
  int32: 4,
  float32: 4,
  complex64: 8,
};
/** Each string is stored after its length. */
const LENGTH_BYTES = 4;

function locate(name: string, folder: string): string {
  // A manifest that was written on Windows may have backslashes.
  const file = path.join(folder, name.replaceAll('\\', '/'));
  if (path.relative(folder, file).split(path.sep)[0] === '..') {
    throw new Error(`the weight file ${name} lies outside the model's folder`);
  }
  return file;
}

/** The bytes that the weights take. If the data ends among strings, this is a lower bound. */
function bytesNeeded(weights: io.WeightsManifestEntry[], data: Buffer): number {
  let offset = 0;
  for (const {name, shape, dtype, quantization} of weights) {
    const size = util.sizeFromShape(shape);
    if (dtype === 'string') {
      for (let i = 0; i < size; i++) {
        if (offset + LENGTH_BYTES > data.length) return offset + LENGTH_BYTES;
        offset += LENGTH_BYTES + data.readUInt32LE(offset);
      }
    } else {
      const stored = quantization?.dtype ?? dtype;
      if (!(stored in BYTES_PER_VALUE)) throw new Error(`tfjs cannot read ${name} as ${stored}`);
      offset += size * BYTES_PER_VALUE[stored];
    }
  }
  return offset;
}

/** A group's weights run on from one file, or shard, into the next. */
function readGroup({paths, weights}: Group, folder: string): Buffer {
  const shards = paths.map((name) => fs.readFileSync(locate(name, folder)));
  const data = Buffer.concat(shards);
  const needed = bytesNeeded(weights, data);
  if (data.length !== needed) {
    const fault = data.length < needed ? 'is cut short' : 'is too long';
    const sizes = paths.map((name, i) => `${name} has ${shards[i].length}`).join(', ');
    throw new Error(
      `a weight file ${fault}, or is another model's. The weights need ${needed} bytes, and ${sizes}`,
    );
  }
  return data;
}

export function readWeights(
  manifest: io.WeightsManifestConfig,
  folder: string,
): [io.WeightsManifestEntry[], ArrayBuffer] {
  const isGroup = (group?: Group): boolean =>
    Array.isArray(group?.paths) && Array.isArray(group.weights);
  if (!Array.isArray(manifest) || !manifest.every(isGroup)) {
    throw new Error('its weightsManifest is not a list of groups with paths and weights');
  }
  const data = Buffer.concat(manifest.map((group) => readGroup(group, folder)));
  // A small Buffer shares its memory with others.
  const own = data.length === data.buffer.byteLength ? data : new Uint8Array(data);
  return [manifest.flatMap((group) => group.weights), own.buffer];
}
