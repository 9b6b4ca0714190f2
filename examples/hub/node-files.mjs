// A model's files in Node: from a local folder, or from the hub by way of a cache on the disk.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

import {SingleBar} from 'cli-progress';

import {download, isModelName} from './download.mjs';

const {HF_ENDPOINT, WASMGRAD_CACHE, XDG_CACHE_HOME} = process.env;
const CACHE =
  WASMGRAD_CACHE ?? path.join(XDG_CACHE_HOME ?? path.join(os.homedir(), '.cache'), 'wasmgrad');

/**
 * The file gets its own name only when it is whole.
 * @param {string} repo
 * @param {string} file Its place in the cache.
 */
async function fetchInto(repo, file) {
  const {dir, base} = path.parse(file);
  const part = `${file}.${crypto.randomUUID()}.part`;
  const bar = new SingleBar({
    format: `{bar} {percentage}% of {size} kB: ${base}`,
    noTTYOutput: true,
    notTTYSchedule: 10_000,
  });
  /** @type {import('./download.mjs').OnProgress} */
  const draw = (bytes, total) =>
    bar.isActive
      ? bar.update(bytes)
      : bar.start(total, bytes, {size: Math.ceil(total / 1000).toLocaleString('en')});
  /** @param {ReadableStream<Uint8Array>} stream */
  const store = async (stream) => {
    fs.mkdirSync(dir, {recursive: true});
    const chunks = /** @type {import('node:stream/web').ReadableStream} */ (stream);
    await fs.promises.writeFile(part, chunks, {flush: true});
    // Another run may have finished first.
    if (!fs.existsSync(file)) fs.renameSync(part, file);
  };
  try {
    await download({repo, path: base, hubUrl: HF_ENDPOINT}, store, draw);
  } finally {
    bar.stop();
    fs.rmSync(part, {force: true});
  }
  // A run that was killed has left its part behind.
  for (const name of fs.readdirSync(dir)) {
    if (name.startsWith(`${base}.`)) fs.rmSync(path.join(dir, name), {force: true});
  }
}

/**
 * The path of one of a model's files, which is downloaded if need be.
 * @param {string} model A folder, or a name on the hub.
 * @param {string} name
 */
export async function pathOf(model, name) {
  if (fs.existsSync(model)) {
    if (fs.existsSync(path.join(model, name))) return path.join(model, name);
    throw new Error(`${model} is not a model's folder: it has no ${name}`);
  }
  if (!isModelName(model)) {
    throw new Error(`${model} is neither a folder nor a model's name, which is OWNER/NAME`);
  }
  const file = path.join(CACHE, 'models', model, name);
  if (!fs.existsSync(file)) await fetchInto(model, file);
  return file;
}

/** @type {(model: string) => import('./load.mjs').ModelFiles} */
export const filesOf = (model) => async (name) => fs.openAsBlob(await pathOf(model, name));
