// The alias of docs/deployment.md, which puts the compat entry in place of tfjs-backend-wasm.
import assert from 'node:assert/strict';
import path from 'node:path';
import {it} from 'node:test';
import {promisify} from 'node:util';

import {ISOLATION_HEADERS, newPage, newServer, outcomeOf} from '../support/browsers.mjs';
import {assertWorks} from '../support/outcome.mjs';
import {app, copyFilesTo, importTool, temporaryFolder, writePage} from './app.mjs';

const alias = {'@tensorflow/tfjs-backend-wasm': 'tfjs-backend-wasmgrad/compat'};
const entry = path.join(app, 'web/aliased.js');

/** Each writes main.js. */
const BUILDS = {
  async Vite(outDir) {
    const {build} = await importTool('vite');
    const rolldownOptions = {input: entry, output: {entryFileNames: 'main.js'}};
    await build({root: app, logLevel: 'error', resolve: {alias}, build: {outDir, rolldownOptions}});
  },
  async webpack(folder) {
    const {default: webpack} = await importTool('webpack');
    const config = {
      mode: 'development',
      context: app,
      entry,
      resolve: {alias},
      output: {path: folder},
    };
    const stats = await promisify(webpack)(config);
    assert.ok(!stats.hasErrors(), stats.toString('errors-only'));
  },
};

for (const [bundler, build] of Object.entries(BUILDS)) {
  it(`an app trains on the compat entry through ${bundler}'s alias`, async (t) => {
    const folder = temporaryFolder();
    await build(folder);
    writePage(folder, 'index.html', 'main.js', 'module');
    const {url} = await newServer(t, {'/': folder}, {headers: ISOLATION_HEADERS});
    assertWorks(await outcomeOf(await newPage(t), url), {threads: 2, backend: 'wasm'});
  });
}

it('@vladmandic/human finds the same face on the compat entry as on the cpu backend', async (t) => {
  const folder = temporaryFolder();
  const {build} = await importTool('esbuild');
  await build({
    absWorkingDir: app,
    entryPoints: ['web/human.js'],
    outdir: folder,
    bundle: true,
    format: 'esm',
    alias,
  });
  copyFilesTo(folder);
  writePage(folder, 'index.html', 'human.js', 'module');
  const folders = {'/node_modules/': path.join(app, 'node_modules'), '/': folder};
  const {url} = await newServer(t, folders, {headers: ISOLATION_HEADERS});
  const detectOn = async (backend) => outcomeOf(await newPage(t), `${url}/?backend=${backend}`);
  const [ours, cpu] = [await detectOn('wasm'), await detectOn('cpu')];

  assert.deepEqual([ours.backend, cpu.backend], ['wasm', 'cpu']);
  assert.match(ours.info.variant, /^relaxed/);
  assert.deepEqual([ours.faces.length, cpu.faces.length], [1, 1]);
  const [[face], [expected]] = [ours.faces, cpu.faces];
  assert.equal(face.emotion, expected.emotion);
  assert.equal(face.mesh.length, 3 * 468);
  // In units of the picture's side, which is 256 pixels.
  const distance = Math.max(...face.mesh.map((value, i) => Math.abs(value - expected.mesh[i])));
  assert.ok(distance <= 1 / 256, `a point of the mesh is off by ${distance}`);
});
