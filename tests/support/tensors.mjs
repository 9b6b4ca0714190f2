// Between reference arrays and tensors.
import assert from 'node:assert/strict';

import {array, range} from './arrays.mjs';
import {tf, wasmgrad} from './backend.mjs';

export function toTensor({shape, data, dtype}) {
  if (dtype !== 'complex64') return tf.tensor(data, shape, dtype);
  return tf.engine().makeTensor(Float32Array.from(data.flat()), shape, dtype);
}

export function toArray(tensor) {
  const values = Array.from(tensor.dataSync());
  const data =
    tensor.dtype === 'complex64'
      ? range(tensor.size).map((i) => values.slice(2 * i, 2 * i + 2))
      : values;
  return array(tensor.shape, data, tensor.dtype);
}

/** Maps a kernel's inputs, named or an array. A named one may be a list, or absent. */
export function mapInputs(inputs, f) {
  if (Array.isArray(inputs)) return inputs.map((input, i) => f(input, String(i)));
  return Object.fromEntries(
    Object.entries(inputs).map(([name, input]) => [
      name,
      Array.isArray(input) ? input.map((member) => f(member, name)) : input && f(input, name),
    ]),
  );
}

/** Floats may differ by `tolerance` times the largest finite expected magnitude, or times 1. */
export function assertClose(actual, expected, tolerance, label) {
  assert.deepEqual(
    [actual.dtype, actual.shape],
    [expected.dtype, expected.shape],
    `${label}: got ${actual.dtype} [${actual.shape}], want ${expected.dtype} [${expected.shape}]`,
  );
  const [got, want] = [actual.data.flat(), expected.data.flat()];
  const inexact = expected.dtype === 'float32' || expected.dtype === 'complex64';
  const scale = want.reduce(
    (most, value) => (Number.isFinite(value) ? Math.max(most, Math.abs(value)) : most),
    1,
  );
  const agree = (a, b) =>
    a === b || Object.is(a, b) || (inexact && Math.abs(a - b) <= tolerance * scale);
  const wrong = want.findIndex((value, i) => !agree(got[i], value));
  if (wrong >= 0) assert.fail(`${label}: element ${wrong} is ${got[wrong]}, want ${want[wrong]}`);
}

/** Runs `action` in a scope, and checks that it leaves no tensor, dataId or byte behind. */
export function withoutLeaks(action) {
  const census = () => [
    tf.memory().numTensors,
    tf.backend().numDataIds(),
    tf.memory().heapBytesInUse,
  ];
  const before = census();
  tf.tidy(() => void action());
  assert.deepEqual(census(), before, 'tensors, dataIds or bytes leaked');
}

/** Runs `action` while the heap may grow by only this many bytes. */
export function withinBytes(bytes, action) {
  wasmgrad.setMemoryLimit(tf.memory().heapBytesInUse + bytes);
  try {
    return action();
  } finally {
    wasmgrad.setMemoryLimit(Infinity);
  }
}
