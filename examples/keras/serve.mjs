// Bundles the page, and serves it with the model that train.py has saved. It needs esbuild.
//
//   node serve.mjs [MODEL]
import fs from 'node:fs';
import {createRequire} from 'node:module';
import os from 'node:os';
import path from 'node:path';
import {fileURLToPath} from 'node:url';

import {context} from 'esbuild';

const here = fileURLToPath(new URL('.', import.meta.url));
const model = process.argv[2] ?? path.join(here, 'model.keras');
const site = fs.mkdtempSync(path.join(os.tmpdir(), 'keras-example-'));
process.on('exit', () => fs.rmSync(site, {recursive: true}));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit());

// The package fetches its binary, and its reader of Keras's files, from beside the page's script.
const dist = path.dirname(createRequire(import.meta.url).resolve('tfjs-backend-wasmgrad'));
for (const file of fs.readdirSync(dist).filter((name) => name.startsWith('wasmgrad-'))) {
  fs.copyFileSync(path.join(dist, file), path.join(site, file));
}
if (fs.existsSync(model)) fs.copyFileSync(model, path.join(site, 'model.keras'));

const bundler = await context({
  absWorkingDir: here,
  entryPoints: ['index.html', 'page.ts'],
  loader: {'.html': 'copy'},
  outdir: site,
  bundle: true,
  format: 'esm',
  // The project's tsconfig would lead to the package's source.
  tsconfigRaw: {},
});
const {port} = await bundler.serve({servedir: site, host: '127.0.0.1'});
console.log(`Open http://127.0.0.1:${port}/ in a browser. Ctrl-C stops the server.`);
