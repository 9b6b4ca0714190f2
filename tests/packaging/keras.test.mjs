// The reader of Keras's files stays out of a page's script in every bundler, and is found on demand.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {it} from 'node:test';
import {promisify} from 'node:util';

import {newPage, newServer, outcomeOf} from '../support/browsers.mjs';
import {bytesOf} from '../support/keras-files.mjs';
import {app, copyFilesTo, importTool, temporaryFolder, writePage} from './app.mjs';

const web = path.join(app, 'web');
/** It has learnt the sine. */
const model = bytesOf('example.keras');
const assertIsSine = ([[atOne]]) => assert.ok(Math.abs(atOne - Math.sin(1)) < 0.25, `${atOne}`);

const BUILDS = {
  async Vite(outDir) {
    const {build} = await importTool('vite');
    const input = path.join(web, 'keras.html');
    await build({root: web, logLevel: 'error', build: {outDir, rolldownOptions: {input}}});
  },
  async webpack(folder) {
    const {default: webpack} = await importTool('webpack');
    const stats = await promisify(webpack)({
      mode: 'production',
      context: web,
      entry: './keras.js',
      output: {path: folder},
      // Minifying all of tfjs is slow.
      optimization: {minimize: false},
      performance: false,
    });
    assert.ok(!stats.hasErrors() && !stats.hasWarnings(), stats.toString('errors-warnings'));
    writePage(folder, 'keras.html', 'main.js');
  },
  async esbuild(folder) {
    const {build} = await importTool('esbuild');
    const outdir = path.join(folder, 'js');
    await build({entryPoints: [path.join(web, 'keras.js')], outdir, bundle: true, minify: true});
    copyFilesTo(outdir);
    writePage(folder, 'keras.html', 'js/keras.js');
  },
};

for (const [bundler, build] of Object.entries(BUILDS)) {
  it(`${bundler}'s build fetches the reader only for a Keras file`, async (t) => {
    const folder = temporaryFolder();
    await build(folder);
    fs.writeFileSync(path.join(folder, 'model.keras'), model);
    fs.writeFileSync(path.join(folder, 'started'), '');
    const {url, requests} = await newServer(t, {'/': folder});
    assertIsSine(await outcomeOf(await newPage(t), `${url}/keras.html`));
    const knowsHdf5 = (name) =>
      name.endsWith('.js') && fs.readFileSync(path.join(folder, name), 'utf8').includes('SNOD');
    assert.ok(requests.findIndex(knowsHdf5) > requests.indexOf('/started'), requests.join());
  });
}

it("Vite's dev server finds the reader", async (t) => {
  const publicDir = temporaryFolder();
  fs.writeFileSync(path.join(publicDir, 'model.keras'), model);
  const {createServer} = await importTool('vite');
  const server = await createServer({
    root: web,
    publicDir,
    cacheDir: path.join(app, 'node_modules/.vite-keras'),
    logLevel: 'warn',
    server: {host: '127.0.0.1', port: 0},
    optimizeDeps: {entries: 'keras.html'},
  });
  t.after(() => server.close());
  await server.listen();
  assertIsSine(await outcomeOf(await newPage(t), `${server.resolvedUrls.local[0]}keras.html`));
});
