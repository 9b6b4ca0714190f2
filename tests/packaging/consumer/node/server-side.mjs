// Imports the module named by the argument, and lists whatever that started or fetched.
import fs from 'node:fs';
import workerThreads from 'node:worker_threads';

import * as tf from '@tensorflow/tfjs';

import {publish} from '../exercise.mjs';

const calls = [];
function watch(owner, name, matters = () => true) {
  const note = (forward) => (target, first, second) => {
    if (matters(forward === Reflect.apply ? second : first)) calls.push(name);
    return forward(target, first, second);
  };
  owner[name] = new Proxy(owner[name], {
    apply: note(Reflect.apply),
    construct: note(Reflect.construct),
  });
}
watch(globalThis, 'fetch');
watch(workerThreads, 'Worker');
watch(fs.promises, 'readFile', ([file]) => String(file).endsWith('.wasm'));
watch(WebAssembly, 'Memory');

const {backendInfo} = await import(process.argv[2]);
await new Promise((resolve) => setTimeout(resolve, 100));
const {patches, ...info} = backendInfo();
const registered = tf.findBackendFactory('wasmgrad') !== null && patches.length > 0;
publish({calls, registered, info});
