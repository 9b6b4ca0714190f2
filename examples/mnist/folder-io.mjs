// Saves and loads a model under Node, where `file://` paths would need tfjs-node.
import fs from 'node:fs/promises';
import path from 'node:path';

import * as tf from '@tensorflow/tfjs';

/**
 * Keeps a model as model.json and weights.bin, which a browser can load too.
 * @param {string} folder
 * @returns {tf.io.IOHandler}
 */
export function folderIO(folder) {
  const file = (/** @type {string} */ name) => path.join(folder, name);
  return {
    async save(artifacts) {
      const {weightData, weightSpecs, ...description} = artifacts;
      const weightsManifest = [{paths: ['weights.bin'], weights: weightSpecs}];
      const weights = tf.io.CompositeArrayBuffer.join(weightData);
      await fs.mkdir(folder, {recursive: true});
      await fs.writeFile(file('weights.bin'), new Uint8Array(weights));
      await fs.writeFile(file('model.json'), JSON.stringify({...description, weightsManifest}));
      return {modelArtifactsInfo: tf.io.getModelArtifactsInfoForJSON(artifacts)};
    },

    async load() {
      const json = JSON.parse(await fs.readFile(file('model.json'), 'utf8'));
      return tf.io.getModelArtifactsForJSON(json, async ([{paths, weights}]) => [
        weights,
        new Uint8Array(await fs.readFile(file(paths[0]))).buffer,
      ]);
    },
  };
}
