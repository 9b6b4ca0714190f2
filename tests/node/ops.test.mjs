// The generic tests of the op table. OPS=REGEX runs some rows only; SAMPLES=N runs more samples.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {tf} from '../support/backend.mjs';
import {Objective} from '../support/derivatives.mjs';
import {Random} from '../support/random.mjs';
import {
  describeCall,
  FIRST_ORDER_TOLERANCE,
  rows,
  SECOND_ORDER_TOLERANCE,
  titleOf,
  VALUE_TOLERANCE,
} from '../support/table.mjs';
import {assertClose, mapInputs, toArray, toTensor, withoutLeaks} from '../support/tensors.mjs';

const SAMPLES = Number(process.env.SAMPLES ?? 40);
const GRADIENT_SAMPLES = SAMPLES / 4;

function samplesOf(row, purpose, count) {
  return range(count).map((i) => {
    const random = new Random(`${titleOf(row)} ${purpose} ${i}`);
    return {call: row.sample(random), random};
  });
}

/** Runs the action on the call's tensors, and checks that it leaves them as they were. */
function withInputs({inputs}, action) {
  withoutLeaks(() => {
    const tensors = mapInputs(inputs, toTensor);
    const before = mapInputs(tensors, toArray);
    action(tensors);
    assert.deepEqual(mapInputs(tensors, toArray), before, 'an input was changed');
  });
}

function checkValue(row, call) {
  const expected = call.expected ?? row.reference(call.inputs, call.attrs ?? {});
  withInputs(call, (tensors) => {
    const actual = tf.engine().runKernel(row.kernel, tensors, call.attrs);
    assert.equal(actual.length, expected.length, 'the number of outputs');
    [expected].flat().forEach((want, i) => {
      assertClose(
        toArray([actual].flat()[i]),
        want,
        row.tolerance ?? VALUE_TOLERANCE,
        `output ${i} of ${describeCall(call)}`,
      );
    });
  });
}

function objectivesOf(row) {
  const objectives = samplesOf(row, 'gradient', SAMPLES)
    .map(({call, random}) => ({
      label: describeCall(call),
      objective: new Objective(row, call, random),
    }))
    .filter(({objective}) => objective.differentiable);
  const some = (isComplex) =>
    objectives
      .filter(({objective}) => objective.isComplex === isComplex)
      .slice(0, GRADIENT_SAMPLES);
  return [...some(false), ...some(true)];
}

for (const row of rows.filter(({kernel}) => new RegExp(process.env.OPS ?? '').test(kernel))) {
  describe(titleOf(row), () => {
    it('matches its reference', () => {
      for (const {call} of samplesOf(row, 'value', SAMPLES)) checkValue(row, call);
      for (const call of row.cases ?? []) checkValue(row, call);
    });

    it('refuses bad input', () => {
      assert.ok(row.bad.length > 0, 'the row has no bad input');
      for (const call of row.bad) {
        withInputs(call, (tensors) => {
          const isAsked = (error) =>
            error.constructor === Error &&
            String(error).includes(`${row.kernel}: `) &&
            call.error.test(error.message);
          assert.throws(
            () => tf.engine().runKernel(row.kernel, tensors, call.attrs),
            isAsked,
            describeCall(call),
          );
        });
      }
    });

    const objectives = row.noGradient ? [] : objectivesOf(row);
    if (objectives.length === 0) return;

    it('has the right gradient', () => {
      for (const {objective, label} of objectives) {
        withoutLeaks(() => objective.checkFirstOrder(FIRST_ORDER_TOLERANCE, label));
      }
    });

    it('has the right second derivative', () => {
      let checked = 0;
      for (const {objective, label} of objectives) {
        withoutLeaks(() => (checked += objective.checkSecondOrder(SECOND_ORDER_TOLERANCE, label)));
      }
      assert.ok(checked >= objectives.length / 2, 'most samples lie at a kink');
    });
  });
}
