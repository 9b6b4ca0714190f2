// The one path from a tfjs kernel call to a native kernel. wasm/abi.cc describes the messages.
import type {DataType, TensorInfo} from '@tensorflow/tfjs-core';

import type {Storage, WasmgradBackend} from './backend.js';
import {DTYPES, STATIC_MESSAGE_WORDS} from './generated/manifest.js';
import type {Signature} from './generated/manifest.js';
import {checked} from './module.js';
import {StringTable} from './strings.js';

/** By name, or for a kernel that takes an array, by index. */
export type Inputs = Record<string, TensorInfo | null | undefined>;
export type Attributes = Record<string, unknown>;
export type Outputs = TensorInfo | TensorInfo[];

export type Kernel = (backend: WasmgradBackend, inputs: Inputs, attrs: Attributes) => Outputs;

// The numbering of Attribute::Form.
const enum Form {
  Absent,
  Number,
  List,
  Text,
}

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

function putTensor(buffer: number, dtype: DataType, shape: readonly number[]): void {
  put(buffer);
  put(dtype === 'float32' ? 0 : DTYPES.indexOf(dtype));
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
  put(Form.Absent);
  put(0);
  if (value === undefined || value === null) return;
  if (typeof value === 'string') {
    request[start] = Form.Text;
    for (let i = 0; i < value.length; i++) put(value.charCodeAt(i));
  } else {
    request[start] = typeof value === 'object' ? Form.List : Form.Number;
    putNumbers(name, value);
  }
  request[start + 1] = length - start - 2;
}

/** Copies the request into the heap, runs the kernel, and takes over its outputs. */
function send(backend: WasmgradBackend, id: number, returnsArray: boolean): Outputs {
  const {module} = backend;
  const {exports, heap} = module;
  let large = length > STATIC_MESSAGE_WORDS;
  try {
    const block = checked(module, exports.reserve_request(length)) >>> 3;
    const {doubles} = heap;
    for (let i = 0; i < length; i++) doubles[block + i] = request[i];

    const reply = checked(module, exports.run_kernel(id)) >>> 2;
    const {words} = heap;
    const outputs: TensorInfo[] | undefined = returnsArray ? [] : undefined;
    let at = reply + 1;
    for (let remaining = words[reply]; remaining > 0; remaining--) {
      const buffer = words[at++];
      const dtype = DTYPES[words[at++]];
      const shape = new Array<number>(words[at++]);
      let size = 1;
      for (let axis = 0; axis < shape.length; axis++) size *= shape[axis] = words[at++] | 0;
      const output = {
        dataId: backend.hold(dtype === 'string' ? 'int32' : dtype, size, buffer),
        dtype,
        shape,
      };
      if (!outputs) return output;
      outputs.push(output);
    }
    large ||= at - reply > STATIC_MESSAGE_WORDS;
    return outputs ?? [];
  } finally {
    if (large) {
      exports.finish_large_call();
      request = new Float64Array(STATIC_MESSAGE_WORDS);
    }
  }
}

export function nativeKernel(
  id: number,
  [name, names, attributes, returnsArray]: Signature,
): Kernel {
  const call = (
    backend: WasmgradBackend,
    inputs: Inputs,
    attrs: Attributes,
    strings?: StringTable,
  ): Outputs => {
    const keys = names ?? Object.keys(inputs);
    length = 0;
    put(keys.length);
    for (let i = 0; i < keys.length; i++) {
      const input = inputs[keys[i]];
      if (input === undefined || input === null) {
        putTensor(0, 'float32', []);
        continue;
      }
      if (typeof input.dataId !== 'object') throw new Error(`the input ${keys[i]} is not a tensor`);
      let storage: Storage = backend.storage(input.dataId);
      const {dtype} = storage;
      if (dtype === 'string') {
        if (!strings)
          return StringTable.with(backend, name, inputs, (table) =>
            call(backend, inputs, attrs, table),
          );
        storage = strings.indicesOf(storage);
      }
      putTensor(storage.buffer, dtype, input.shape);
    }
    const start = length;
    for (let i = 0; i < attributes.length; i++) putAttribute(attributes[i], attrs[attributes[i]]);
    const sent = request;
    const outputs = send(backend, id, returnsArray);
    backend.observer?.onKernel(
      id,
      keys.map((key) => inputs[key]),
      sent.subarray(start, length),
      [outputs].flat(),
    );
    // A kernel can make strings from none, and then they are all empty.
    if (!strings && !returnsArray && (outputs as TensorInfo).dtype === 'string') {
      return StringTable.with(backend, name, {}, () => outputs);
    }
    return outputs;
  };
  return call;
}
