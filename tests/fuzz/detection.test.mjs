// Kernels with planted faults, to show that the other tests here would see each kind.
import assert from 'node:assert/strict';
import {it} from 'node:test';

import {ones} from '../support/arrays.mjs';
import {tf} from '../support/backend.mjs';
import {guarded} from './guard.mjs';

const wordOf = (backend, x) => backend.module.exports.buffer_data(x.dataId.buffer) >>> 2;
const unset = (backend) => backend.hold('float32', 2, backend.module.exports.create_buffer(8));

const FAULTS = [
  [/bytes leaked/, (backend) => void backend.module.exports.create_buffer(8)],
  [/was damaged/, (backend, x) => void (backend.module.heap.words[wordOf(backend, x) + 1] = 0)],
  [/reference count/, (backend, x) => backend.incRef(x.dataId)],
  [/unset memory/, (backend, x) => ({...x, dataId: unset(backend)})],
  [/not a function/, (backend) => backend.nothing()],
  // A write past the end.
  [/unreachable/, (backend, x) => void (backend.module.heap.words[wordOf(backend, x) + 2] = 0)],
  [
    /heap-use-after-free/,
    ({module: {exports}}, x) => [1, 2].forEach(() => exports.release_buffer(x.dataId.buffer)),
  ],
];

FAULTS.forEach(([message, fault], i) => {
  it(`sees fault ${i}, ${message}`, async () => {
    const kernelName = `Faulty${i}`;
    const kernelFunc = ({backend, inputs}) => fault(backend, inputs.x) ?? [];
    tf.registerKernel({kernelName, backendName: 'wasmgrad', kernelFunc});
    const check = (probe) => probe.withTensors({x: ones(2)}, (x) => probe.call(kernelName, x));
    const {exitCode} = process; // A sanitizer sets it when it reports.
    await assert.rejects(guarded('planted', check), message);
    process.exitCode = exitCode;
  });
});
