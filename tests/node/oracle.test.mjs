// Small models against the values that Keras gave for them. scripts/oracle has their specs.
//
//   SPECS=conv   runs only the specs whose "topic: name" matches this pattern
import {it} from 'node:test';

import {assertAgreesWithKeras, cases} from '../support/oracle-check.mjs';

const pattern = new RegExp(process.env.SPECS ?? '');

for (const title of cases.keys()) {
  if (pattern.test(title)) it(title, () => assertAgreesWithKeras(title));
}
