// A stand-in for @tensorflow/tfjs-node: all of tfjs and of our main entry, with files and images.
// Its backend starts synchronously, at the first op.
import * as tf from '@tensorflow/tfjs';

import {version as ownVersion} from './index.js';
import {fileRouter, fileSystem} from './node/file-system.js';
import {decodeImage, decodeJpeg, decodePng, encodeJpeg, encodePng} from './node/image.js';
import {ProgressLogger} from './node/progress.js';
import {mainLauncher} from './shared.js';

export * from '@tensorflow/tfjs';
export * from './index.js';

const BACKEND = 'wasmgrad';
/** That of tfjs-node's backend, which is above all others. */
const PRIORITY = 3;

/** As in tfjs, a version per package. The main entry's `version` is only the last of them. */
export const version = {...tf.version, 'tfjs-backend-wasmgrad': ownVersion};

export const io: typeof tf.io & {
  fileSystem: typeof fileSystem;
  nodeHTTPRequest: typeof tf.io.http;
} = {...tf.io, fileSystem, nodeHTTPRequest: tf.io.http};

/** As in tfjs, and the name of tfjs-node's backend selects ours. */
export function setBackend(name: string): Promise<boolean> {
  return tf.setBackend(name === 'tensorflow' ? BACKEND : name);
}

const lacking =
  (name: string, remedy: string): ((...args: unknown[]) => never) =>
  () => {
    throw new Error(`tfjs-backend-wasmgrad/node has no ${name}. ${remedy}`);
  };
const otherFormat = (format: string) =>
  lacking(`${format} decoder`, 'Convert the file to PNG or JPEG');
const savedModel = lacking(
  'SavedModel support',
  'Convert the model with tensorflowjs_converter, and use tf.loadGraphModel',
);
const tensorBoard = lacking('TensorBoard support', 'Log from an onEpochEnd callback');

export const node = {
  decodeImage,
  decodeJpeg,
  decodePng,
  encodeJpeg,
  encodePng,
  decodeBmp: otherFormat('BMP'),
  decodeGif: otherFormat('GIF'),
  loadSavedModel: savedModel,
  getMetaGraphsFromSavedModel: savedModel,
  getNumOfSavedModels: savedModel,
  summaryFileWriter: tensorBoard,
  tensorBoard,
};

// A second copy of this entry, or tfjs-node itself, may have come first. tfjs refuses a URL that
// two routers serve.
if (tf.io.getLoadHandlers('file://').length === 0) {
  tf.io.registerLoadRouter(fileRouter);
  tf.io.registerSaveRouter(fileRouter);
  tf.registerCallbackConstructor(1, ProgressLogger);
}

mainLauncher().startsSynchronously = true;
const engine = tf.engine();
engine.registryFactory[BACKEND].priority = PRIORITY;
// If no backend is in use, only name ours. tfjs starts it when it is needed, so setThreadsCount
// still works after the import.
if (tf.getBackend()) void tf.setBackend(BACKEND);
else engine.backendName = BACKEND;
