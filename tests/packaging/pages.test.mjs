// The installed package in pages and workers that use no bundler.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {
  assertOneBinaryFetched,
  BROWSERS,
  isolatedAndNot,
  ISOLATION_HEADERS,
  newPage,
  newServer,
  outcomeInPlainFirefox,
  outcomeOf,
  STRICT_CSP,
} from '../support/browsers.mjs';
import {assertWorks} from '../support/outcome.mjs';
import {app} from './app.mjs';

const TFJS = '/node_modules/@tensorflow/tfjs/dist/tf.es2017.min.js';
const DIST = '/node_modules/tfjs-backend-wasmgrad/dist';
const SCRIPT = `${DIST}/tf-backend-wasmgrad.min.js`;
const CDN_HEADERS = {
  'Access-Control-Allow-Origin': '*',
  'Cross-Origin-Resource-Policy': 'cross-origin',
};

const html = (body) => ({status: 200, type: 'text/html', body: `<!doctype html>${body}`});
const withTags = (script) => ({
  '/': html(
    [TFJS, script, '/web/global.js'].map((src) => `<script src="${src}"></script>`).join(''),
  ),
});
const withImportScripts = (script) => ({
  '/': html(`<script>new Worker('/w.js').onmessage = ({data}) => {
    console.log(data);
    fetch('/said/' + encodeURIComponent(data));
  }</script>`),
  '/w.js': {
    status: 200,
    type: 'text/javascript',
    body: `console.log = (text) => postMessage(text);
      importScripts('${TFJS}', '${script}', '/web/global.js');`,
  },
});

/** `files` are served on top of the app's folder. */
async function visit(t, {browser, headers, files = {}, path = '/'}) {
  const server = await newServer(t, {'/': app}, {headers, intercept: (name) => files[name]});
  const outcome =
    browser === 'firefox-esr' && '/w.js' in files
      ? await outcomeInPlainFirefox(t, server)
      : await outcomeOf(await newPage(t, browser), server.url + path);
  return {...server, outcome};
}

for (const browser of BROWSERS) {
  describe(browser, () => {
    for (const [title, options] of [
      ['plain ES modules', {path: '/web/modules.html'}],
      ['a script tag', {files: withTags(SCRIPT)}],
      ['importScripts in a Web Worker', {files: withImportScripts(SCRIPT)}],
    ]) {
      isolatedAndNot(it, title, async (t, {headers, threads}) => {
        const {outcome, requests} = await visit(t, {browser, headers, ...options});
        assertWorks(outcome, {threads});
        assertOneBinaryFetched(requests, outcome.info);
        assert.equal(requests.includes(`${DIST}/wasmgrad-worker.js`), threads > 1);
      });
    }

    for (const [title, filesFor] of [
      ['a script tag', withTags],
      ['importScripts', withImportScripts],
    ]) {
      isolatedAndNot(it, `${title} from another origin`, async (t, {headers, threads}) => {
        const cdn = await newServer(t, {'/': app}, {headers: CDN_HEADERS});
        const {outcome} = await visit(t, {browser, headers, files: filesFor(cdn.url + SCRIPT)});
        assertWorks(outcome, {threads});
        assertOneBinaryFetched(cdn.requests, outcome.info);
      });
    }

    it('a script tag under a strict CSP, with threads', async (t) => {
      const headers = {...ISOLATION_HEADERS, ...STRICT_CSP};
      assertWorks((await visit(t, {browser, headers, files: withTags(SCRIPT)})).outcome, {
        threads: 2,
      });
    });
  });
}

it("the compat entry's script tag sets tf.wasm", async (t) => {
  const files = withTags(`${DIST}/tf-backend-wasmgrad-compat.min.js`);
  const {outcome} = await visit(t, {headers: ISOLATION_HEADERS, files});
  assertWorks(outcome, {threads: 2, backend: 'wasm'});
});
