// Compares a model with the values that Keras gave for its spec.
import assert from 'node:assert/strict';

import {hashOf, readTopics} from '../../scripts/oracle/spec.mjs';
import {floats} from './arrays.mjs';
import {build, measure, reload} from './oracle.mjs';
import {assertClose} from './tensors.mjs';

/** Both sides compute in float32, and a few steps of training add up their rounding. */
const TOLERANCE = 5e-5;

/** Every spec and its values, by "topic: name". */
export const cases = new Map(
  (await readTopics()).flatMap(({topic, specs, values}) =>
    Object.entries(specs).map(([name, spec]) => [
      `${topic}: ${name}`,
      {spec, values: values.get(name), isCurrent: values.get(name)?.hash === hashOf(spec)},
    ]),
  ),
);

async function assertGives(model, spec, values, label) {
  const declared = model.outputs.map(({shape}) => shape.slice(1));
  const {shapes, ...numbers} = await measure(model, spec, values);
  assert.deepEqual(shapes, values.shapes, `${label}, the predictions are ${shapes.join(' and ')}`);
  assert.deepEqual(
    declared,
    values.shapes.map((shape) => shape.slice(1)),
    `${label}, the model declares the outputs ${JSON.stringify(declared)}`,
  );
  for (const [part, lists] of Object.entries(numbers)) {
    assert.equal(lists.length, values[part].length, `${label}, the length of ${part}`);
    for (const [i, list] of lists.entries()) {
      const [got, want] = [list, values[part][i]].map((each) => floats([each].flat()));
      assertClose(got, want, TOLERANCE, `${label}, ${part}[${i}]`);
    }
  }
}

/** Checks the model of a spec as it is built, and again after a save and a load. */
export async function assertAgreesWithKeras(title) {
  const {spec, values, isCurrent} = cases.get(title);
  assert.ok(isCurrent, 'The spec is new or has changed: run `npm run oracle`');
  const model = await build(spec, values.topology, values.ops);
  const loaded = await reload(model);
  await assertGives(model, spec, values, 'as built');
  await assertGives(loaded, spec, values, 'after a save and a load');
}
