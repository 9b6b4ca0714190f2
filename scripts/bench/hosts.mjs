// Starts a contender in a process or a page of its own. Two backends cannot share one, because
// tfjs's gradient registry is global.
import {spawn} from 'node:child_process';
import {once} from 'node:events';
import path from 'node:path';
import {createInterface} from 'node:readline';

import {ensureDebianPrograms} from '../lib/packages.mjs';
import {findOnPath, root, SetupError} from '../lib/process.mjs';
import {ISOLATION_HEADERS, serve} from '../lib/server.mjs';
import {ensureEnvironment, ensureNodes, ensureToolchain} from '../lib/toolchain.mjs';
import {ensurePython, installPeer} from './peers/install.mjs';

/** @typedef {import('./measure.mjs').Contender} Contender */

/**
 * @typedef {object} Runner
 * @property {(request: import('./measure.mjs').Request) => Promise<import('./measure.mjs').Reply>} measure
 * @property {() => Promise<unknown>} close
 */

/**
 * A program that answers each line of JSON with another, and ends when its input does.
 * @param {string[]} command
 * @returns {Promise<Runner>}
 */
async function startProgram([program, ...args]) {
  const child = spawn(program, args, {cwd: root, stdio: ['pipe', 'pipe', 'inherit']});
  await once(child, 'spawn').catch((/** @type {Error} */ error) => {
    throw new SetupError(`Could not run ${program}: ${error.message}`);
  });
  const closed = once(child, 'close');
  const lines = createInterface({input: child.stdout})[Symbol.asyncIterator]();
  return {
    async measure(request) {
      child.stdin.write(`${JSON.stringify(request)}\n`);
      const {value, done} = await lines.next();
      if (done) throw new SetupError(`${program} ended while it ran ${request.row}`);
      return JSON.parse(value);
    },
    close() {
      child.stdin.end();
      return closed;
    },
  };
}

/**
 * @param {Contender} contender
 * @param {string} [models]
 * @returns {Promise<Runner>}
 */
async function startPage(contender, models) {
  await ensureDebianPrograms(['chromium']);
  const playwright = await import('playwright-core');
  const browser = await playwright.chromium.launch({executablePath: findOnPath('chromium')});
  const blank = {status: 200, type: 'text/html', body: '<!doctype html>'};
  const server = await serve(
    {...(models && {'/models/': models}), '/': root},
    {headers: ISOLATION_HEADERS, intercept: (pathname) => (pathname === '/' ? blank : undefined)},
  );
  const page = await browser.newPage();
  await page.goto(server.url);
  const url = '/scripts/bench/in-page.mjs';
  return {
    measure: (request) =>
      page.evaluate(
        async ({url, contender, request}) => (await import(url)).measureInPage(contender, request),
        {url, contender, request},
      ),
    close: () => browser.close().finally(server.close),
  };
}

/** @param {Contender['host']} host */
async function ensureNode(host) {
  if (host === 'node26') return (await ensureToolchain()).node;
  if (host === 'node20') return (await ensureNodes()).oldest;
  return path.join(await ensureEnvironment('node', ['nodejs=22']), 'bin/node');
}

/**
 * @param {Contender} contender
 * @param {string} [models]
 */
async function commandOf(contender, models) {
  const {host, library, threads = 1, wide} = contender;
  if (host === 'python') {
    const script = `scripts/bench/peers/${library}_jobs.py`;
    return [await ensurePython(library), '-B', script, String(threads)];
  }
  return [
    await ensureNode(host),
    ...(wide ? ['--experimental-wasm-revectorize'] : []),
    'scripts/bench/in-node.mjs',
    JSON.stringify({contender, models, peer: await installPeer(library)}),
  ];
}

/**
 * @param {Contender} contender
 * @param {string} [models] The folder of the models that its rows load.
 */
export async function start(contender, models) {
  if (contender.host === 'chromium') return startPage(contender, models);
  const command = await commandOf(contender, models);
  return startProgram(contender.oneCore ? ['taskset', '-c', '0', ...command] : command);
}
