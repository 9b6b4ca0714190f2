// dist/wasmgrad-worker.js. Once bundled it imports nothing, so it runs as a module or a classic script.
import {serve} from './serve.js';
import type {Assignment} from './serve.js';

self.onmessage = ({data}: MessageEvent<Assignment>) =>
  serve(data, (report) => self.postMessage(report));
self.onmessageerror = () => self.postMessage({error: 'the worker could not receive the memory'});
self.postMessage({});
