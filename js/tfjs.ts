// All of tfjs and of our main entry, for browsers and Node. It also mends what only an export can
// reach, so its exports take the place of some of tfjs's.
import * as tf from '@tensorflow/tfjs';

import {ownFactories, withAllOptions} from './api/factories.js';
import type {LayerFactories, OwnFactories} from './api/factories.js';
import {loaderWith} from './api/loading.js';
import {randomOpsOn} from './api/random-ops.js';
import {shared} from './api/shared.js';
import {argsort, kerasFile, linalg as ownLinalg, sort, version as ownVersion} from './index.js';
import {registerLayers} from './layers/index.js';
import {registerAdamW} from './optimizers/adamw.js';
import {addGraphModelPatches} from './patches/graph-model/index.js';
import {EarlyStopping} from './patches/training/early-stopping.js';

export * from '@tensorflow/tfjs';
export * from './index.js';

export const loadLayersModel = loaderWith(kerasFile);

/** As in tfjs, a version per package. The main entry's `version` is only the last of them. */
export const version = {...tf.version, 'tfjs-backend-wasmgrad': ownVersion};

export const initializers = withAllOptions(tf.initializers, shared.construct);
export const layers = {
  ...withAllOptions(tf.layers, shared.construct),
  ...ownFactories,
} as LayerFactories & OwnFactories;
// eslint-disable-next-line @typescript-eslint/no-namespace -- Programs write `tf.layers.Layer` as a type.
export declare namespace layers {
  type Layer = tf.layers.Layer;
  type RNN = tf.layers.RNN;
  type RNNCell = tf.layers.RNNCell;
}

export const linalg = {
  ...tf.linalg,
  ...ownLinalg,
  argsort,
  sort,
  // A patch replaces it, and may be taken back at any time.
  get qr() {
    return tf.linalg.qr;
  },
};

export {EarlyStopping};
export const callbacks = {
  earlyStopping: (args?: tf.EarlyStoppingCallbackArgs) => new EarlyStopping(args),
};

for (const [name, metric] of Object.entries(tf.metrics)) shared.knownFunctions.set(metric, name);

registerLayers(shared);
registerAdamW(shared.forOptional);
addGraphModelPatches(shared);
export const {multinomial, randomNormal, randomUniform} = randomOpsOn(shared.features.random);

shared.compileGraphModels(tf.GraphModel.prototype);
