// The tiny models that scripts/pretrained/tiny_models.py makes, a mock of the hub that serves them,
// and the commands of the examples that load them.
import assert from 'node:assert/strict';
import {execFile} from 'node:child_process';
import {once} from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';

import {root} from '../../scripts/lib/process.mjs';
import {temporaryFolder} from './folder.mjs';

export function tinyModel(kind) {
  const folder = path.join(root, 'tests/stored/pretrained', kind);
  const read = (name) => fs.readFileSync(path.join(folder, name));
  return {folder, read, expected: JSON.parse(read('expected.json'))};
}

/** The files of a tiny model, with some replaced, or with fields of its config. */
export const changedFiles =
  ({read}, {config, ...others}) =>
  async (name) =>
    new Blob([
      name === 'config.json' && config
        ? JSON.stringify({...JSON.parse(read(name)), ...config})
        : (others[name] ?? read(name)),
    ]);

export function temporaryFile(name, content) {
  const file = path.join(temporaryFolder(), name);
  fs.writeFileSync(file, content);
  return file;
}

/**
 * Serves tiny/gpt2 and tiny/bert. While `hub.sendWeights(response, bytes)` is set, it answers the
 * request for the whole of model.safetensors.
 */
export async function mockHub(t, {etags = true} = {}) {
  const hub = {requests: []};
  const server = http.createServer(({url, headers, method}, response) => {
    for (const kind of ['Allow-Origin', 'Allow-Headers', 'Expose-Headers']) {
      response.setHeader(`Access-Control-${kind}`, '*');
    }
    if (method === 'OPTIONS') return response.end();
    const [, kind, name] = /^\/tiny\/(gpt2|bert)\/resolve\/main\/([\w.]+)$/.exec(url) ?? [];
    hub.requests.push(name);
    if (!kind) return response.writeHead(401).end('Repository not found');
    if (name === hub.missing)
      return response.writeHead(404, {'X-Error-Code': 'EntryNotFound'}).end();

    const bytes = tinyModel(kind).read(name);
    response.setHeader('Cache-Control', 'no-store');
    if (etags) response.setHeader('ETag', `"${bytes.length}"`);
    if (headers.range) {
      response.writeHead(206, {'Content-Range': `bytes 0-0/${bytes.length}`});
      return response.end(bytes.subarray(0, 1));
    }
    if (name === 'model.safetensors' && hub.sendWeights) return hub.sendWeights(response, bytes);
    response.end(bytes);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  hub.url = `http://127.0.0.1:${server.address().port}`;
  return hub;
}

/** Resolves to the exit code and the output, and has the process as `child`. */
export function runCommand(example, args, {hub, cache = temporaryFolder()} = {}) {
  const script = path.join(root, 'examples', example, 'main.mjs');
  // With no mock, the hub's URL is not one, so no test can reach the real hub.
  const env = {...process.env, WASMGRAD_CACHE: cache, HF_ENDPOINT: hub?.url ?? 'no hub'};
  let child;
  const outcome = new Promise((resolve) => {
    child = execFile(
      process.execPath,
      [script, ...args],
      {env, timeout: 300_000},
      (_, stdout, stderr) => resolve({code: child.exitCode, stdout, stderr}),
    );
  });
  return Object.assign(outcome, {child});
}

export async function outputOf(...command) {
  const {code, stdout, stderr} = await runCommand(...command);
  assert.equal(code, 0, stderr);
  return stdout;
}

/** The command must fail with one line of error, before it has printed any result. */
export async function assertRefused(message, ...command) {
  const {code, stdout, stderr} = await runCommand(...command);
  assert.deepEqual([code, stdout], [1, ''], stderr);
  assert.match(stderr, /^error: .*\n$/m);
  assert.doesNotMatch(stderr, /^ +at /m);
  assert.match(stderr, message);
}
