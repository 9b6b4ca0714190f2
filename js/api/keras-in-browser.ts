// Loads the reader of Keras's files in a page or a worker.
//
// The reader is a file beside the binaries, and no module of the app. So no bundler puts it into a
// page's script, and a script tag can use it too. It leaves a function, which takes tfjs-core.
import * as core from '@tensorflow/tfjs-core';

import type {Reader} from '../formats/keras/host.js';
import type {Launcher} from '../runtime/launcher.js';
import {placeOfReader, VERSION} from '../api/shared.js';

let reader: Reader | undefined;

export async function loadReader(launcher: Launcher): Promise<Reader> {
  if (reader) return reader;
  const url = placeOfReader(launcher);
  const advice = `Cannot load ${url} of version ${VERSION}. Serve it there, or call setWasmPaths`;
  await import(/* webpackIgnore: true */ /* @vite-ignore */ url).catch((cause: unknown) => {
    throw new Error(advice, {cause});
  });
  const start: unknown = Reflect.get(globalThis, Symbol.for(`wasmgrad-keras ${VERSION}`));
  if (!start) throw new Error(advice);
  return (reader ??= (start as (core: object) => Reader)(core));
}
