// The recipe in docs/recipes.md that needs a browser.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {it} from 'node:test';

import {build} from 'esbuild';

import {root} from '../../scripts/lib/process.mjs';
import {newPage, newServer} from '../support/browsers.mjs';
import {exampleFolder, examplesOf} from '../support/docs.mjs';

it('the recipe trains in a Web Worker', async (t) => {
  const folder = exampleFolder();
  const entryPoints = ['page.js', 'worker.js'].map((name) => path.join(folder, name));
  for (const [i, code] of examplesOf('docs/recipes.md', 'Training in a Web Worker').entries()) {
    fs.writeFileSync(entryPoints[i], code);
  }
  const outdir = path.join(folder, 'out');
  await build({entryPoints, outdir, bundle: true, format: 'esm'});
  fs.writeFileSync(
    path.join(outdir, 'index.html'),
    '<script type="module" src="page.js"></script>',
  );
  fs.cpSync(path.join(root, 'dist'), outdir, {recursive: true});

  const {url, requests} = await newServer(t, {'/': outdir});
  const page = await newPage(t);
  const result = page.waitForEvent('console', (message) => message.text().startsWith('At 10: '));
  await page.goto(url);
  const atTen = Number((await result).text().split(': ')[1]);
  assert.ok(Math.abs(atTen - 21) < 0.05, String(atTen));
  assert.ok(requests.some((name) => name.endsWith('.wasm')));
});
