// tfjs-core ships its specs as ES modules that Node cannot load, so they are bundled with it.
import {createRequire} from 'node:module';
import path from 'node:path';

import {build} from 'esbuild';

const require = createRequire(import.meta.url);

const ENTRY = `
  export * as tf from './index';
  export {setTestEnvs} from './jasmine_util';
  import './register_all_gradients';
  import './public/chained_ops/register_all_chained_ops';
  export function declareSpecs() { require('./tests'); }`;

// The specs' helpers want a private file of an older jasmine, and a fetch that Node now has.
const REPLACEMENTS = {
  'jasmine-core/lib/jasmine-core/jasmine.js': 'exports.core = () => ({});',
  'node-fetch': 'module.exports = (...args) => globalThis.fetch(...args);',
};

const replaceModules = {
  name: 'replace',
  setup(plugin) {
    plugin.onResolve({filter: /^(jasmine-core|node-fetch)/}, ({path: name}) =>
      name in REPLACEMENTS ? {path: name, namespace: 'replaced'} : undefined,
    );
    plugin.onLoad({filter: /./, namespace: 'replaced'}, ({path: name}) => ({
      contents: REPLACEMENTS[name],
    }));
  },
};

export async function bundleSpecs(outfile) {
  await build({
    stdin: {contents: ENTRY, resolveDir: path.dirname(require.resolve('@tensorflow/tfjs-core'))},
    outfile,
    bundle: true,
    platform: 'node',
    conditions: [],
    keepNames: true,
    ignoreAnnotations: true, // tfjs-core declares that its spec files have no side effects.
    logLevel: 'error',
    plugins: [replaceModules],
  });
}
