// Calls kernels on one backend, past the checks of tfjs-core, and inspects what they leave behind.
import assert from 'node:assert/strict';

import {array, NDArray, range, sizeOf} from './arrays.mjs';
import {tf} from './backend.mjs';

/** What a new buffer holds under ASan: kPattern in src/core/buffer.cc. */
const UNWRITTEN = 0x7fc5a3b7;

const ARRAY_TYPES = {float32: Float32Array, int32: Int32Array, bool: Uint8Array};

/** Stands for a tensor with these values that has been disposed. */
export class Disposed extends NDArray {}

function encode({data, dtype}) {
  if (dtype === 'string') return data.map((text) => Buffer.from(text));
  if (dtype !== 'complex64') return new ARRAY_TYPES[dtype](data);
  return new Float32Array(2 * data.length).map((_, i) => data[i >> 1][i & 1]);
}

const bytesOf = ({buffer, byteOffset, byteLength}) =>
  new Uint8Array(buffer, byteOffset, byteLength);

/** For typed arrays, and for lists of encoded strings. */
const sameBytes = (a, b) =>
  Array.isArray(a)
    ? a.length === b.length && a.every((bytes, i) => bytes === b[i] || sameBytes(bytes, b[i]))
    : Buffer.compare(bytesOf(a), bytesOf(b)) === 0;

export class Probe {
  /** The tensor of each array in use, and the values that it must keep. */
  #held = new Map();

  constructor(backend) {
    this.backend = backend;
    this.exports = backend.module.exports;
  }

  get bytesInUse() {
    return this.exports.allocated_bytes() - this.exports.cached_bytes();
  }

  dropCaches() {
    this.exports.limit_memory(0);
    this.exports.limit_memory(Infinity);
  }

  /**
   * Calls action with the arrays in `inputs` turned into tensors, which must come through unchanged.
   * Nothing may leak. A nested call shares the tensors of the arrays that it has in common.
   */
  withTensors(inputs, action) {
    const before = [this.bytesInUse, this.backend.numDataIds()];
    const own = [];
    const convert = (value) => {
      if (Array.isArray(value)) return value.map(convert);
      if (!(value instanceof NDArray)) return value;
      if (!this.#held.has(value)) own.push(this.#upload(value));
      return this.#held.get(value).tensor;
    };
    const result = action(
      Object.fromEntries(Object.entries(inputs).map(([name, value]) => [name, convert(value)])),
    );
    for (const value of own) this.#checkAndFree(value);
    assert.equal(this.bytesInUse, before[0], 'bytes leaked');
    assert.equal(this.backend.numDataIds(), before[1], 'dataIds leaked');
    return result;
  }

  /** Gives {outputs}, with their values read, or {error} if the kernel refuses in the proper way. */
  call(kernel, inputs, attrs, headroom = Infinity) {
    const {backend, exports} = this;
    let tensors;
    exports.limit_memory(exports.allocated_bytes() + headroom);
    try {
      tensors = tf.getKernel(kernel, 'wasmgrad').kernelFunc({backend, inputs, attrs});
    } catch (error) {
      if (error?.constructor !== Error || !String(error).includes(`${kernel}: `)) throw error;
      assert.doesNotMatch(error.message, /XNNPACK refused|does not declare|\{\}/, error);
      return {error};
    } finally {
      exports.limit_memory(Infinity);
    }
    return {outputs: [tensors].flat().map((tensor) => this.#takeOutput(tensor))};
  }

  #upload(value) {
    const {shape, dtype, size} = value;
    const values = encode(value);
    // Written flat, so that shapes past the limits reach the kernel too.
    const tensor = {dataId: this.backend.write(values, [size], dtype), shape: [...shape], dtype};
    if (value instanceof Disposed) this.backend.disposeData(tensor.dataId);
    this.#held.set(value, {tensor, values});
    return value;
  }

  #checkAndFree(value) {
    const {tensor, values} = this.#held.get(value);
    this.#held.delete(value);
    if (value instanceof Disposed) return;
    assert.ok(sameBytes(values, this.backend.readSync(tensor.dataId)), 'a tensor was damaged');
    assert.equal(tensor.shape.join(), value.shape.join(), 'a shape was changed');
    assert.equal(this.backend.refCount(tensor.dataId), 1, 'a reference count was changed');
    this.backend.disposeData(tensor.dataId);
  }

  #takeOutput({dataId, shape, dtype}) {
    const values = this.backend.readSync(dataId);
    this.backend.disposeData(dataId);
    const length = sizeOf(shape) * (dtype === 'complex64' ? 2 : 1);
    if (values.length !== length || !shape.every((n) => Number.isInteger(n) && n >= 0)) {
      assert.fail(`an output of ${values.length} values has the shape [${shape}]`);
    }
    const unwritten = findUnwritten(values, dtype);
    if (unwritten >= 0) assert.fail(`element ${unwritten} of [${shape}] comes from unset memory`);
    return {shape, dtype, values};
  }
}

function findUnwritten(values, dtype) {
  if (dtype === 'string') return values.findIndex((bytes) => !(bytes instanceof Uint8Array));
  if (dtype === 'bool') return values.findIndex((byte) => byte > 1);
  // Arithmetic keeps the payload of a NaN, but may flip its sign.
  const words = new Uint32Array(values.buffer);
  return Math.max(words.indexOf(UNWRITTEN), words.indexOf(UNWRITTEN + 2 ** 31));
}

/** An output of Probe.call as a reference array. */
export function outputToArray({shape, dtype, values}) {
  if (dtype === 'string')
    return array(
      shape,
      values.map((bytes) => tf.util.decodeString(bytes)),
      dtype,
    );
  if (dtype !== 'complex64') return array(shape, Array.from(values), dtype);
  const pairs = range(values.length / 2).map((i) => [values[2 * i], values[2 * i + 1]]);
  return array(shape, pairs, dtype);
}

export const sameBits = (a, b) =>
  a.length === b.length &&
  a.every(
    (output, i) =>
      output.shape.join() === b[i].shape.join() && sameBytes(output.values, b[i].values),
  );
