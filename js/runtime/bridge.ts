// The one path from a tfjs kernel call to a native kernel. wasm/abi.cc describes the messages.
import {Variable} from '@tensorflow/tfjs-core';
import type {DataType, TensorInfo} from '@tensorflow/tfjs-core';

import type {Request, Storage, WasmgradBackend} from './backend.js';
import {
  DTYPES,
  FORM_ABSENT,
  FORM_LIST,
  FORM_NUMBER,
  FORM_TEXT,
  STATIC_MESSAGE_WORDS,
} from './generated/manifest.js';
import type {Signature} from './generated/manifest.js';
import {checked} from './module.js';
import type {Pointer} from './module.js';
import {StringTable} from './strings.js';

/** By name, or for a kernel that takes an array, by index. */
export type Inputs = Record<string, TensorInfo | null | undefined>;
export type Attributes = Record<string, unknown>;
export type Outputs = TensorInfo | TensorInfo[];

export type Kernel = (backend: WasmgradBackend, inputs: Inputs, attrs: Attributes) => Outputs;

/** As a call's attributes, lets the kernel overwrite each variable whose data nothing else holds. */
export const DONATES_VARIABLES = {};

// A request is put together here, since fetching an input from another backend can grow the heap.
let request = new Float64Array(STATIC_MESSAGE_WORDS);
let length = 0;

function put(word: number): void {
  if (length === request.length) {
    const longer = new Float64Array(2 * length);
    longer.set(request);
    request = longer;
  }
  request[length++] = word;
}

/** The first word says whether the input is there. `send` puts the buffer in its place. */
function putTensor(dtype: DataType | undefined, shape: readonly number[]): void {
  put(dtype ? 1 : 0);
  put(!dtype || dtype === 'float32' ? 0 : DTYPES.indexOf(dtype));
  put(shape.length);
  for (let axis = 0; axis < shape.length; axis++) put(shape[axis]);
}

function putNumbers(name: string, value: unknown, depth = 0): void {
  if (typeof value === 'number' || typeof value === 'boolean') {
    put(Number(value));
  } else if (depth < 2 && (Array.isArray(value) || ArrayBuffer.isView(value))) {
    const list = value as ArrayLike<unknown>;
    for (let i = 0; i < list.length; i++) putNumbers(name, list[i], depth + 1);
  } else {
    throw new Error(
      `the attribute ${name} must be a number, a boolean, a string or a list of numbers`,
    );
  }
}

function putAttribute(name: string, value: unknown): void {
  const start = length;
  put(FORM_ABSENT);
  put(0);
  if (value === undefined || value === null) return;
  if (typeof value === 'string') {
    request[start] = FORM_TEXT;
    for (let i = 0; i < value.length; i++) put(value.charCodeAt(i));
  } else {
    request[start] = typeof value === 'object' ? FORM_LIST : FORM_NUMBER;
    putNumbers(name, value);
  }
  request[start + 1] = length - start - 2;
}

/**
 * Copies a request into the heap, runs its kernel on the buffers, and takes over the outputs.
 * `donated` has a bit for each input that the kernel may overwrite.
 */
export function send(
  backend: WasmgradBackend,
  {kernel, words: sent, length: count}: Request,
  buffers: readonly Pointer[],
  donated = 0,
  isDry = false,
): (TensorInfo & {dataId: Storage})[] {
  const {module} = backend;
  const {exports, heap} = module;
  let large = count > STATIC_MESSAGE_WORDS;
  try {
    const block = checked(module, exports.reserve_request(count)) >>> 3;
    const {doubles} = heap;
    for (let i = 0; i < count; i++) doubles[block + i] = sent[i];
    for (let i = 0, at = 1; i < buffers.length; i++, at += 3 + sent[at + 2]) {
      doubles[block + at] = buffers[i];
    }

    const reply = checked(module, exports.run_kernel(kernel, donated, isDry)) >>> 2;
    const {words} = heap;
    const outputs = new Array<TensorInfo & {dataId: Storage}>(words[reply]);
    let at = reply + 1;
    for (let i = 0; i < outputs.length; i++) {
      const buffer = words[at++];
      const dtype = DTYPES[words[at++]];
      const shape = new Array<number>(words[at++]);
      let size = 1;
      for (let axis = 0; axis < shape.length; axis++) size *= shape[axis] = words[at++] | 0;
      const dataId = backend.hold(dtype === 'string' ? 'int32' : dtype, size, buffer);
      outputs[i] = {dataId, dtype, shape};
    }
    large ||= at - reply > STATIC_MESSAGE_WORDS;
    return outputs;
  } finally {
    if (large) exports.finish_large_call();
  }
}

function runNow(
  backend: WasmgradBackend,
  call: Request,
  operands: readonly (Storage | undefined)[],
  donated: number,
): TensorInfo[] {
  const buffers = operands.map((storage) => storage?.computedBuffer ?? 0);
  try {
    return send(backend, call, buffers, donated);
  } catch (error) {
    if (backend.makeRoom(error)) return runNow(backend, call, operands, donated);
    throw error;
  }
}

export function nativeKernel(
  kernel: number,
  [name, names, attributes, returnsArray]: Signature,
): Kernel {
  const call = (
    backend: WasmgradBackend,
    inputs: Inputs,
    attrs: Attributes,
    strings?: StringTable,
  ): Outputs => {
    const {tracer} = backend;
    const keys = names ?? Object.keys(inputs);
    const operands = new Array<Storage | undefined>(keys.length);
    // A trace may yet have to restore a variable.
    const donates = attrs === DONATES_VARIABLES && !tracer?.isDeferring;
    let donated = 0;
    if (request.length > STATIC_MESSAGE_WORDS) request = new Float64Array(STATIC_MESSAGE_WORDS);
    length = 0;
    put(keys.length);
    for (let i = 0; i < keys.length; i++) {
      const input = inputs[keys[i]];
      if (input === undefined || input === null) {
        operands[i] = undefined;
        putTensor(undefined, []);
        continue;
      }
      if (typeof input.dataId !== 'object') throw new Error(`the input ${keys[i]} is not a tensor`);
      const storage = (operands[i] = backend.storage(input.dataId));
      if (storage.dtype === 'string' && !strings) {
        return StringTable.with(backend, name, inputs, (table) =>
          call(backend, inputs, attrs, table),
        );
      }
      putTensor(storage.dtype, input.shape);
      if (donates && storage.refCount === 1 && input instanceof Variable) donated |= 1 << i;
    }
    for (let i = 0; i < attributes.length; i++) putAttribute(attributes[i], attrs[attributes[i]]);

    const message = {kernel, words: request, length};
    const given = strings ? operands.map((x) => x && strings.indicesOf(x)) : operands;
    const outputs = tracer?.defer(message, operands) ?? runNow(backend, message, given, donated);
    if (returnsArray) return outputs;
    // A kernel can make strings from none, and then they are all empty.
    const output = outputs[0];
    if (strings || output.dtype !== 'string') return output;
    return StringTable.with(backend, name, {}, () => output);
  };
  return call;
}
