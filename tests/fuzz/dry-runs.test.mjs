// Dry runs of every kernel, under ASan and UBSan. A dry run skips the parallel loops, so a kernel
// whose serial code trusts what they write would go wrong here. scripts/fuzz.mjs runs it.
import assert from 'node:assert/strict';
import {after, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {Random} from '../support/random.mjs';
import {titleOf} from '../support/table.mjs';
import {guarded} from './guard.mjs';
import {DTYPES, natives, selectedRows} from './registry.mjs';

const SAMPLES = Number(process.env.FUZZ_DRY_RUNS ?? 30);
const SEED = process.env.FUZZ_SEED ?? '';
/** In the place of a buffer, as in js/runtime/storage.ts. */
const PENDING = 1;
const INT32 = DTYPES.indexOf('int32');

let compared = 0;

/** The dtype and the shape of each output in a reply: see wasm/abi.cc. Also their buffers. */
function readReply({words}, reply) {
  let at = (reply >>> 2) + 1;
  return range(words[at - 1]).map(() => {
    const [buffer, dtype, rank] = words.subarray(at, (at += 3));
    return {buffer, type: [dtype, ...words.subarray(at, (at += rank))]};
  });
}

/** Runs the request dry, with a placeholder for each input whose dtype is not among the `known`. */
function dryTypes({exports, heap}, run, request, id, known) {
  const block = exports.reserve_request(request.length) >>> 3;
  heap.doubles.set(request, block);
  for (let i = 0, at = 1; i < request[0]; i++, at += 3 + request[at + 2]) {
    if (request[at] !== 0 && !known.includes(request[at + 1])) heap.doubles[block + at] = PENDING;
  }
  const reply = run(id, 0, true);
  if (reply === 0) return undefined;
  const outputs = readReply(heap, reply);
  for (const {buffer} of outputs) exports.release_buffer(buffer);
  return outputs.map(({type}) => type);
}

/** Makes the call. Each request that it sends is also run dry, and must give the same types. */
function checkCall(probe, kernel, tensors, attrs) {
  const {exports, heap} = probe.backend.module;
  const {reserve_request: reserve, run_kernel: run} = exports;
  const sent = [];
  let block;
  exports.reserve_request = (length) => (block = {at: reserve(length), length}).at;
  exports.run_kernel = (id, ...rest) => {
    const start = block.at >>> 3;
    const request = heap.doubles.slice(start, start + block.length);
    const {traits} = natives[id];
    const isDeferred = !traits.dataDependentShape && !Object.values(tensors).some(isText);
    // A deferred call sees its indices if they are there, and a recorded one may not.
    const dry = isDeferred
      ? [[INT32], []].map((known) => dryTypes({exports, heap}, run, request, id, known))
      : [];
    heap.doubles.set(request, reserve(request.length) >>> 3);
    const reply = run(id, ...rest);
    if (reply !== 0) sent.push({traits, dry, real: readReply(heap, reply).map(({type}) => type)});
    return reply;
  };
  try {
    assert.ifError(probe.call(kernel, tensors, attrs).error);
  } finally {
    Object.assign(exports, {reserve_request: reserve, run_kernel: run});
  }
  for (const {traits, dry, real} of sent) {
    // A kernel that refuses a placeholder's values is not deferred, but run.
    for (const types of dry.filter((given) => given || !traits.checksValues)) {
      assert.deepEqual(types, real);
      compared++;
    }
  }
}

const isText = (x) => [x].flat().some((member) => member?.dtype === 'string');

for (const row of selectedRows) {
  it(titleOf(row), () => {
    const random = new Random(`${SEED} ${titleOf(row)} dry`);
    return guarded('a dry run', (probe, note) => {
      for (const call of [...(row.cases ?? []), ...range(SAMPLES).map(() => row.sample(random))]) {
        probe.exports.pretend_threads(random.pick([1, 3]));
        probe.withTensors(note(call).inputs, (tensors) =>
          checkCall(probe, row.kernel, tensors, call.attrs),
        );
      }
    });
  });
}

after(() => {
  console.log(`${compared} dry runs gave the real shapes`);
  assert.ok(process.env.OPS || compared > 0);
});
