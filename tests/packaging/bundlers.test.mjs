// The installed package through Vite, webpack and esbuild, with no setting that concerns it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {before, describe, it} from 'node:test';
import {promisify} from 'node:util';

import {
  assertOneBinaryFetched,
  isolatedAndNot,
  ISOLATION_HEADERS,
  newPage,
  newServer,
  outcomeOf,
  STRICT_CSP,
} from '../support/browsers.mjs';
import {assertWorks} from '../support/outcome.mjs';
import {app, importTool, installed, temporaryFolder} from './app.mjs';

const web = path.join(app, 'web');

function writePage(folder, name, script, type = 'text/javascript') {
  const tag = `<script type="${type}" src="${script}"></script>`;
  fs.writeFileSync(path.join(folder, name), `<!doctype html>${tag}`);
}

/** The one step that docs/deployment.md asks of esbuild's users. */
function copyFilesTo(folder) {
  const dist = path.join(installed, 'dist');
  for (const file of fs.readdirSync(dist).filter((name) => name.startsWith('wasmgrad-'))) {
    fs.copyFileSync(path.join(dist, file), path.join(folder, file));
  }
}

/** `build` fills a folder, which is then served alone. */
function describeBuild(title, pages, build) {
  describe(title, () => {
    const folder = temporaryFolder();
    before(() => build(folder));
    for (const page of pages) {
      const check = async (t, {headers, threads}) => {
        const {url, requests} = await newServer(t, {'/': folder}, {headers});
        const outcome = await outcomeOf(await newPage(t), `${url}/${page}`);
        assertWorks(outcome, {threads});
        assertOneBinaryFetched(requests, outcome.info);
      };
      isolatedAndNot(it, page, check);
      it(`${page}, under a strict CSP`, (t) =>
        check(t, {headers: {...ISOLATION_HEADERS, ...STRICT_CSP}, threads: 2}));
    }
  });
}

const PAGES = ['index.html', 'worker.html'];

describe("Vite's dev server", () => {
  for (const page of PAGES) {
    isolatedAndNot(it, page, async (t, {headers, threads}) => {
      const {createServer} = await importTool('vite');
      const server = await createServer({
        root: web,
        logLevel: 'warn',
        server: {host: '127.0.0.1', port: 0, headers},
        // Only keeps the dependency scan off the pages of other tests.
        optimizeDeps: {entries: 'index.html'},
      });
      t.after(() => server.close());
      await server.listen();
      const url = server.resolvedUrls.local[0] + page;
      assertWorks(await outcomeOf(await newPage(t), url), {threads});
    });
  }
});

describeBuild("Vite's minified build", PAGES, async (outDir) => {
  const {build} = await importTool('vite');
  const input = PAGES.map((page) => path.join(web, page));
  await build({root: web, logLevel: 'error', build: {outDir, rolldownOptions: {input}}});
});

describeBuild("webpack's minified build", PAGES, async (folder) => {
  const {default: webpack} = await importTool('webpack');
  const stats = await promisify(webpack)({
    mode: 'production',
    context: web,
    entry: {index: './main.js', worker: './start-worker.js'},
    output: {path: folder},
    performance: false,
  });
  assert.ok(!stats.hasErrors() && !stats.hasWarnings(), stats.toString('errors-warnings'));
  for (const page of PAGES) writePage(folder, page, page.replace('.html', '.js'));
});

for (const format of ['esm', 'iife']) {
  describeBuild(`esbuild's minified ${format}`, ['index.html'], async (folder) => {
    const {build} = await importTool('esbuild');
    // In a folder of its own, so that a URL resolved against the page would miss.
    const outdir = path.join(folder, 'js');
    const entryPoints = [path.join(web, 'main.js')];
    const {warnings} = await build({entryPoints, outdir, format, bundle: true, minify: true});
    assert.deepEqual(warnings, []);
    copyFilesTo(outdir);
    writePage(folder, 'index.html', 'js/main.js', format === 'esm' ? 'module' : undefined);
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
    alias: {'@tensorflow/tfjs-backend-wasm': 'tfjs-backend-wasmgrad/compat'},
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
