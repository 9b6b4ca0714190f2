// Pages and Web Workers.
//
// Vite and webpack find the package's files by the exact forms `new URL('./file', import.meta.url)`
// and `new Worker(new URL(...))`, so those are spelled out.
import type {Report} from '../threads/serve.js';
import {compileUrl} from './compile.js';
import {WORKER_FILE} from './files.js';
import type {LocatedFile} from './files.js';
import type {Platform, Spawn} from './platform.js';

/** The worker's script, from scripts/lib/bundle.mjs. As a string it survives any minifier. */
declare const WASMGRAD_WORKER_SOURCE: string;

const MODULE_URLS: Record<LocatedFile, () => URL> = {
  'wasmgrad-simd.wasm': () => new URL('./wasmgrad-simd.wasm', import.meta.url),
  'wasmgrad-relaxed.wasm': () => new URL('./wasmgrad-relaxed.wasm', import.meta.url),
  'wasmgrad-simd-threads.wasm': () => new URL('./wasmgrad-simd-threads.wasm', import.meta.url),
  'wasmgrad-relaxed-threads.wasm': () =>
    new URL('./wasmgrad-relaxed-threads.wasm', import.meta.url),
  'wasmgrad-keras.js': () => new URL('./wasmgrad-keras.js', import.meta.url),
};

/** The URL of a classic script, which has no import.meta. After importScripts, only a stack has it. */
const scriptUrl =
  (globalThis.document?.currentScript as HTMLScriptElement | null | undefined)?.src ||
  /([a-z][a-z-]*:\/\/\S+?):\d+:\d+/.exec(new Error().stack ?? '')?.[1];

const absolute = (place: string): URL =>
  new URL(place, globalThis.document?.baseURI ?? globalThis.location?.href);

const besideScript = (file: string): URL => (scriptUrl ? new URL(file, scriptUrl) : absolute(file));

function moduleUrl(file: LocatedFile): URL | undefined {
  try {
    return MODULE_URLS[file]();
  } catch {
    return undefined;
  }
}

function spawner(create: () => Worker): Spawn {
  return (onReport) => {
    const worker = create();
    worker.onmessage = ({data}: MessageEvent<Report>) => onReport(data);
    worker.onerror = (event) => {
      event.preventDefault();
      onReport({error: event.message || `${WORKER_FILE} did not load`});
    };
    return worker;
  };
}

let blobUrl: string | undefined;

function workerFromBlob(): Worker {
  blobUrl ??= URL.createObjectURL(new Blob([WASMGRAD_WORKER_SOURCE], {type: 'text/javascript'}));
  return new Worker(blobUrl);
}

function spawners(given: string | undefined): Spawn[] {
  const at = (url: URL) => ({url, create: () => new Worker(url)});
  // A bundler hides the worker's URL, but serves it from the same origin as the binaries.
  const binary = moduleUrl('wasmgrad-simd.wasm');
  const own = binary && {
    url: binary,
    create: () => new Worker(new URL('./wasmgrad-worker.js', import.meta.url), {type: 'module'}),
  };
  const places = [
    ...(given === undefined ? [] : [at(absolute(given))]),
    own ?? at(besideScript(WORKER_FILE)),
  ];
  // Browsers refuse a worker from another origin, and a strict CSP refuses one from a blob.
  const creators = places.filter(({url}) => url.origin === self.origin).map(({create}) => create);
  if (creators.length < places.length) creators.push(workerFromBlob);
  return creators.map(spawner);
}

export const platform: Platform = {
  availableCores: () => globalThis.navigator?.hardwareConcurrency || 1,

  whyNoThreads() {
    if (!globalThis.crossOriginIsolated) {
      return 'the page is not cross-origin isolated: it lacks the COOP and COEP headers';
    }
    return typeof Worker === 'undefined' ? 'this context cannot start a Worker' : undefined;
  },

  locate: (file, given) =>
    (given === undefined ? (moduleUrl(file) ?? besideScript(file)) : absolute(given)).href,

  compile: compileUrl,

  compileSync() {
    throw new Error('only Node can read a binary synchronously');
  },

  spawners,
};
