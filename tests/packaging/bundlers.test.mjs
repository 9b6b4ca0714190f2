// The installed package through Vite, webpack and esbuild, with no setting that concerns it.
import assert from 'node:assert/strict';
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
import {outcomeOfNode} from '../support/child.mjs';
import {assertWorks, DEFAULT_THREADS} from '../support/outcome.mjs';
import {app, copyFilesTo, importTool, temporaryFolder, writePage} from './app.mjs';

const web = path.join(app, 'web');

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

it("esbuild's bundle for Node", async () => {
  const {build} = await importTool('esbuild');
  const outdir = temporaryFolder();
  const entryPoints = [path.join(app, 'node/commonjs.cjs')];
  await build({entryPoints, outdir, platform: 'node', bundle: true});
  copyFilesTo(outdir);
  assertWorks(await outcomeOfNode(['commonjs.js'], {cwd: outdir}), {threads: DEFAULT_THREADS});
});
