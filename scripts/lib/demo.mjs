// Bundles and serves the demo page, on the package in dist/.
import fs from 'node:fs';
import path from 'node:path';

import {build} from 'esbuild';

import {packDigits} from '../../examples/mnist/pack.mjs';
import {root} from './process.mjs';
import {ISOLATION_HEADERS, serve} from './server.mjs';

/** @param {number} port 0 for a free one. */
export async function serveDemo(port) {
  const outdir = path.join(root, 'build/demo');
  await build({
    absWorkingDir: path.join(root, 'examples/demo'),
    entryPoints: ['index.html', 'style.css', 'page.ts', 'trainer.ts'],
    loader: {'.html': 'copy'},
    outdir,
    bundle: true,
    format: 'esm',
    minify: true,
    // The project's tsconfig would lead to the package's source.
    tsconfigRaw: {},
  });
  fs.writeFileSync(path.join(outdir, 'digits.bin'), packDigits());
  // esbuild does not follow `new URL(...)`: see docs/deployment.md.
  const dist = path.join(root, 'dist');
  for (const file of fs.readdirSync(dist).filter((name) => name.startsWith('wasmgrad-'))) {
    fs.copyFileSync(path.join(dist, file), path.join(outdir, file));
  }
  return serve({'/': outdir}, {headers: ISOLATION_HEADERS, port});
}
