// The installed package in other engines and frameworks, with the set-up of docs/deployment.md.
import assert from 'node:assert/strict';
import {spawn} from 'node:child_process';
import {on} from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import {it} from 'node:test';

import {build} from 'esbuild';

import {installConsumer} from '../../scripts/lib/consumer.mjs';
import {ISOLATION_HEADERS, newPage, newServer, outcomeOf} from '../support/browsers.mjs';
import {outcomeOfNode, runNode} from '../support/child.mjs';
import {temporaryFolder} from '../support/folder.mjs';
import {bytesOf} from '../support/keras-files.mjs';
import {assertWorks, DEFAULT_THREADS} from '../support/outcome.mjs';

const cwd = temporaryFolder();
await installConsumer(cwd, 'hosts');

const env = {DO_NOT_TRACK: '1', NEXT_TELEMETRY_DISABLED: '1'};
const bin = (name) => `node_modules/.bin/${name}`;

// Its JavaScriptCore is about that of Safari 26.2, where a worker does not see the heap grow.
it('Bun 1.3.1 trains on threads', async () => {
  const [node] = fs.globSync(path.join(cwd, 'node_modules/@oven/*/bin/bun'));
  const outcome = await outcomeOfNode(['--no-install', 'bun/train.mjs'], {node, cwd, env});
  assertWorks(outcome, {threads: 3});
  outcome.sums.forEach((sum, i) => assert.equal(sum, i * 2 ** 22));
});

it('Cloudflare Workers train on an imported module, and name that step without one', async () => {
  // These are wrangler's options.
  await build({
    absWorkingDir: cwd,
    entryPoints: ['workerd/worker.js'],
    outfile: 'workerd/bundle.js',
    bundle: true,
    format: 'esm',
    conditions: ['workerd', 'worker', 'browser'],
    external: ['*.wasm'],
  });
  const outcome = await outcomeOfNode([bin('workerd'), 'test', 'workerd/config.capnp'], {cwd, env});
  assertWorks(outcome, {threads: 1});
  assert.equal(outcome.startedAtImport, true);
  assert.match(outcome.errorWithoutModule, /Cloudflare Workers, import .* to setWasmPaths/);
});

it('Parcel bundles the compat entry', async (t) => {
  const options = ['--no-autoinstall', '--no-optimize', '--no-source-maps', '--dist-dir', 'out'];
  await runNode([bin('parcel'), 'build', 'parcel/index.html', ...options], {cwd, env});
  const {url} = await newServer(t, {'/': path.join(cwd, 'out')}, {headers: ISOLATION_HEADERS});
  assertWorks(await outcomeOf(await newPage(t), url), {threads: 2, backend: 'wasm'});
});

it('a Next.js server route trains on threads, with no set-up', async (t) => {
  await runNode([bin('next'), 'build', 'next'], {cwd, env});
  const args = [bin('next'), 'start', 'next', '--hostname', '127.0.0.1', '--port', '0'];
  const server = spawn(process.execPath, args, {cwd, env: {...process.env, ...env}});
  t.after(() => server.kill());
  let url;
  for await (const [text] of on(server.stdout, 'data', {close: ['close']})) {
    url = /http:\/\/127\.0\.0\.1:\d+/.exec(text)?.[0];
    if (url) break;
  }
  assertWorks(await (await fetch(`${url}/train`)).json(), {threads: DEFAULT_THREADS});
});

it('Jest keeps neither the workers nor the heap of a finished test file', async () => {
  const [files, heapBytes] = [6, 2 ** 27];
  for (let i = 0; i < files; i++) {
    fs.copyFileSync(path.join(cwd, 'jest/sum.cjs'), path.join(cwd, `jest/${i}.test.js`));
  }
  const options = ['--rootDir=jest', '--runInBand', '--no-watchman', '--no-cache'];
  const output = await runNode(['--expose-gc', bin('jest'), ...options], {cwd, env});
  const reports = output.trim().split('\n').map(JSON.parse);
  assert.deepEqual(
    reports.map(({workers}) => workers),
    Array(files).fill(0),
  );
  const growth = reports.at(-1).resident - reports[0].resident;
  assert.ok(growth < 2 * heapBytes, `the process grew by ${growth} bytes`);
});

it("the entry /node works in Jest's jsdom", async () => {
  fs.writeFileSync(path.join(cwd, 'jsdom/model.keras'), bytesOf('example.keras'));
  const options = ['--rootDir=jsdom', '--env=jsdom', '--runInBand', '--no-watchman', '--no-cache'];
  const {numPassedTests} = JSON.parse(
    await runNode([bin('jest'), ...options, '--json'], {cwd, env}),
  );
  assert.equal(numPassedTests, 6);
});
