// Starts a contender in a process or a page of its own. Two backends cannot share one, because
// tfjs's gradient registry is global.
import {spawn} from 'node:child_process';
import {once} from 'node:events';
import path from 'node:path';
import {createInterface} from 'node:readline';

import {installModels} from '../lib/graph-models.mjs';
import {ensureDebianPrograms} from '../lib/packages.mjs';
import {findOnPath, root, SetupError} from '../lib/process.mjs';
import {ISOLATION_HEADERS, serve} from '../lib/server.mjs';
import {ensureNodes} from '../lib/toolchain.mjs';
import {ensurePython, installPeer} from './peers.mjs';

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
 * @param {{models: string, peer?: string}} folders
 * @returns {Promise<Runner>}
 */
async function startPage(contender, {models, peer}) {
  await ensureDebianPrograms(['chromium']);
  const playwright = await import('playwright-core');
  const browser = await playwright.chromium.launch({executablePath: findOnPath('chromium')});
  const blank = {status: 200, type: 'text/html', body: '<!doctype html>'};
  const server = await serve(
    {'/models/': models, ...(peer && {'/peer/': peer}), '/': root},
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

/** @param {Contender} contender */
export async function start(contender) {
  const {host, library, threads = 1, oneCore} = contender;
  if (host === 'python') {
    const script = path.join(root, 'scripts/bench/cases/jobs.py');
    return startProgram([await ensurePython(), script, String(threads)]);
  }
  const folders = {models: await installModels(), peer: await installPeer(library)};
  if (host === 'chromium') return startPage(contender, folders);
  const node = (await ensureNodes())[host === 'node20' ? 'oldest' : 'newest'];
  const command = [node, 'scripts/bench/in-node.mjs', JSON.stringify({contender, folders})];
  return startProgram(oneCore ? ['taskset', '-c', '0', ...command] : command);
}
