// Node, on its main thread or in a worker. The bundle is CommonJS, and lies beside the binaries.
import {readFile} from 'node:fs/promises';
import {availableParallelism} from 'node:os';
import {join, resolve} from 'node:path';
import {Worker} from 'node:worker_threads';

import {compileBytes, compileUrl} from './compile.js';
import {messageOf} from './failure.js';
import type {Platform, Spawn} from './platform.js';

const isUrl = (place: string): boolean => /^(https?|file|data):/.test(place);

const spawn: Spawn = (onReport) => {
  // The worker inherits none of the app's preloads and loaders, and does not hook into its streams.
  const worker = new Worker(join(__dirname, 'wasmgrad-worker.cjs'), {
    execArgv: [],
    env: {},
    stdout: true,
    stderr: true,
  });
  worker.on('error', (error) => onReport({error: messageOf(error)}));
  worker.on('message', onReport);
  worker.unref();
  return worker;
};

export const platform: Platform = {
  cores: () => availableParallelism(),

  threadObstacle: () =>
    typeof SharedArrayBuffer === 'undefined' ? 'SharedArrayBuffer is turned off' : undefined,

  locate(file, given) {
    if (given === undefined) return join(__dirname, file);
    return isUrl(given) ? given : resolve(given);
  },

  async compile(location) {
    if (!isUrl(location)) return compileBytes(await readFile(location));
    if (location.startsWith('file:')) return compileBytes(await readFile(new URL(location)));
    return compileUrl(location);
  },

  spawners: () => [spawn],
};
