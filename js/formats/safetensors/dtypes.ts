// The dtypes of safetensors, and the values that each one gives a tensor.
import type {DataType, TypedArray} from '@tensorflow/tfjs-core';

export interface StoredType {
  /** Of one element in the file. */
  readonly bytes: number;
  readonly dtype: DataType;
  /** The result may be a view of the buffer. Throws if a value does not fit the dtype. */
  readonly decode: (buffer: ArrayBuffer) => TypedArray;
}

function misfit(value: number | bigint, dtype: DataType): never {
  throw new Error(`its value ${value} does not fit in ${dtype}`);
}

function halfToNumber(bits: number): number {
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  const sign = bits >> 15 ? -1 : 1;
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? 1 + fraction : 2 * fraction) * 2 ** (exponent - 15);
}

/** The value of every float16, by its bits. */
let halves: Float32Array | undefined;

function fromFloat16(buffer: ArrayBuffer): Float32Array {
  const table = (halves ??= new Float32Array(2 ** 16).map((_, bits) => halfToNumber(bits)));
  const stored = new Uint16Array(buffer);
  const values = new Float32Array(stored.length);
  for (let i = 0; i < stored.length; i++) values[i] = table[stored[i]];
  return values;
}

/** A bfloat16 is the upper half of a float32. */
function fromBfloat16(buffer: ArrayBuffer): Float32Array {
  const stored = new Uint16Array(buffer);
  const bits = new Int32Array(stored.length);
  for (let i = 0; i < stored.length; i++) bits[i] = stored[i] << 16;
  return new Float32Array(bits.buffer);
}

function fromFloat64(buffer: ArrayBuffer): Float32Array {
  const stored = new Float64Array(buffer);
  const values = new Float32Array(stored);
  for (let i = 0; i < stored.length; i++) {
    if (!Number.isFinite(values[i]) && Number.isFinite(stored[i])) misfit(stored[i], 'float32');
  }
  return values;
}

function fromUint32(buffer: ArrayBuffer): Int32Array {
  const values = new Int32Array(buffer);
  for (let i = 0; i < values.length; i++) if (values[i] < 0) misfit(values[i] >>> 0, 'int32');
  return values;
}

/** A value fits if its high word only extends the sign of its low word. */
function fromInt64(buffer: ArrayBuffer, isSigned: boolean): Int32Array {
  const words = new Int32Array(buffer);
  const values = new Int32Array(words.length / 2);
  for (let i = 0; i < values.length; i++) {
    const low = (values[i] = words[2 * i]);
    if (words[2 * i + 1] !== low >> 31 || (low < 0 && !isSigned)) {
      misfit(new (isSigned ? BigInt64Array : BigUint64Array)(buffer)[i], 'int32');
    }
  }
  return values;
}

export const STORED_TYPES: Readonly<Record<string, StoredType>> = {
  F64: {bytes: 8, dtype: 'float32', decode: fromFloat64},
  F32: {bytes: 4, dtype: 'float32', decode: (buffer) => new Float32Array(buffer)},
  F16: {bytes: 2, dtype: 'float32', decode: fromFloat16},
  BF16: {bytes: 2, dtype: 'float32', decode: fromBfloat16},
  I64: {bytes: 8, dtype: 'int32', decode: (buffer) => fromInt64(buffer, true)},
  U64: {bytes: 8, dtype: 'int32', decode: (buffer) => fromInt64(buffer, false)},
  I32: {bytes: 4, dtype: 'int32', decode: (buffer) => new Int32Array(buffer)},
  U32: {bytes: 4, dtype: 'int32', decode: fromUint32},
  I16: {bytes: 2, dtype: 'int32', decode: (buffer) => new Int32Array(new Int16Array(buffer))},
  U16: {bytes: 2, dtype: 'int32', decode: (buffer) => new Int32Array(new Uint16Array(buffer))},
  I8: {bytes: 1, dtype: 'int32', decode: (buffer) => new Int32Array(new Int8Array(buffer))},
  U8: {bytes: 1, dtype: 'int32', decode: (buffer) => new Int32Array(new Uint8Array(buffer))},
  BOOL: {bytes: 1, dtype: 'bool', decode: (buffer) => new Uint8Array(buffer).map(Math.sign)},
};

/** The dtypes in which tensors are saved. */
export const SAVED_AS: Readonly<Partial<Record<DataType, string>>> = {
  float32: 'F32',
  int32: 'I32',
  bool: 'BOOL',
};
