// Bundles the glue into dist/. Each entry, `index` and `compat`, comes in four forms:
//
//   ENTRY.js            an ES module for browsers and their bundlers, on the minified shared.js
//   ENTRY.cjs           CommonJS for Node, on shared.cjs
//   ENTRY.mjs           re-exports ENTRY.cjs, so that `import` and `require` share one backend
//   tf-backend-*.min.js a classic script, on the global `tf`
//
// The entry `node` has only the two forms for Node, on index.cjs. It holds its image codecs.
import fs from 'node:fs';
import path from 'node:path';

import {build} from 'esbuild';

import {npmTool, root, run} from './process.mjs';

const CORE = '@tensorflow/tfjs-core';
const ENTRIES = [
  {name: 'index', script: 'tf-backend-wasmgrad.min.js', global: 'wasmgrad'},
  {name: 'compat', script: 'tf-backend-wasmgrad-compat.min.js', global: 'wasm'},
];

/** @typedef {import('esbuild').Plugin} Plugin */

/**
 * @param {RegExp} filter
 * @param {import('esbuild').OnResolveResult} target
 * @returns {Plugin}
 */
const redirect = (filter, target) => ({
  name: String(filter),
  setup: (bundler) => bundler.onResolve({filter}, () => target),
});

/** @param {'node' | 'browser'} name */
const onPlatform = (name) =>
  redirect(/^#platform$/, {path: path.join(root, `js/loader/${name}.ts`)});

/** @param {string} file */
const onShared = (file) => redirect(/^\.\/shared\.js$/, {path: `./${file}`, external: true});

/** @type {Plugin} */
const onGlobalTf = {
  name: 'global tf',
  setup(bundler) {
    bundler.onResolve({filter: new RegExp(`^${CORE}$`)}, () => ({path: 'tf', namespace: 'global'}));
    bundler.onLoad({filter: /./, namespace: 'global'}, () => ({
      contents: `
        if (!globalThis.tf) throw new Error('Load TensorFlow.js before tfjs-backend-wasmgrad');
        module.exports = globalThis.tf;`,
    }));
  },
};

/**
 * @param {string} dist
 * @param {{relaxed: boolean, threads: boolean}} built Which binaries there are.
 */
export async function bundleGlue(dist, built) {
  /**
   * @param {string} file
   * @param {import('esbuild').BuildOptions} options
   */
  const emit = (file, options) =>
    build({
      absWorkingDir: root,
      outfile: path.join(dist, file),
      bundle: true,
      target: 'es2022',
      external: [CORE],
      logLevel: 'warning',
      ...options,
      metafile: true,
    });
  /** @param {string} source */
  const forNode = (source) =>
    /** @type {import('esbuild').BuildOptions} */ ({entryPoints: [source], platform: 'node'});

  await emit('wasmgrad-worker.cjs', forNode('js/threads/node-worker.ts'));
  await emit('wasmgrad-worker.js', {entryPoints: ['js/threads/browser-worker.ts'], minify: true});
  const define = {
    WASMGRAD_BUILT: JSON.stringify(built),
    WASMGRAD_WORKER_SOURCE: JSON.stringify(
      fs.readFileSync(path.join(dist, 'wasmgrad-worker.js'), 'utf8'),
    ),
  };
  await emit('shared.cjs', {...forNode('js/shared.ts'), define, plugins: [onPlatform('node')]});
  await emit('shared.js', {
    entryPoints: ['js/shared.ts'],
    format: 'esm',
    minify: true,
    sourcemap: true,
    define,
    plugins: [onPlatform('browser')],
  });

  for (const {name, script, global} of ENTRIES) {
    const source = `js/${name}.ts`;
    await emit(`${name}.cjs`, {...forNode(source), plugins: [onShared('shared.cjs')]});
    const {metafile} = await emit(`${name}.js`, {
      entryPoints: [source],
      format: 'esm',
      plugins: [onShared('shared.js')],
    });
    const names = Object.values(metafile.outputs)[0].exports.join(', ');
    fs.writeFileSync(path.join(dist, `${name}.mjs`), `export {${names}} from './${name}.cjs';\n`);
    await emit(script, {
      stdin: {
        resolveDir: root,
        // Unlike an assignment, this does not throw if `tf` is a module's namespace.
        contents: `import * as api from './${source}'; Reflect.set(tf, '${global}', api);`,
      },
      minify: true,
      define: {...define, 'import.meta.url': 'undefined'},
      plugins: [onPlatform('browser'), onGlobalTf],
    });
  }

  await emit('node.cjs', {
    ...forNode('js/node.ts'),
    external: [CORE, '@tensorflow/tfjs'],
    loader: {'.wasm': 'base64'},
    // MozJPEG's script reads it to find its binary, which we hand over instead.
    logOverride: {'empty-import-meta': 'silent'},
    plugins: [
      redirect(/^\.\/index\.js$/, {path: './index.cjs', external: true}),
      onShared('shared.cjs'),
    ],
  });
  fs.writeFileSync(
    path.join(dist, 'node.mjs'),
    `export * from './node.cjs';\nexport {default} from './node.cjs';\n`,
  );
}

/**
 * The declarations are CommonJS, which both kinds of module may re-export.
 * @param {string} dist
 */
export async function emitTypes(dist) {
  const types = path.join(dist, 'types');
  await run(npmTool('tsc'), ['--project', 'tsconfig.types.json', '--outDir', types]);
  fs.writeFileSync(path.join(types, 'package.json'), '{"type": "commonjs"}\n');
  for (const name of [...ENTRIES.map((entry) => entry.name), 'node']) {
    for (const extension of ['d.ts', 'd.cts']) {
      fs.writeFileSync(
        path.join(dist, `${name}.${extension}`),
        `export * from './types/${name}.js';\n`,
      );
    }
  }
  fs.appendFileSync(path.join(dist, 'node.d.ts'), `export * as default from './types/node.js';\n`);
}
