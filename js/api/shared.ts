// All that the entries use. It is bundled once, so an app that imports several has one copy.
import {serialization} from '@tensorflow/tfjs-core';

import {platform} from '#platform';

import {checkpoint} from '../autodiff/checkpoint.js';
import {jacobian, jvp, stopGradient} from '../autodiff/transforms.js';
import {dropoutMask, streamOf, uniform} from '../ops/draw.js';
import {nn} from '../ops/nn/index.js';
import {random} from '../ops/random.js';
import {mender, mendGraphModel} from '../patches/graph-model/model.js';
import {trainable} from '../patches/graph-model/trainable.js';
import {PATCHES} from '../patches/index.js';
import {addPatches, patches, reinstallPatches} from '../patches/install.js';
import {construct, resolve} from '../patches/layers/options.js';
import {stockStateOf, updateMethods} from '../patches/optimizers/index.js';
import {RULES} from '../patches/optimizers/rules.js';
import {prototypeOf} from '../patches/patch.js';
import {compileGraphModels} from '../patches/replay/graph-model.js';
import {ownPrototypes} from '../patches/replay/stock-parts.js';
import {lastingName} from '../patches/saving/weights.js';
import {ForwardPass} from '../patches/training/forward-pass.js';
import {knownFunctions} from '../patches/training/known-functions.js';
import {keyFor, LOSSES} from '../patches/training/losses.js';
import {meanOf, METRICS} from '../patches/training/metrics.js';
import {stockRun} from '../patches/training/stock-executor.js';
import {followWinogradFlag, WasmgradBackend} from '../runtime/backend.js';
import {registerFlags} from '../runtime/flags.js';
import {FINGERPRINT} from '../runtime/generated/manifest.js';
import {Launcher} from '../runtime/launcher.js';
import {READER_FILE} from '../runtime/loader/files.js';
import {infoOf} from './info.js';
import {jit} from './jit.js';

export {VERSION} from '../runtime/generated/manifest.js';
export {checkedThreadCount} from '../runtime/launcher.js';
export {hasSimd} from '../runtime/loader/features.js';
export {isPackageFile, placesOf} from '../runtime/loader/files.js';
export {whyNoThreads} from '../runtime/loader/plan.js';

function setUp() {
  registerFlags({WASMGRAD_SKIP_PATCHES: reinstallPatches, WASMGRAD_WINOGRAD: followWinogradFlag});
  addPatches(PATCHES);
  return {
    addPatches,
    construct,
    /** The functions that every entry exports, beside those that configure the backend. */
    features: {checkpoint, jacobian, jit, jvp, nn, random, stopGradient, trainable},
    forLayers: {dropoutMask, ownPrototypes, resolve, stockRun, streamOf, uniform},
    forOptional: {lastingName, random, RULES, stockStateOf, updateMethods},
    graphModels: {mender, mend: mendGraphModel},
    compileGraphModels,
    infoOf,
    knownFunctions,
    Launcher,
    patches,
    prototypeOf,
    /** The reader of Keras's files adds its losses and metrics with these. */
    training: {ForwardPass, keyFor, LOSSES, meanOf, METRICS},
    WasmgradBackend,
  };
}

const KEY = Symbol.for(`tfjs-backend-wasmgrad ${FINGERPRINT}`);
const home = serialization.SerializationMap as {[KEY]?: ReturnType<typeof setUp>};

/**
 * All that has state. If this build is evaluated again, as in a hot reload, it takes the first
 * one's, so tfjs is patched once.
 */
export const shared = (home[KEY] ??= setUp());

/** The launcher of the backend `wasmgrad`, whose priority is above cpu's and below WebGL's. */
export function mainLauncher(): Launcher {
  return shared.Launcher.register('wasmgrad', 1.5);
}

export const placeOfReader = (launcher: Launcher): string =>
  platform.locate(READER_FILE, launcher.settings.places[READER_FILE]);
