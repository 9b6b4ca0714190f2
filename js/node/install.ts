// What importing /node does to tfjs: all that importing tfjs-node does, with our backend.
import * as tf from '@tensorflow/tfjs';

import {mainLauncher, shared, VERSION} from '../api/shared.js';
import {ALIAS, aliasFactory, BACKEND, nodePatches} from '../patches/engine/node.js';
import {fileRouter} from './file-system.js';
import {ProgressLogger} from './progress.js';

/** That of tfjs-node's backend, which is above all others. */
const PRIORITY = 3;

/** Libraries such as @vladmandic/human recognise tfjs-node's backend by these members of its addon. */
const binding = {TF_Version: `tfjs-backend-wasmgrad ${VERSION}`, isUsingGpuDevice: () => false};

function preferOurBackend(): void {
  const launcher = mainLauncher();
  launcher.startsSynchronously = true;
  shared.addPatches(nodePatches(() => launcher.error));
  Object.assign(shared.WasmgradBackend.prototype, {binding});

  const engine = tf.engine();
  engine.registryFactory[BACKEND].priority = PRIORITY;
  engine.registryFactory[ALIAS] ??= {factory: aliasFactory, priority: -Infinity};
  // If no backend is in use, only name ours. tfjs starts it when it is needed, so setThreadsCount
  // still works after the import.
  if (tf.getBackend()) void tf.setBackend(BACKEND);
  else engine.backendName = BACKEND;
}

export function install(): void {
  // A second copy of this entry, or tfjs-node itself, may have come first. tfjs refuses a URL that
  // two routers serve.
  if (tf.io.getLoadHandlers('file://').length === 0) {
    tf.io.registerLoadRouter(fileRouter);
    tf.io.registerSaveRouter(fileRouter);
    tf.registerCallbackConstructor(1, ProgressLogger);
  }
  preferOurBackend();
}
