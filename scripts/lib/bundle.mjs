// Bundles the glue into dist/.
import {root} from './process.mjs';

export async function bundleGlue() {
  const {build} = await import('esbuild');
  await build({
    absWorkingDir: root,
    entryPoints: ['js/index.ts'],
    outfile: 'dist/index.cjs',
    bundle: true,
    format: 'cjs',
    platform: 'node',
    target: 'es2022',
    external: ['@tensorflow/tfjs-core'],
  });
}
