// What the tarball holds: its manifest, types, notices and sizes.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {describe, it} from 'node:test';
import {gzipSync} from 'node:zlib';

import {root} from '../../scripts/lib/process.mjs';
import {runNode} from '../support/child.mjs';
import {app, importTool, installed, tarball} from './app.mjs';

const read = (file) => fs.readFileSync(path.join(installed, file));
const gzipped = (file) => gzipSync(read(`dist/${file}`)).length;
const tool = (name, ...args) => runNode([`node_modules/.bin/${name}`, ...args], {cwd: app});

describe('the tarball', () => {
  it('is clean for publint', async () => {
    assert.match(await tool('publint', 'run', '--strict', tarball), /All good/);
  });

  it('is clean for @arethetypeswrong/cli', async () => {
    assert.match(await tool('attw', '--no-definitely-typed', tarball), /No problems found/);
  });

  it('has types that accept right calls and refuse wrong ones', async () => {
    fs.copyFileSync(path.join(app, 'node/types.mts'), path.join(app, 'node/types.cts'));
    const options = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'node16'];
    assert.equal(await tool('tsc', ...options, 'node/types.mts', 'node/types.cts'), '');
  });

  it('has the licence and the notices, and needs nothing but tfjs-core', () => {
    assert.match(String(read('LICENSE')), /Apache License/);
    const notices = String(read('THIRD_PARTY_NOTICES.txt'));
    for (const name of [
      'XNNPACK',
      'pthreadpool',
      'FXdiv',
      'xsimd',
      'Emscripten',
      'musl',
      'LLVM',
      'pngjs',
      'libjpeg-turbo, and MozJPEG',
      'libnsgif',
      'csv-parse',
      'pbf',
      'crc-32',
      'fflate',
      'jsfive',
    ]) {
      assert.match(notices, new RegExp(`^${name}`, 'm'));
    }
    const {dependencies, peerDependencies, peerDependenciesMeta, scripts} = JSON.parse(
      read('package.json'),
    );
    assert.equal(dependencies, undefined);
    assert.deepEqual(
      Object.keys(peerDependencies).filter((name) => !peerDependenciesMeta[name]?.optional),
      ['@tensorflow/tfjs-core'],
    );
    assert.deepEqual(
      Object.keys(scripts).filter((name) => name.endsWith('install')),
      [],
    );
  });

  it('has every file that the README and the guides link to', () => {
    const links = ['README.md', 'docs/node.md', 'docs/recipes.md'].flatMap((page) =>
      [...String(read(page)).matchAll(/]\(([^)#:]+)[)#]/g)].map(([, link]) =>
        path.join(page, '..', link),
      ),
    );
    assert.ok(links.includes('docs/demo.png'));
    assert.deepEqual(
      links.filter((link) => !fs.existsSync(path.join(installed, link))),
      [],
    );
  });

  it('names no folder of the machine that built it', () => {
    const entries = fs.readdirSync(installed, {recursive: true, withFileTypes: true});
    for (const entry of entries.filter((candidate) => candidate.isFile())) {
      const bytes = fs.readFileSync(path.join(entry.parentPath, entry.name));
      assert.ok(!bytes.includes(`${root}/`), entry.name);
    }
  });

  for (const variant of ['simd', 'relaxed', 'simd-threads', 'relaxed-threads']) {
    it(`has wasmgrad-${variant}.wasm, of at most 360 KB gzipped`, (t) => {
      const size = gzipped(`wasmgrad-${variant}.wasm`);
      t.diagnostic(`${size} bytes`);
      assert.ok(size <= 360_000, `${size} bytes`);
    });
  }

  for (const entry of ['tfjs-backend-wasmgrad', 'tfjs-backend-wasmgrad/compat']) {
    it(`adds at most 85 KB of gzipped JavaScript to a page that imports ${entry}`, async (t) => {
      const {build} = await importTool('esbuild');
      const {outputFiles} = await build({
        stdin: {contents: `import '${entry}';`, resolveDir: app},
        bundle: true,
        format: 'esm',
        minify: true,
        external: ['@tensorflow/*'],
        write: false,
      });
      assert.match(outputFiles[0].text, /wasmgrad-simd\.wasm/);
      const size = gzipSync(outputFiles[0].contents).length;
      t.diagnostic(`${size} bytes`);
      assert.ok(size <= 85_000, `${size} bytes`);
    });
  }

  // A classic script cannot leave out the exports that a page does not use.
  for (const file of ['tf-backend-wasmgrad.min.js', 'tf-backend-wasmgrad-compat.min.js']) {
    it(`has ${file}, of at most 95 KB gzipped`, (t) => {
      const size = gzipped(file);
      t.diagnostic(`${size} bytes`);
      assert.ok(size <= 95_000, `${size} bytes`);
    });
  }
});
