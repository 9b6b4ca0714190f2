// Runs the examples in the docs, as they are written there.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';

import {root} from '../../scripts/lib/process.mjs';
import {runNode} from './child.mjs';
import {temporaryFolder} from './folder.mjs';

/** The code blocks of a page, or of its section under one heading. There must be at least one. */
export function examplesOf(page, heading, language = 'js') {
  const sections = fs.readFileSync(path.join(root, page), 'utf8').split(/^#+ /m);
  const text = sections
    .filter((section) => !heading || section.startsWith(`${heading}\n`))
    .join('');
  const blocks = [...text.matchAll(/^```(\w*)\n(.*?)^```/gms)].filter(
    ([, kind]) => kind === language,
  );
  assert.ok(blocks.length > 0, `${page} has no example ${heading ?? ''}`);
  return blocks.map(([, , code]) => code);
}

/** An empty project, in which tfjs and this package resolve. */
export function exampleFolder() {
  const folder = temporaryFolder();
  const modules = path.join(folder, 'node_modules');
  fs.mkdirSync(modules);
  fs.symlinkSync(root, path.join(modules, 'tfjs-backend-wasmgrad'));
  fs.symlinkSync(path.join(root, 'node_modules/@tensorflow'), path.join(modules, '@tensorflow'));
  return folder;
}

const FRAGMENT_PRELUDE = `
  globalThis.tf = await import('@tensorflow/tfjs');
  Object.assign(globalThis, await import('tfjs-backend-wasmgrad'));
  await tf.setBackend('wasmgrad');
`;

/**
 * Runs an example in a process of its own, and resolves to what it printed. One that does not import
 * `tf` finds it, and our exports, as globals, with the backend started.
 */
export function runExample(code, {cwd = exampleFolder(), node} = {}) {
  const file = code.includes('require(') ? 'example.cjs' : 'example.mjs';
  const isFragment = !/^(import \* as|const) tf\b/m.test(code);
  fs.writeFileSync(path.join(cwd, file), (isFragment ? FRAGMENT_PRELUDE : '') + code);
  return runNode([file], {cwd, node});
}
