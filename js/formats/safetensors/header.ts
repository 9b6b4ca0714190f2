// Reads and checks the header of a safetensors file. A file has the header's length in 8 bytes, then
// the header, which is JSON, and then the tensors' bytes with no gaps. All numbers are little-endian.
import {util} from '@tensorflow/tfjs-core';

import {messageOf} from '../../runtime/errors.js';
import {checkLimits} from '../../runtime/limits.js';
import {isPlainObject} from '../../runtime/tree.js';
import {STORED_TYPES} from './dtypes.js';
import type {StoredType} from './dtypes.js';

export type Metadata = Record<string, string>;

export interface Entry {
  readonly name: string;
  readonly type: StoredType;
  readonly shape: number[];
  /** Positions in the file. */
  readonly begin: number;
  readonly end: number;
}

export interface Header {
  readonly metadata: Metadata;
  /** In the order of their bytes. */
  readonly entries: Entry[];
  /** Of the whole file. */
  readonly size: number;
}

export const LENGTH_BYTES = 8;
export const METADATA_KEY = '__metadata__';
/** The Python library has the same limit. */
const MAX_HEADER_BYTES = 100_000_000;

/** Files that often stand in the place of the wanted one, by their first bytes. */
const OTHER_FILES: [RegExp, string][] = [
  [/^version /, 'a Git LFS pointer. Fetch the real file with `git lfs pull`'],
  [/^\s*</, 'an HTML page. Check its URL'],
  [/^\s*\{/, 'JSON, such as the index of a model in several files'],
  [/^PK/, "a zip archive, such as PyTorch's .bin or .pt"],
];

export function fail(message: string, cause?: unknown): never {
  throw new Error(`safetensors: ${message}`, cause === undefined ? {} : {cause});
}

const quoted = (name: string): string => `the tensor ${JSON.stringify(name)}`;

/** Runs `action`, and names the tensor in any error. */
export function forTensor<T>(name: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    fail(`${quoted(name)}: ${messageOf(error)}`, error);
  }
}

export const isMetadata = (value: unknown): value is Metadata =>
  isPlainObject(value) && Object.values(value).every((text) => typeof text === 'string');

/** The length of the JSON, from the file's first bytes. */
export function headerLength(start: Uint8Array): number {
  if (start.length < LENGTH_BYTES) fail(`the file has only ${start.length} bytes`);
  const length = new DataView(start.buffer, start.byteOffset).getBigUint64(0, true);
  if (length <= MAX_HEADER_BYTES) return Number(length);
  const text = new TextDecoder().decode(start);
  const [, kind = `of another format, or damaged: it claims a header of ${length} bytes`] =
    OTHER_FILES.find(([pattern]) => pattern.test(text)) ?? [];
  fail(`the file is ${kind}`);
}

const areCounts = (list: unknown): list is number[] =>
  Array.isArray(list) && list.every((n: number) => Number.isSafeInteger(n) && n >= 0);

function entryOf(name: string, fields: unknown, start: number): Entry {
  const {dtype, shape, data_offsets: offsets} = (fields ?? {}) as Record<string, unknown>;
  if (typeof dtype !== 'string' || !Object.hasOwn(STORED_TYPES, dtype)) {
    throw new Error(`its dtype ${JSON.stringify(dtype)} is not supported`);
  }
  if (!areCounts(shape)) throw new Error('its shape is not a list of integers >= 0');
  if (!areCounts(offsets) || offsets.length !== 2) {
    throw new Error('its data_offsets are not two integers >= 0');
  }
  checkLimits(shape);
  const type = STORED_TYPES[dtype];
  const [needed, given] = [util.sizeFromShape(shape) * type.bytes, offsets[1] - offsets[0]];
  if (given !== needed) {
    throw new Error(`${dtype} of shape [${shape.join()}] takes ${needed} bytes, not ${given}`);
  }
  return {name, type, shape, begin: start + offsets[0], end: start + offsets[1]};
}

/** `bytes` are as many of the header's `length` bytes as the file has. */
export function parseHeader(bytes: Uint8Array, length: number): Header {
  if (bytes.length < length) fail('the file is cut short in its header');
  let json: unknown;
  try {
    json = JSON.parse(new TextDecoder('utf-8', {fatal: true}).decode(bytes));
  } catch (error) {
    fail(`the header is not JSON: ${messageOf(error)}`, error);
  }
  if (!isPlainObject(json)) fail('the header is not a JSON object');
  const metadata = json[METADATA_KEY] ?? {};
  if (!isMetadata(metadata)) fail(`${METADATA_KEY} must be an object of strings`);

  let size = LENGTH_BYTES + length;
  const entries = Object.entries(json)
    .filter(([name]) => name !== METADATA_KEY)
    .map(([name, fields]) => forTensor(name, () => entryOf(name, fields, size)))
    .sort((a, b) => a.begin - b.begin || a.end - b.end);
  entries.forEach(({name, begin, end}, i) => {
    if (begin < size) fail(`${quoted(name)} overlaps ${quoted(entries[i - 1].name)}`);
    if (begin > size) fail(`${begin - size} bytes before ${quoted(name)} belong to no tensor`);
    size = end;
  });
  return {metadata, entries, size};
}

/** Throws unless the file ends where its header says. */
export function checkSize({entries, size}: Header, actual: number): void {
  const cut = entries.find(({end}) => end > actual);
  if (cut) fail(`the file is cut short in ${quoted(cut.name)}: it has ${actual} of ${size} bytes`);
  if (actual > size) {
    const last = entries.at(-1);
    fail(`the file goes on after ${last ? quoted(last.name) : 'its header'}, where it should end`);
  }
}
