// The IOHandler for a model in files: model.json, and the weight files that it names.
import path from 'node:path';

import type {io} from '@tensorflow/tfjs-core';

import {isFileUrl, pathOf} from './file-url.js';
import {loadModel} from './models/load.js';
import {saveModel} from './models/save.js';

/** Saves a model to a folder. Loads one from its JSON file, or from the folder of a model.json. */
export function fileSystem(place: string): Required<io.IOHandler> {
  if (typeof place !== 'string') {
    throw new Error(
      'io.fileSystem takes one path. Convert a .pb model with tensorflowjs_converter',
    );
  }
  const absolute = path.resolve(place);
  return {load: () => loadModel(absolute), save: (artifacts) => saveModel(absolute, artifacts)};
}

/** tfjs asks every router about a URL, and expects null from those that do not serve it. */
export function fileRouter(url: string | string[]): io.IOHandler {
  return isFileUrl(url) ? fileSystem(pathOf(url)) : (null as unknown as io.IOHandler);
}
