// The built package in real browsers: that it trains, and how it starts when something is amiss.
import assert from 'node:assert/strict';
import {once} from 'node:events';
import path from 'node:path';
import {describe, it} from 'node:test';

import {root} from '../../scripts/lib/process.mjs';
import {
  assertOneBinaryFetched,
  BROWSERS,
  isolatedAndNot,
  ISOLATION_HEADERS,
  newPage,
  newServer,
  outcomeOf,
  STRICT_CSP,
} from '../support/browsers.mjs';
import {assertWorks} from '../support/outcome.mjs';

const DIST = path.join(root, 'dist');
const FOLDERS = {
  '/dist/': DIST,
  '/moved/': DIST,
  '/tfjs/': path.join(root, 'node_modules/@tensorflow/tfjs-core/dist'),
  '/support/': path.join(root, 'tests/support'),
  '/': path.join(root, 'tests/browser/pages'),
};

async function visit(t, {browser, query = '', headers = ISOLATION_HEADERS, intercept} = {}) {
  const server = await newServer(t, FOLDERS, {headers, intercept});
  const page = await newPage(t, browser);
  const outcome = await outcomeOf(page, `${server.url}/?${query}`);
  return {...server, page, outcome, info: outcome.info};
}

const answering = (pattern, answer) => (pathname) => (pattern.test(pathname) ? answer : undefined);

for (const browser of BROWSERS) {
  describe(browser, () => {
    isolatedAndNot(it, 'takes gradients and trains', async (t, {headers, threads}) => {
      const {outcome, info, requests} = await visit(t, {browser, headers});
      assertWorks(outcome, {threads});
      assert.equal(info.variant.endsWith('-threads'), threads > 1);
      assertOneBinaryFetched(requests, info);
      if (threads === 1) assert.match(info.fallbacks.threads, /not cross-origin isolated/);
    });

    it('has threads under a strict CSP, on the binary without relaxed SIMD', async (t) => {
      const headers = {...ISOLATION_HEADERS, ...STRICT_CSP};
      const {outcome, info} = await visit(t, {browser, headers, query: 'relaxed=false'});
      assertWorks(outcome, {threads: 2});
      assert.equal(info.variant, 'simd-threads');
    });

    it('names the remedy if a CSP forbids WebAssembly', async (t) => {
      const headers = {'Content-Security-Policy': "script-src 'self'"};
      const {info} = await visit(t, {browser, headers});
      assert.match(info.error, /add 'wasm-unsafe-eval' to script-src/);
    });

    it("goes on with one thread if the worker's script is missing", async (t) => {
      const intercept = answering(/worker\.js$/, {status: 404, body: ''});
      const {outcome, info, requests} = await visit(t, {browser, intercept});
      assertWorks(outcome, {threads: 1});
      assert.match(info.fallbacks.threads, /workers did not start: wasmgrad-worker\.js did not/);
      assertOneBinaryFetched(requests, info);
    });
  });
}

describe('threads in Chromium', () => {
  it('are on by default, up to 4, with relaxed SIMD', async (t) => {
    const {outcome, info} = await visit(t, {query: 'threads=0'});
    assertWorks(outcome, {threads: Math.min(outcome.cores, 4)});
    assert.match(info.variant, /^relaxed/);
    assert.deepEqual(info.fallbacks, {});
  });

  it('do not change a bit of the result', async (t) => {
    const [one, three] = [
      await visit(t, {query: 'threads=1'}),
      await visit(t, {query: 'threads=3'}),
    ];
    assertWorks(three.outcome, {threads: 3});
    assert.deepEqual(three.outcome.losses, one.outcome.losses);
  });

  it('start from their own URL, and end with removeBackend', async (t) => {
    const {page, url} = await visit(t, {query: 'threads=3'});
    const workers = page.workers();
    const script = `${url}/dist/wasmgrad-worker.js`;
    assert.deepEqual(
      workers.map((worker) => worker.url()),
      [script, script],
    );
    const closed = workers.map((worker) =>
      once(worker, 'close', {signal: AbortSignal.timeout(60_000)}),
    );
    await page.evaluate(() => globalThis.tf.removeBackend('wasmgrad'));
    await Promise.all(closed);
  });

  it('fall back to one if a CSP forbids workers', async (t) => {
    const headers = {...ISOLATION_HEADERS, 'Content-Security-Policy': "worker-src 'none'"};
    const {outcome, info} = await visit(t, {headers});
    assertWorks(outcome, {threads: 1});
    assert.match(info.fallbacks.threads, /workers did not start/);
  });

  it('fall back to one if the workers never answer', async (t) => {
    const {outcome, info} = await visit(t, {intercept: answering(/worker\.js$/, {body: ';'})});
    assertWorks(outcome, {threads: 1});
    assert.match(info.fallbacks.threads, /no answer in 5 s/);
  });
});

describe('loading the binary in Chromium', () => {
  it('follows setWasmPaths, for the worker too', async (t) => {
    const {outcome, requests} = await visit(t, {query: 'paths=moved'});
    assertWorks(outcome, {threads: 2});
    assert.deepEqual(requests.filter((pathname) => pathname.includes('/wasmgrad-')).sort(), [
      '/moved/wasmgrad-relaxed-threads.wasm',
      '/moved/wasmgrad-worker.js',
    ]);
  });

  it("uses the package's own worker if only the binaries have moved", async (t) => {
    const intercept = answering(/^\/moved\/.*\.js$/, {status: 404, body: ''});
    assertWorks((await visit(t, {query: 'paths=/moved/', intercept})).outcome, {threads: 2});
  });

  it('puts up with a wrong MIME type', async (t) => {
    const intercept = answering(/\.wasm$/, {type: 'text/plain'});
    assertWorks((await visit(t, {intercept})).outcome, {threads: 2});
  });

  const emptyModule = new Uint8Array([0, 0x61, 0x73, 0x6d, 1, 0, 0, 0]);
  for (const [title, answer, problem] of [
    ['a missing binary', {status: 404, body: ''}, /answered 404/],
    ['an HTML page', {type: 'text/html', body: '<!doctype html>'}, /not WebAssembly.*doctype/],
    ['a foreign binary', {body: emptyModule}, /another version/],
  ]) {
    it(`names the URL and setWasmPaths for ${title}`, async (t) => {
      const {info, url} = await visit(t, {intercept: answering(/\.wasm$/, answer)});
      assert.match(info.error, problem);
      assert.match(info.error, /setWasmPaths/);
      assert.ok(info.error.includes(`${url}/dist/wasmgrad-relaxed-threads.wasm`), info.error);
    });
  }
});
