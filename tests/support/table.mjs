// The op table: every file in tests/ops that exports `rows`. A row has
//
//   kernel       its name
//   sample       (random) => {inputs, attrs}: one legal call, on reference arrays
//   reference    (inputs, attrs) => an array, or a list of them, in double precision
//   cases        optional [{inputs, attrs, expected}]: edges with values from the definition;
//                without `expected`, the reference decides. Their gradients are not checked.
//   bad          [{inputs, attrs, error}]: calls that must throw a message that matches `error`
//   tolerance    optional, for values; the default is VALUE_TOLERANCE
//   constants    optional names of float inputs that have no derivative, such as seeds
//   noGradient   optional reason why the kernel has no gradient
//   hasStatistics  optional: the outputs after the first are statistics, which have no gradient
//   title        optional, to tell two rows of one kernel apart
import fs from 'node:fs';

export const VALUE_TOLERANCE = 1e-5;
export const FIRST_ORDER_TOLERANCE = 1e-4;
export const SECOND_ORDER_TOLERANCE = 1e-3;

const folder = new URL('../ops/', import.meta.url);
const files = fs.readdirSync(folder).filter((file) => file.endsWith('.mjs'));
const modules = await Promise.all(files.map((file) => import(new URL(file, folder))));

export const rows = modules.flatMap((module) => module.rows ?? []);

export const titleOf = (row) => (row.title ? `${row.kernel} (${row.title})` : row.kernel);

export function describeCall({inputs, attrs = {}}) {
  const described = Object.entries(inputs).map(([name, x]) => `${name}: ${x?.dtype} [${x?.shape}]`);
  return `${described.join(', ')} ${JSON.stringify(attrs)}`;
}
