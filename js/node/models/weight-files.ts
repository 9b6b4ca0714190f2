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
const CARRIAGE_RETURN = 13;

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

/** A transfer as text, or git on Windows, puts a carriage return before each line feed. */
function hasGainedReturns(data: Buffer, needed: number): boolean {
  let returns = 0;
  for (let at = data.indexOf('\n'); at >= 0; at = data.indexOf('\n', at + 1), returns++) {
    if (data[at - 1] !== CARRIAGE_RETURN) return false;
  }
  return data.indexOf('\n') <= needed && data.length - needed <= returns;
}

/**
 * Spare bytes at the end do no harm: they remain when a layer is cut out of model.json. But those in
 * an earlier shard shift the weights after them. The converter gives all shards but the last one size.
 */
function mayHaveGrownEarly(shards: Buffer[], spare: number): boolean {
  if (shards.length < 2) return false;
  const isUneven = shards.slice(1, -1).some(({length}) => length !== shards[0].length);
  return isUneven || spare % BYTES_PER_VALUE.float32 !== 0;
}

function findFault(shards: Buffer[], data: Buffer, needed: number): string | undefined {
  const spare = data.length - needed;
  if (spare === 0) return undefined;
  if (spare < 0) return "is cut short, or is another model's";
  if (hasGainedReturns(data, needed)) return 'was copied as text, which changed its line ends';
  return mayHaveGrownEarly(shards, spare) ? "is too long, or is another model's" : undefined;
}

/** A group's weights run on from one file, or shard, into the next. */
function readGroup({paths, weights}: Group, folder: string): Buffer {
  const shards = paths.map((name) => fs.readFileSync(locate(name, folder)));
  const data = Buffer.concat(shards);
  const needed = bytesNeeded(weights, data);
  const fault = findFault(shards, data, needed);
  if (!fault) return data.subarray(0, needed);
  const sizes = paths.map((name, i) => `${name} has ${shards[i].length}`).join(', ');
  throw new Error(`a weight file ${fault}. The weights need ${needed} bytes, and ${sizes}`);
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
  const groups = manifest.map((group) => readGroup(group, folder));
  // A Buffer may share its memory with others, and under jsdom tfjs does not recognise that memory.
  const own = new Uint8Array(groups.reduce((bytes, {length}) => bytes + length, 0));
  let offset = 0;
  for (const group of groups) {
    own.set(group, offset);
    offset += group.length;
  }
  return [manifest.flatMap((group) => group.weights), own.buffer];
}
