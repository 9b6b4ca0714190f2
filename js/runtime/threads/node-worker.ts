// dist/wasmgrad-worker.cjs.
import {parentPort} from 'node:worker_threads';

import {serve} from './serve.js';
import type {Assignment} from './serve.js';

parentPort?.once('message', (assignment: Assignment) => {
  serve(assignment, (report) => parentPort?.postMessage(report));
});
parentPort?.postMessage({});
