// Bundles the glue into dist/. Each entry, `index` and `compat`, comes in four forms:
//
//   ENTRY.js            an ES module for browsers and their bundlers, on the minified shared.js
//   ENTRY.cjs           CommonJS for Node, on shared.cjs
//   ENTRY.mjs           re-exports ENTRY.cjs, so that `import` and `require` share one backend
//   tf-backend-*.min.js a classic script, on the global `tf`
//
// The entry `tfjs` builds on `index`, and is no classic script. The entry `node` builds on `tfjs`,
// and has only the two forms for Node. Each library that it loads on demand is in a node-*.cjs.
//
// The reader of Keras's files is loaded on demand too: wasmgrad-keras.js, or in Node node-keras.cjs.
import fs from 'node:fs';
import path from 'node:path';

import {build} from 'esbuild';

import {npmTool, root, run} from './process.mjs';

const CORE = '@tensorflow/tfjs-core';
const ENTRIES = [
  {name: 'index', script: 'tf-backend-wasmgrad.min.js', global: 'wasmgrad'},
  {name: 'compat', script: 'tf-backend-wasmgrad-compat.min.js', global: 'wasm'},
];
/** The entries that also export all of tfjs. */
const ALL_OF_TFJS = ['tfjs', 'node'];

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
  redirect(/^#platform$/, {path: path.join(root, `js/runtime/loader/${name}.ts`)});

/** @param {string} file What loads the reader of Keras's files. */
const onKeras = (file) => redirect(/^#keras$/, {path: path.join(root, file)});

/**
 * jsfive exports only its topmost classes. Its one use of pako is an inflate that has no limit, which
 * js/formats/keras never calls.
 * @type {Plugin}
 */
const insideJsfive = {
  name: 'inside jsfive',
  setup(bundler) {
    bundler.onResolve({filter: /^jsfive\/esm\//}, ({path: name}) => ({
      path: path.join(root, 'node_modules', name),
    }));
    bundler.onResolve({filter: /pako/}, () => ({path: 'pako', namespace: 'left out'}));
    bundler.onLoad({filter: /./, namespace: 'left out'}, () => ({contents: 'export let inflate;'}));
  },
};

/** @param {string} file */
const onShared = (file) =>
  redirect(/^[./]+\/api\/shared\.js$/, {path: `./${file}`, external: true});

/**
 * @param {string} name
 * @param {'js' | 'cjs'} extension
 */
const onEntry = (name, extension) =>
  redirect(new RegExp(`^\\./${name}\\.js$`), {path: `./${name}.${extension}`, external: true});

/**
 * A patch's reason is for its readers and for docs/patches.md, so a page need not load it.
 * @type {Plugin}
 */
const withoutReasons = {
  name: 'without reasons',
  setup: (bundler) =>
    bundler.onLoad({filter: /[\\/]js[\\/]patches[\\/].*\.ts$/}, ({path: file}) => ({
      // The line breaks stay, for the source map.
      contents: fs.readFileSync(file, 'utf8').replace(/\breason:(\s+)(['"`]).*\2,$/gm, '$1'),
      loader: 'ts',
    })),
};

/**
 * Leaves the modules that a file named on-demand.ts requires out of the bundle.
 * @param {Map<string, string>} sources Gains each one's source, under the name of its file in dist/.
 * @returns {Plugin}
 */
const splitAtRequire = (sources) => ({
  name: 'split at require',
  setup: (bundler) =>
    bundler.onResolve({filter: /^\./}, ({kind, path: name, resolveDir, importer}) => {
      if (kind !== 'require-call' || path.basename(importer) !== 'on-demand.ts') return undefined;
      const file = `node-${name.slice('./'.length, -'.js'.length).replaceAll('/', '-')}.cjs`;
      sources.set(file, path.join(resolveDir, name.replace(/js$/, 'ts')));
      return {path: `./${file}`, external: true};
    }),
});

/**
 * @param {string} contents A CommonJS module that stands for tfjs-core.
 * @returns {Plugin}
 */
const onGivenCore = (contents) => ({
  name: 'given core',
  setup(bundler) {
    bundler.onResolve({filter: new RegExp(`^${CORE}$`)}, () => ({path: 'tf', namespace: 'given'}));
    bundler.onLoad({filter: /./, namespace: 'given'}, () => ({contents}));
  },
});

const onGlobalTf = onGivenCore(`
  if (!globalThis.tf) throw new Error('Load TensorFlow.js before tfjs-backend-wasmgrad');
  module.exports = globalThis.tf;`);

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
    /** @type {import('esbuild').BuildOptions} */ ({
      entryPoints: [source],
      platform: 'node',
      inject: ['js/runtime/loader/node-globals.ts'],
    });

  await emit('wasmgrad-worker.cjs', forNode('js/runtime/threads/node-worker.ts'));
  await emit('wasmgrad-worker.js', {
    entryPoints: ['js/runtime/threads/browser-worker.ts'],
    minify: true,
  });
  const define = {
    WASMGRAD_BUILT: JSON.stringify(built),
    WASMGRAD_WORKER_SOURCE: JSON.stringify(
      fs.readFileSync(path.join(dist, 'wasmgrad-worker.js'), 'utf8'),
    ),
  };
  await emit('shared.cjs', {...forNode('js/api/shared.ts'), define, plugins: [onPlatform('node')]});
  await emit('shared.js', {
    entryPoints: ['js/api/shared.ts'],
    format: 'esm',
    minify: true,
    sourcemap: true,
    define,
    plugins: [onPlatform('browser'), withoutReasons],
  });

  const {version} = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8'));
  await emit('wasmgrad-keras.js', {
    entryPoints: ['js/formats/keras/index.ts'],
    globalName: 'reader',
    minify: true,
    plugins: [insideJsfive, withoutReasons, onGivenCore('module.exports = givenCore;')],
    // js/api/keras-in-browser.ts calls this function.
    banner: {js: `globalThis[Symbol.for('wasmgrad-keras ${version}')] = (givenCore) => {`},
    footer: {js: 'return reader};'},
  });

  /** @type {Map<string, string>} */
  const onDemand = new Map();
  const kerasInBrowser = onKeras('js/api/keras-in-browser.ts');
  for (const {name, script, global} of ENTRIES) {
    const source = `js/${name}.ts`;
    await emit(`${name}.cjs`, {
      ...forNode(source),
      plugins: [
        onShared('shared.cjs'),
        onKeras('js/node/keras/on-demand.ts'),
        splitAtRequire(onDemand),
      ],
    });
    const {metafile} = await emit(`${name}.js`, {
      entryPoints: [source],
      format: 'esm',
      plugins: [onShared('shared.js'), kerasInBrowser],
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
      plugins: [onPlatform('browser'), onGlobalTf, withoutReasons, kerasInBrowser],
    });
  }

  const external = [CORE, '@tensorflow/tfjs'];
  await emit('tfjs.js', {
    entryPoints: ['js/tfjs.ts'],
    format: 'esm',
    external,
    plugins: [onEntry('index', 'js'), onShared('shared.js')],
  });
  await emit('tfjs.cjs', {
    ...forNode('js/tfjs.ts'),
    external,
    plugins: [onEntry('index', 'cjs'), onShared('shared.cjs')],
  });
  await emit('node.cjs', {
    ...forNode('js/node.ts'),
    external,
    plugins: [onEntry('tfjs', 'cjs'), onShared('shared.cjs'), splitAtRequire(onDemand)],
  });
  for (const [file, source] of onDemand) {
    await emit(file, {
      ...forNode(source),
      external,
      plugins: [insideJsfive],
      loader: {'.wasm': 'base64'},
      // MozJPEG's script reads it to find its binary, which we hand over instead.
      logOverride: {'empty-import-meta': 'silent'},
    });
  }
  await emit('command.cjs', forNode('js/node/command.ts'));
  for (const name of ALL_OF_TFJS) {
    fs.writeFileSync(
      path.join(dist, `${name}.mjs`),
      `export * from './${name}.cjs';\nexport {default} from './${name}.cjs';\n`,
    );
  }
}

/**
 * The declarations are CommonJS, which both kinds of module may re-export.
 * @param {string} dist
 */
export async function emitTypes(dist) {
  const types = path.join(dist, 'types');
  await run(npmTool('tsc'), ['--project', 'tsconfig.types.json', '--outDir', types]);
  fs.writeFileSync(path.join(types, 'package.json'), '{"type": "commonjs"}\n');
  for (const name of [...ENTRIES.map((entry) => entry.name), ...ALL_OF_TFJS]) {
    for (const extension of ['d.ts', 'd.cts']) {
      fs.writeFileSync(
        path.join(dist, `${name}.${extension}`),
        `export * from './types/${name}.js';\n`,
      );
    }
  }
  for (const name of ALL_OF_TFJS) {
    const line = `export * as default from './types/${name}.js';\n`;
    fs.appendFileSync(path.join(dist, `${name}.d.ts`), line);
  }
}
