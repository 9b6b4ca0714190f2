// Node, on its main thread or in a worker. The bundle is CommonJS, and lies beside the binaries.
import {existsSync, readFileSync} from 'node:fs';
import {readFile} from 'node:fs/promises';
import {availableParallelism} from 'node:os';
import {dirname, join, resolve} from 'node:path';
import {Worker} from 'node:worker_threads';

import {checkedWasm, compileUrl} from './compile.js';
import {messageOf} from './failure.js';
import type {Platform, Spawn} from './platform.js';

const isRemote = (place: string): boolean => /^(https?|data):/.test(place);
const isFileUrl = (place: string): boolean => place.startsWith('file:');
const toFile = (location: string): string | URL =>
  isFileUrl(location) ? new URL(location) : location;

const inNextServer = Boolean(process.env.NEXT_RUNTIME);

/** Next.js bundles this code for its server, and leaves the package's other files behind. */
function packageFile(name: string): string {
  const beside = join(__dirname, name);
  if (!inNextServer) return beside;
  for (let folder = process.cwd(); !existsSync(beside); folder = dirname(folder)) {
    const installed = join(folder, 'node_modules/tfjs-backend-wasmgrad/dist', name);
    if (existsSync(installed)) return installed;
    if (folder === dirname(folder)) break;
  }
  return beside;
}

/** The CPU quota of a Linux container, in cores. Node 20's availableParallelism ignores it. */
function cpuQuota(): number {
  const file = '/sys/fs/cgroup/cpu.max';
  if (!existsSync(file)) return Infinity;
  const [quota, period] = readFileSync(file, 'utf8').split(' ').map(Number);
  return Math.ceil(quota / period) || Infinity;
}

const spawn: Spawn = (onReport) => {
  // The worker inherits none of the app's preloads and loaders, and does not hook into its streams.
  const options = {execArgv: [], env: {}, stdout: true, stderr: true};
  // Turbopack would rewrite `new Worker` to load a copy of the script, which it then cannot find.
  const worker = Reflect.construct(Worker, [packageFile('wasmgrad-worker.cjs'), options]);
  worker.on('error', (error) => onReport({error: messageOf(error)}));
  worker.on('message', onReport);
  worker.unref();
  return worker;
};

export const platform: Platform = {
  // Jest runs a process per core, and drops each test file's modules without ending their workers.
  availableCores: () =>
    process.env.JEST_WORKER_ID ? 1 : Math.min(availableParallelism(), cpuQuota()),

  whyNoThreads: () =>
    typeof SharedArrayBuffer === 'undefined' ? 'SharedArrayBuffer is turned off' : undefined,

  locate(file, given) {
    if (given === undefined) return packageFile(file);
    return isRemote(given) || isFileUrl(given) ? given : resolve(given);
  },

  adviceForMissingFile: inNextServer
    ? "Add serverExternalPackages: ['tfjs-backend-wasmgrad'] to next.config.js."
    : undefined,

  async compile(location) {
    if (isRemote(location)) return compileUrl(location);
    return WebAssembly.compile(checkedWasm(await readFile(toFile(location))));
  },

  compileSync(location) {
    if (isRemote(location)) throw new Error('a synchronous start needs a file, not a URL');
    return new WebAssembly.Module(checkedWasm(readFileSync(toFile(location))));
  },

  spawners: () => [spawn],
};
