// Deferring never goes stale: random programs that change their JavaScript state, against eager runs.
import assert from 'node:assert/strict';
import {it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {wasmgrad} from '../support/backend.mjs';
import {outcomesOf} from '../support/changing-programs.mjs';
import {withFlag} from '../support/replay.mjs';
import {withoutLeaks} from '../support/tensors.mjs';

const PROGRAMS = Number(process.env.JIT_PROGRAMS ?? 80);

it('a deferred program gives the bits of an eager one, and leaks nothing', (t) => {
  t.mock.method(console, 'error', () => {});
  for (const i of range(PROGRAMS)) {
    const run = () => outcomesOf(`changing ${i}`, wasmgrad.jit);
    const expected = withFlag('WASMGRAD_JIT', false, run);
    withoutLeaks(() =>
      run().forEach((outcome, call) =>
        assert.deepEqual({i, call, outcome}, {i, call, outcome: expected[call]}),
      ),
    );
  }
});
