// A static file server on the loopback interface, for the demo and the browser tests.
import {once} from 'node:events';
import fs from 'node:fs/promises';
import http from 'node:http';
import path from 'node:path';

/** With these a page is cross-origin isolated, and can share memory with its workers. */
export const ISOLATION_HEADERS = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

/** @type {Record<string, string>} */
const TYPES = {
  '.css': 'text/css',
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript',
  '.json': 'application/json',
  '.mjs': 'text/javascript',
  '.wasm': 'application/wasm',
};

/** @typedef {{status?: number, type?: string, body?: string | Uint8Array}} Answer */

/**
 * @param {Record<string, string>} folders
 * @param {string} pathname Normalised, so it cannot lead out of a folder.
 * @returns {Promise<Answer>}
 */
async function readFrom(folders, pathname) {
  const name = pathname.replace(/\/$/, '/index.html');
  for (const [prefix, folder] of Object.entries(folders)) {
    if (!name.startsWith(prefix)) continue;
    const body = await fs.readFile(path.join(folder, name.slice(prefix.length))).catch(() => null);
    if (body) return {body, type: TYPES[path.extname(name)]};
  }
  return {status: 404, type: 'text/plain', body: 'Not found'};
}

/**
 * @param {Record<string, string>} folders By the start of their URLs, such as '/dist/'.
 * @param {object} [options]
 * @param {Record<string, string>} [options.headers] For every answer.
 * @param {(pathname: string) => Answer | undefined} [options.intercept] Overrides parts of one.
 * @param {number} [options.port] By default a free one.
 */
export async function serve(folders, {headers, intercept, port = 0} = {}) {
  const server = http.createServer(async (request, response) => {
    const pathname = path.posix.join('/', (request.url ?? '').split('?')[0]);
    const {status, type, body} = {...(await readFrom(folders, pathname)), ...intercept?.(pathname)};
    const contentType = type ?? 'application/octet-stream';
    response.writeHead(status ?? 200, {...headers, 'Content-Type': contentType}).end(body);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const address = /** @type {import('node:net').AddressInfo} */ (server.address());
  return {
    url: `http://127.0.0.1:${address.port}`,
    close: () => server.close().closeAllConnections(),
  };
}
