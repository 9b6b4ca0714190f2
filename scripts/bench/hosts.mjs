// The places where a job can run, each time in a fresh process or page.
import fs from 'node:fs';
import path from 'node:path';

import {ensureDebianPrograms} from '../lib/packages.mjs';
import {announce, cacheFolder, ensureFolder, findOnPath, root, run} from '../lib/process.mjs';
import {ISOLATION_HEADERS, serve} from '../lib/server.mjs';
import {ensureNodes} from '../lib/toolchain.mjs';

/** @typedef {import('./measure.mjs').Job} Job */
/** @typedef {{models: string, peers: string}} Folders */

/**
 * @typedef {object} Runner
 * @property {(job: Job) => Promise<import('./measure.mjs').Measurement>} measure
 * @property {() => Promise<unknown>} [close]
 */

const ONNX_RUNTIME = 'onnxruntime-web@1.31.1';

/** ONNX Runtime is too large to be a development dependency. */
export function installPeers() {
  const folder = path.join(cacheFolder, ONNX_RUNTIME);
  return ensureFolder(folder, async () => {
    announce(`Fetching ${ONNX_RUNTIME}`);
    fs.mkdirSync(folder);
    const install = ['install', '--prefix', folder, '--ignore-scripts'];
    await run('npm', [...install, ONNX_RUNTIME, 'onnx-proto@8.0.1'], {cwd: folder, quiet: true});
    const {build} = await import('esbuild');
    await build({
      absWorkingDir: folder,
      entryPoints: ['onnx-proto'],
      outfile: 'onnx-proto.js',
      bundle: true,
      globalName: 'onnxProto',
      logLevel: 'error',
    });
  });
}

/** @type {(age: 'oldest' | 'newest') => (folders: Folders) => Promise<Runner>} */
const node = (age) => async (folders) => {
  const program = (await ensureNodes())[age];
  return {
    async measure(job) {
      const args = ['scripts/bench/in-node.mjs', JSON.stringify({job, folders})];
      return JSON.parse((await run(program, args, {quiet: true})).split('\n').at(-1) ?? '');
    },
  };
};

/** @type {(folders: Folders) => Promise<Runner>} */
async function chromium({models, peers}) {
  await ensureDebianPrograms(['chromium']);
  const playwright = await import('playwright-core');
  const browser = await playwright.chromium.launch({executablePath: findOnPath('chromium')});
  const blank = {status: 200, type: 'text/html', body: '<!doctype html>'};
  const server = await serve(
    {'/models/': models, '/peers/': peers, '/': root},
    {headers: ISOLATION_HEADERS, intercept: (pathname) => (pathname === '/' ? blank : undefined)},
  );
  return {
    async measure(job) {
      const page = await browser.newPage();
      try {
        await page.goto(server.url);
        return await page.evaluate(async ({url, job}) => (await import(url)).measureInPage(job), {
          url: '/scripts/bench/in-page.mjs',
          job,
        });
      } finally {
        await page.close();
      }
    },
    close: () => browser.close().finally(server.close),
  };
}

/** @type {Record<string, (folders: Folders) => Promise<Runner>>} */
export const HOSTS = {node26: node('newest'), node20: node('oldest'), chromium};
