// Drives the system's browsers, on servers that last for one test.
import assert from 'node:assert/strict';
import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {after} from 'node:test';
import {setTimeout as delay} from 'node:timers/promises';

import {chromium} from 'playwright-core';
import puppeteer from 'puppeteer-core';

import {findOnPath} from '../../scripts/lib/process.mjs';
import {ISOLATION_HEADERS, serve} from '../../scripts/lib/server.mjs';
import {temporaryFolder} from './folder.mjs';
import {parseOutcome} from './outcome.mjs';

export {ISOLATION_HEADERS};
export const STRICT_CSP = {
  'Content-Security-Policy': "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'",
};

const PAGE_TIMEOUT_MS = 120_000;
const LAUNCHERS = {
  chromium: (executablePath) => chromium.launch({executablePath, args: ['--disable-gpu']}),
  // Playwright needs a Firefox of its own making.
  'firefox-esr': (executablePath) =>
    puppeteer.launch({executablePath, browser: 'firefox', timeout: PAGE_TIMEOUT_MS}),
};
export const BROWSERS = Object.keys(LAUNCHERS);

const launched = new Map();
after(() => Promise.all([...launched.values()].map(async (browser) => (await browser).close())));

export async function newPage(t, name = 'chromium', options) {
  assert.ok(findOnPath(name), `${name} is not on PATH`);
  if (!launched.has(name)) launched.set(name, LAUNCHERS[name](findOnPath(name)));
  const page = await (await launched.get(name)).newPage(options);
  page.setDefaultTimeout(PAGE_TIMEOUT_MS);
  t.after(() => page.close());
  return page;
}

/** Like `serve`, and lists the paths asked for in `requests`. */
export async function newServer(t, folders, {headers, intercept} = {}) {
  const requests = [];
  const server = await serve(folders, {
    headers,
    intercept: (pathname) => (requests.push(pathname), intercept?.(pathname)),
  });
  t.after(server.close);
  return {url: server.url, requests};
}

/** Opens the URL and waits for what it publishes. An uncaught error in the page rejects. */
export function outcomeOf(page, url) {
  const log = [];
  let timer;
  return new Promise((resolve, reject) => {
    const fail = (reason) => reject(new Error([reason, ...log].join('\n')));
    timer = setTimeout(fail, PAGE_TIMEOUT_MS, `${url} published no outcome`);
    page.on('pageerror', (error) => {
      // Firefox reports here what a CSP has blocked, also if the page has caught the error.
      if (error.message.startsWith('Content-Security-Policy:')) log.push(error.message);
      else fail(error.stack || error.message);
    });
    page.on('console', (message) => {
      const outcome = parseOutcome(message.text());
      if (outcome) resolve(outcome);
      else log.push(message.text());
    });
    page.goto(url).catch(reject);
  }).finally(() => clearTimeout(timer));
}

/**
 * The same in a Firefox that has no driver, for a page that requests /said/ and the text of each
 * message. Under a driver, about one `new Worker` in a hundred never returns inside a worker.
 */
export async function outcomeInPlainFirefox(t, {url, requests}) {
  const options = ['--headless', '--profile', temporaryFolder(), url];
  const firefox = spawn('firefox-esr', options, {stdio: 'ignore'});
  const exited = once(firefox, 'exit');
  t.after(() => (firefox.kill(), exited));
  const said = () => requests.map((name) => decodeURIComponent(name).replace('/said/', ''));
  for (const start = Date.now(); Date.now() - start < PAGE_TIMEOUT_MS; await delay(50)) {
    const outcome = parseOutcome(said().join('\n'));
    if (outcome) return outcome;
  }
  assert.fail([`${url} published no outcome`, ...said()].join('\n'));
}

/** Runs the body on an isolated page, where it should get its two threads, and on a plain one. */
export function isolatedAndNot(it, title, body) {
  it(`${title}, isolated`, (t) => body(t, {headers: ISOLATION_HEADERS, threads: 2}));
  it(`${title}, not isolated`, (t) => body(t, {headers: {}, threads: 1}));
}

export function assertOneBinaryFetched(requests, {variant}) {
  const binaries = requests.filter((pathname) => pathname.endsWith('.wasm'));
  assert.equal(binaries.length, 1, binaries.join());
  // A bundler may put a hash in place of the name.
  const named = /wasmgrad-((simd|relaxed)(-threads)?)/.exec(binaries[0])?.[1];
  if (named) assert.equal(named, variant);
}
