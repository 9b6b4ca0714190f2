// Every patch of every entry has a reason, a row in the docs, and a test.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {it} from 'node:test';

import {listPatches, PATCH_PAGE, patchPage} from '../../scripts/lib/patch-page.mjs';
import {root} from '../../scripts/lib/process.mjs';

const patches = listPatches();

it('docs/patches.md is current', () => {
  assert.ok(fs.readFileSync(PATCH_PAGE, 'utf8') === patchPage(patches), 'run `npm run docs`');
});

it('every record has a reason', () => {
  const silent = patches.filter(({reasons}) => [...reasons].some((reason) => !reason));
  assert.deepEqual(silent, []);
});

it('every patch is named by a test that turns patches off', () => {
  const read = (folder) =>
    fs
      .readdirSync(path.join(root, folder))
      .map((file) => fs.readFileSync(path.join(root, folder, file), 'utf8'));
  const skipping = read('tests/node').filter((text) =>
    /\b(mends\w*|itNeeds|without)\(|SKIP_PATCHES/.test(text),
  );
  const names = new Set([
    // As a string, or as a key of a table of cases.
    ...skipping.flatMap((text) => text.match(/(?<=')[\w-]+(?=')|(?<=^ +)\w+(?=: \[)/gm) ?? []),
    // graph-ops.test.mjs runs each graph of the oracle without the patch that it names.
    ...read('tests/oracle').flatMap((text) => text.match(/(?<="patch": ?")[\w-]+/g) ?? []),
  ]);
  assert.deepEqual(
    patches.map(({name}) => name).filter((name) => !names.has(name)),
    [],
  );
});
