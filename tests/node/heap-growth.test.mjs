// Kernels that make the heap grow, and tensors at addresses that are negative as 32-bit integers.
import assert from 'node:assert/strict';
import {it} from 'node:test';

import {range, total} from '../support/arrays.mjs';
import {tf} from '../support/backend.mjs';
import {outputToArray, Probe} from '../support/probe.mjs';
import {Random} from '../support/random.mjs';
import {rows, titleOf, VALUE_TOLERANCE} from '../support/table.mjs';
import {assertClose} from '../support/tensors.mjs';

const probe = new Probe(tf.backend());
const heapBytes = () => tf.memory().heapBytes;
const elementsOf = ({inputs}) => total(Object.values(inputs).map((x) => x?.size ?? 0));

const create = (bytes) => probe.exports.create_buffer(bytes) >>> 0;

/** Fills the holes in the heap, and all but a few kilobytes of its end. */
function fillHeap() {
  // No hole is this large, so it shows where the free end begins.
  const end = create(2 ** 23);
  probe.exports.release_buffer(end);
  const blocks = [create(4096)];
  while (blocks.at(-1) < end) blocks.push(create(4096));
  return [...blocks, create(heapBytes() - blocks.at(-1) - 3 * 4096)];
}

/** Makes the call once for each of `uses`, which runs first, and returns how often the heap grew. */
function check(row, call, uses) {
  const expected = [call.expected ?? row.reference(call.inputs, call.attrs ?? {})].flat();
  return probe.withTensors(call.inputs, (tensors) => {
    const grew = uses.map((prepare) => {
      const blocks = prepare();
      const before = heapBytes();
      const {outputs, error} = probe.call(row.kernel, tensors, call.attrs);
      assert.ifError(error);
      outputs.forEach((output, i) => {
        const tolerance = row.tolerance ?? VALUE_TOLERANCE;
        assertClose(outputToArray(output), expected[i], tolerance, titleOf(row));
      });
      blocks.forEach((block) => probe.exports.release_buffer(block));
      return heapBytes() > before;
    });
    return total(grew);
  });
}

it('every kernel works above 2 GiB, and large calls while the heap grows under them', () => {
  const low = tf.range(0, 1000);
  // Never touched, so it takes no real memory.
  create(2 ** 31);
  fillHeap();
  assert.ok(create(4096) > 2 ** 31, 'a new buffer lies below 2 GiB');

  let grew = 0;
  for (const row of rows) {
    const random = new Random(`${titleOf(row)} high`);
    range(3).forEach(() => check(row, row.sample(random), [() => []]));
    const large = (row.cases ?? []).filter((call) => elementsOf(call) > 4000);
    // The second use puts the weights in the cache.
    if (large.length > 0) grew += check(row, random.pick(large), [fillHeap, fillHeap]);
  }
  assert.ok(grew >= 20, `the heap grew in only ${grew} calls`);
  assert.deepEqual([...low.dataSync()], range(1000));
});

it('workers write to a part of the heap that was added for their job', () => {
  let x = tf.fill([2 ** 18], 0);
  for (const step of range(10)) {
    fillHeap();
    const before = heapBytes();
    x = tf.add(x, 1);
    assert.ok(heapBytes() > before, 'the heap has not grown');
    assert.ok(x.dataSync().every((value) => value === step + 1));
  }
});
