// The table at the end of docs/patches.md.
import fs from 'node:fs';
import {createRequire} from 'node:module';
import path from 'node:path';

import {root} from './process.mjs';

export const PATCH_PAGE = path.join(root, 'docs/patches.md');

const MARK = '<!-- The rest is generated from the records by `npm run docs`. -->';

/** Each entry installs the patches of those before it, and its own. */
const ENTRIES = {index: 'all', tfjs: '`/tfjs`, `/node`', node: '`/node`'};

/** @typedef {{name: string, entries: string, reasons: Set<string>}} PatchRow */

/**
 * Loads the built entries in turn, so call it before any but the main one is imported.
 * @returns {PatchRow[]}
 */
export function listPatches() {
  const require = createRequire(path.join(root, 'dist/'));
  /** @type {Map<string, PatchRow>} */
  const rows = new Map();
  for (const [file, entries] of Object.entries(ENTRIES)) {
    require(`./${file}.cjs`);
    for (const {name, reason} of require('./shared.cjs').shared.patches.keys()) {
      const row = rows.get(name) ?? {name, entries, reasons: new Set()};
      row.reasons.add(reason);
      rows.set(name, row);
    }
  }
  return [...rows.values()];
}

/**
 * The page, with its own text as it is.
 * @param {PatchRow[]} rows
 */
export function patchPage(rows) {
  const [text] = fs.readFileSync(PATCH_PAGE, 'utf8').split(MARK);
  const lines = rows.map(
    ({name, entries, reasons}) =>
      `| \`${name}\` | ${entries} | ${[...reasons].join(' ').replaceAll('|', '\\|')} |\n`,
  );
  return `${text}${MARK}\n\n| Patch | Entries | Without it |\n| --- | --- | --- |\n${lines.join('')}`;
}
