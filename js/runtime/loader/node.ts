// Node, on its main thread or in a worker. The bundle lies beside the binaries.
import {existsSync, readFileSync} from 'node:fs';
import {readFile} from 'node:fs/promises';
import {availableParallelism} from 'node:os';
import {dirname, join, resolve} from 'node:path';
import {fileURLToPath} from 'node:url';
import {Worker} from 'node:worker_threads';

import {checkedWasm, compileUrl} from './compile.js';
import {messageOf} from '../errors.js';
import type {Platform, Spawn} from './platform.js';

const isRemote = (place: string): boolean => /^(https?|data):/.test(place);
const isFileUrl = (place: string): boolean => place.startsWith('file:');
const toFile = (location: string): string | URL =>
  isFileUrl(location) ? new URL(location) : location;

// Deno would ask the user for permission to read a variable.
const mayReadEnvironment = !process.versions.deno;
const inNextServer = mayReadEnvironment && Boolean(process.env.NEXT_RUNTIME);
const inJest = mayReadEnvironment && Boolean(process.env.JEST_WORKER_ID);

/** An app's bundle may be an ES module, which has no __dirname. A stack trace names its file too. */
function ownFolder(): string {
  if (typeof __dirname === 'string') return __dirname;
  // eslint-disable-next-line @typescript-eslint/unbound-method
  const {prepareStackTrace, stackTraceLimit} = Error;
  try {
    Error.stackTraceLimit = 1;
    Error.prepareStackTrace = (_, [site]) => site.getFileName();
    return dirname(fileURLToPath(new Error().stack!));
  } finally {
    Object.assign(Error, {prepareStackTrace, stackTraceLimit});
  }
}

/** Next.js bundles this code for its server, and leaves the package's other files behind. */
function packageFile(name: string): string {
  const beside = join(ownFolder(), name);
  if (!inNextServer) return beside;
  for (let folder = process.cwd(); !existsSync(beside); folder = dirname(folder)) {
    const installed = join(folder, 'node_modules/tfjs-backend-wasmgrad/dist', name);
    if (existsSync(installed)) return installed;
    if (folder === dirname(folder)) break;
  }
  return beside;
}

/** The CPU quota of a Linux container, in cores. Later Nodes include it in availableParallelism. */
function cpuQuota(): number {
  if (parseInt(process.versions.node) > 20) return Infinity;
  try {
    const [quota, period] = readFileSync('/sys/fs/cgroup/cpu.max', 'utf8').split(' ').map(Number);
    return Math.ceil(quota / period) || Infinity;
  } catch {
    return Infinity;
  }
}

const spawn: Spawn = (onReport) => {
  // The worker inherits none of the app's preloads and loaders, and does not hook into its streams.
  const options = {execArgv: [], env: {}, stdout: true, stderr: true};
  // Turbopack would rewrite `new Worker` to load a copy of the script, which it then cannot find.
  const worker = Reflect.construct(Worker, [packageFile('wasmgrad-worker.cjs'), options]) as Worker;
  worker.on('error', (error) => onReport({error: messageOf(error)}));
  worker.on('message', onReport);
  worker.unref();
  return worker;
};

export const platform: Platform = {
  // Jest runs a process per core, and drops each test file's modules without ending their workers.
  availableCores: () => (inJest ? 1 : Math.min(availableParallelism(), cpuQuota())),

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
