// Bundles and serves the examples' pages, on the package in dist/.
import fs from 'node:fs';
import path from 'node:path';

import {build} from 'esbuild';

import {packDigits} from '../../examples/mnist/pack.mjs';
import {root} from './process.mjs';
import {ISOLATION_HEADERS, serve} from './server.mjs';

const HUB_FOR_BROWSERS = 'node_modules/@huggingface/hub/dist/browser/index.mjs';

/**
 * @param {string} example
 * @param {string[]} ownFiles Those besides the page, its style and its script.
 * @returns {Promise<string>} The folder to serve.
 */
async function bundlePage(example, ownFiles) {
  const outdir = path.join(root, 'build', example);
  await build({
    absWorkingDir: path.join(root, 'examples', example),
    entryPoints: ['index.html', 'style.css', 'page.ts', ...ownFiles],
    loader: {'.html': 'copy', '.csv': 'copy'},
    // The library's `exports` hide its build for browsers from esbuild.
    alias: {'@huggingface/hub': path.join(root, HUB_FOR_BROWSERS)},
    outdir,
    bundle: true,
    format: 'esm',
    minify: true,
    // The project's tsconfig would lead to the package's source.
    tsconfigRaw: {},
  });
  // esbuild does not follow `new URL(...)`: see docs/deployment.md.
  const dist = path.join(root, 'dist');
  for (const file of fs.readdirSync(dist).filter((name) => name.startsWith('wasmgrad-'))) {
    fs.copyFileSync(path.join(dist, file), path.join(outdir, file));
  }
  return outdir;
}

/** @param {number} port 0 for a free one. */
export async function serveDemo(port) {
  const folder = await bundlePage('demo', ['trainer.ts']);
  fs.writeFileSync(path.join(folder, 'digits.bin'), packDigits());
  return serve({'/': folder}, {headers: ISOLATION_HEADERS, port});
}

/** @param {number} port 0 for a free one. */
export async function serveSentences(port) {
  const folder = await bundlePage('sentences', ['worker.ts', 'messages.csv']);
  return serve({'/': folder}, {headers: ISOLATION_HEADERS, port});
}
