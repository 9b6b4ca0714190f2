// Adds the gradients of a release of tfjs to those that the package recognises as stock ones.
//
//   node scripts/add-fingerprints.mjs PATH/TO/tf.min.js
//
// After a change to js/autodiff/fingerprint.ts, empty the list, and run this on the releases 4.0.0
// and 4.22.0. Those between them have no other gradients.
import fs from 'node:fs';
import {createRequire} from 'node:module';
import path from 'node:path';

import {loadFromGlue} from './lib/glue-source.mjs';
import {root} from './lib/process.mjs';

const LIST = path.join(root, 'js/autodiff/stock-fingerprints.ts');

createRequire(import.meta.url)(path.resolve(process.argv[2]));
/**
 * @type {{
 *   fingerprint(config: object, isPrefix: () => boolean): string,
 *   globalRegistry(name: string): Map<string, object>,
 * }}
 */
const {fingerprint, globalRegistry} = await loadFromGlue(
  "export * from './autodiff/fingerprint.ts'; export * from './runtime/engine.ts';",
);

const [before, known, after] = fs.readFileSync(LIST, 'utf8').split('`');
const configs = [...globalRegistry('gradRegistry').values()];
const all = new Set([
  ...(known.match(/\S+/g) ?? []),
  ...configs.map((config) => fingerprint(config, () => true)),
]);
const lines = [...all]
  .sort()
  .join(' ')
  .replace(/(.{1,100})(?: |$)/g, '$1\n');
fs.writeFileSync(LIST, `${before}\`\n${lines}\`${after}`);
