// The kernels that look inside strings, which never enter the heap.
import {util} from '@tensorflow/tfjs-core';
import type {TensorInfo} from '@tensorflow/tfjs-core';

import type {WasmgradBackend} from '../backend.js';
import type {Attributes, Inputs} from '../bridge.js';
import {isList, required} from './glue.js';
import type {GlueKernels} from './glue.js';

type Strings = readonly Uint8Array[];

/** The part that we use of the `long` package's type, which tfjs-core's typings do not resolve. */
interface Uint64 {
  modulo(divisor: number): Uint64;
  toInt(): number;
}

/** A huge width would otherwise exhaust JavaScript's heap, which cannot be caught. */
const MAX_NGRAM_TOKENS = 2 ** 26;

function stringsOf(backend: WasmgradBackend, inputs: Inputs, name: string, rank?: number): Strings {
  const {dataId, dtype, shape} = required(inputs, name);
  const storage = backend.storage(dataId);
  const {strings} = storage;
  if (!strings) throw new Error(`${name} must be string, but is ${dtype}`);
  backend.tracer?.onRead(storage);
  if (rank !== undefined && shape.length !== rank) {
    throw new Error(`${name} must have rank ${rank}, but has shape [${shape.join()}]`);
  }
  return strings;
}

function textOf(attrs: Attributes, name: string): string {
  const value = attrs[name];
  if (typeof value !== 'string') throw new Error(`${name} must be a string`);
  return value;
}

function integerOf(value: unknown, name: string, lowest: number): number {
  const number = value as number;
  if (Number.isInteger(number) && number >= lowest && number <= 2 ** 31) return number;
  throw new Error(`${name} must be an integer of at least ${lowest}, and at most 2^31`);
}

function stringTensor(
  backend: WasmgradBackend,
  strings: Strings,
  shape = [strings.length],
): TensorInfo {
  return {dataId: backend.holdStrings(strings), dtype: 'string', shape};
}

function intTensor(
  backend: WasmgradBackend,
  values: number[],
  shape = [values.length],
): TensorInfo {
  return {dataId: backend.write(new Int32Array(values), shape, 'int32'), dtype: 'int32', shape};
}

/** Makes a kernel's outputs in turn. If one fails, the earlier ones are freed. */
function allOrNone(backend: WasmgradBackend, makers: (() => TensorInfo)[]): TensorInfo[] {
  const outputs: TensorInfo[] = [];
  try {
    for (const make of makers) outputs.push(make());
    return outputs;
  } catch (error) {
    for (const {dataId} of outputs) backend.disposeData(dataId);
    throw error;
  }
}

/** Any byte of `delimiters` ends a token. With none, each byte is a token. */
function addTokens(
  tokens: Uint8Array[],
  text: Uint8Array,
  delimiters: Uint8Array,
  skipEmpty: boolean,
): void {
  const {length} = text;
  if (delimiters.length === 0 || length === 0) {
    for (let i = 0; i < length; i++) tokens.push(text.subarray(i, i + 1));
    return;
  }
  for (let start = 0, end = 0; end <= length; end++) {
    let found = end === length;
    for (let i = 0; !found && i < delimiters.length; i++) found = text[end] === delimiters[i];
    if (!found) continue;
    if (end > start || !skipEmpty) tokens.push(text.subarray(start, end));
    start = end + 1;
  }
}

function joined(parts: Strings, separator: Uint8Array): Uint8Array {
  const length = parts.reduce((sum, part) => sum + separator.length + part.length, 0);
  const bytes = new Uint8Array(length - separator.length);
  let at = 0;
  parts.forEach((part, i) => {
    if (i > 0) bytes.set(separator, at - separator.length);
    bytes.set(part, at);
    at += part.length + separator.length;
  });
  return bytes;
}

/** tfjs's specs pin parts of the messages. */
function splitsOf(backend: WasmgradBackend, inputs: Inputs, size: number): Int32Array {
  const {dataId, dtype, shape} = required(inputs, 'dataSplits');
  if (dtype !== 'int32' || shape.length !== 1)
    throw new Error('dataSplits must be an int32 vector');
  const splits = backend.readSync(dataId) as Int32Array;
  splits.forEach((split, i) => {
    if (i === 0 && split !== 0) throw new Error(`First split value must be 0, but is ${split}`);
    if (i > 0 && (split < splits[i - 1] || split > size)) {
      throw new Error(`the split ${split} must be in [${splits[i - 1]}, ${size}]`);
    }
  });
  if ((splits.at(-1) ?? 0) !== size) throw new Error(`Last split value must be data size, ${size}`);
  return splits;
}

