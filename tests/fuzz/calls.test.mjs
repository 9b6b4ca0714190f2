// Generated calls of every kernel, legal and not, under ASan and UBSan. scripts/fuzz.mjs runs it.
import assert from 'node:assert/strict';
import {after, it} from 'node:test';

import {Random} from '../support/random.mjs';
import {rows, titleOf, VALUE_TOLERANCE} from '../support/table.mjs';
import {assertClose} from '../support/tensors.mjs';
import {guarded} from './guard.mjs';
import {mutate} from './mutations.mjs';
import {outputToArray, sameBits} from '../support/probe.mjs';
import {kernelNames, selectedRows} from './registry.mjs';

const CALLS = Number(process.env.FUZZ_CALLS ?? 50_000);
const SEED = process.env.FUZZ_SEED ?? '';
const MUTANTS_PER_SAMPLE = 19;
const SAMPLES = Math.ceil(CALLS / selectedRows.length / (1 + MUTANTS_PER_SAMPLE));
const MUTANTS_PER_LISTED_CALL = Math.min(Math.floor(SAMPLES / 8), 25);
const SAMPLES_PER_GUARD = 50;
/** A mutant that needs more bytes than this ends in a quick error. */
const HEADROOM = 1 << 20;
const LARGE = 2000;
const THREADS = 3;

const counts = {compared: 0, refused: 0, answered: 0};

function checkLegal(probe, row, call, tensors) {
  const expected = [call.expected ?? row.reference(call.inputs, call.attrs ?? {})].flat();
  const {outputs, error} = probe.call(row.kernel, tensors, call.attrs);
  assert.ifError(error);
  assert.equal(outputs.length, expected.length, 'the number of outputs');
  outputs.forEach((output, i) => {
    assertClose(
      outputToArray(output),
      expected[i],
      row.tolerance ?? VALUE_TOLERANCE,
      `output ${i}`,
    );
  });
  counts.compared++;
}

function checkMutant(probe, {kernel}, {inputs, attrs, illegal}) {
  probe.withTensors(inputs, (tensors) => {
    const {outputs} = probe.call(kernel, tensors, attrs, HEADROOM);
    counts[outputs ? 'answered' : 'refused']++;
    if (!outputs) return;
    if (illegal) assert.fail(`it must refuse ${illegal}`);
    // No reference vouches for a mutant. But a large one must not depend on threads or caches.
    if (!Object.values(inputs).some((x) => x?.size > LARGE)) return;
    probe.exports.pretend_threads?.(1);
    const alone = probe.call(kernel, tensors, attrs).outputs;
    probe.exports.pretend_threads?.(THREADS);
    assert.ok(sameBits(alone, outputs), 'a second call, on one thread, gave other bits');
  });
}

/** The call's tensors and a witness stay alive through the mutants, and must not change. */
function checkFamily(probe, note, row, random, call, mutants) {
  probe.exports.pretend_threads?.(THREADS);
  probe.withTensors({...note(call).inputs, witness: random.floats([16])}, () => {
    if (call.error) checkMutant(probe, row, {...call, illegal: 'a bad call of its row'});
    else probe.withTensors(call.inputs, (tensors) => checkLegal(probe, row, call, tensors));
    for (let i = 0; i < mutants; i++) {
      checkMutant(probe, row, note(mutate(random, call, row.kernel)));
    }
    note(call);
  });
}

it('has a row for every kernel', () => {
  const missing = kernelNames.filter((name) => !rows.some(({kernel}) => kernel === name));
  assert.deepEqual(missing, []);
});

for (const row of selectedRows) {
  it(titleOf(row), async () => {
    const random = new Random(`${SEED} ${titleOf(row)}`);
    await guarded('a listed call or its mutant', (probe, note) => {
      for (const call of [...(row.cases ?? []), ...row.bad]) {
        checkFamily(probe, note, row, random, call, MUTANTS_PER_LISTED_CALL);
      }
    });
    for (let done = 0; done < SAMPLES; done += SAMPLES_PER_GUARD) {
      await guarded('a sample or its mutant', (probe, note) => {
        for (let i = done; i < Math.min(done + SAMPLES_PER_GUARD, SAMPLES); i++) {
          checkFamily(probe, note, row, random, row.sample(random), MUTANTS_PER_SAMPLE);
        }
      });
    }
  });
}

after(() => {
  const {compared, refused, answered} = counts;
  console.log(
    `${compared + refused + answered} calls: ${compared} legal and compared with the reference, ` +
      `${refused} refused, ${answered} mutants with a result`,
  );
});