/** The n-grams of one width in a sequence with `pad` tokens added at each end. */
interface Windows {
  readonly width: number;
  readonly pad: number;
  readonly count: number;
}

/** Gives the windows for a sequence of any length. */
function windowPlanner(attrs: Attributes): (length: number) => Windows[] {
  const {nGramWidths, preserveShortSequences} = attrs;
  if (!isList(nGramWidths)) throw new Error('nGramWidths must be an array');
  const widths = Array.from(nGramWidths, (width) => integerOf(width, 'each of nGramWidths', 1));
  const padWidth = integerOf(attrs.padWidth, 'padWidth', -(2 ** 31));
  return (length) => {
    const windows = widths.flatMap((width) => {
      // A negative padWidth asks for the most that leaves a token in every n-gram.
      const pad = padWidth < 0 ? width - 1 : Math.min(padWidth, width - 1);
      const count = length + 2 * pad - width + 1;
      return count > 0 ? [{width, pad, count}] : [];
    });
    if (windows.length > 0 || length === 0 || !preserveShortSequences) return windows;
    const pad = Math.max(padWidth, 0);
    return [{width: length + 2 * pad, pad, count: 1}];
  };
}

export const textKernels: GlueKernels = {
  StaticRegexReplace: () => (backend, inputs, attrs) => {
    const [source, rewrite] = [textOf(attrs, 'pattern'), textOf(attrs, 'rewrite')];
    let pattern: RegExp;
    try {
      pattern = new RegExp(source, attrs.replaceGlobal ? 'g' : '');
    } catch (cause) {
      throw new Error(`the pattern is invalid: ${String(cause)}`, {cause});
    }
    const replaced = stringsOf(backend, inputs, 'x').map((bytes) => {
      const before = util.decodeString(bytes);
      const after = before.replace(pattern, rewrite);
      return after === before ? bytes : util.encodeString(after);
    });
    return stringTensor(backend, replaced, required(inputs, 'x').shape);
  },

  StringNGrams: () => (backend, inputs, attrs) => {
    const data = stringsOf(backend, inputs, 'data', 1);
    const splits = splitsOf(backend, inputs, data.length);
    const [separator, left, right] = ['separator', 'leftPad', 'rightPad'].map((name) =>
      util.encodeString(textOf(attrs, name)),
    );
    const windowsFor = windowPlanner(attrs);
    // As in TensorFlow, a batch without any token gets no n-grams of padding alone.
    const plans = Array.from(splits.subarray(1), (end, row) =>
      data.length > 0 ? windowsFor(end - splits[row]) : [],
    );
    if (plans.flat().reduce((sum, {width, count}) => sum + width * count, 0) > MAX_NGRAM_TOKENS) {
      throw new Error(`the n-grams are above the limit of ${MAX_NGRAM_TOKENS} tokens in all`);
    }
    const nGrams: Uint8Array[] = [];
    const ends = plans.map((plan, row) => {
      const [begin, end] = [splits[row], splits[row + 1]];
      for (const {width, pad, count} of plan) {
        for (let first = begin - pad; first < begin - pad + count; first++) {
          const parts: Uint8Array[] = [];
          for (let i = first; i < first + width; i++) {
            parts.push(i < begin ? left : i < end ? data[i] : right);
          }
          nGrams.push(joined(parts, separator));
        }
      }
      return nGrams.length;
    });
    return allOrNone(backend, [
      () => stringTensor(backend, nGrams),
      () => intTensor(backend, splits.length > 0 ? [0, ...ends] : []),
    ]);
  },

  StringSplit: () => (backend, inputs, attrs) => {
    const [delimiters] = stringsOf(backend, inputs, 'delimiter', 0);
    const rows = stringsOf(backend, inputs, 'input', 1);
    const tokens: Uint8Array[] = [];
    const points: number[] = [];
    let longest = 0;
    rows.forEach((text, row) => {
      const first = tokens.length;
      addTokens(tokens, text, delimiters, Boolean(attrs.skipEmpty));
      for (let i = first; i < tokens.length; i++) points.push(row, i - first);
      longest = Math.max(longest, tokens.length - first);
    });
    return allOrNone(backend, [
      () => intTensor(backend, points, [points.length / 2, 2]),
      () => stringTensor(backend, tokens),
      () => intTensor(backend, [rows.length, longest]),
    ]);
  },

  StringToHashBucketFast: () => (backend, inputs, attrs) => {
    const count = integerOf(attrs.numBuckets, 'numBuckets', 1);
    const buckets = stringsOf(backend, inputs, 'input').map((bytes) =>
      (util.fingerPrint64(bytes) as Uint64).modulo(count).toInt(),
    );
    return intTensor(backend, buckets, required(inputs, 'input').shape);
  },
};
