// Writes our format, and reads it beside those of tfjs and Keras.
import {registry} from '../layers/options.js';
import type {Configurable, Registered} from '../layers/options.js';
import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import {ownAllParts} from '../training/disposal.js';
import {isModel, layersIn} from '../training/types.js';
import type {Layer, Model} from '../training/types.js';
import {entriesIn, FORMAT_VERSION} from './config.js';
import type {Entry, ModelConfig} from './config.js';
import {orderCalls} from './graph.js';
import {isMisreadByTfjs, looksLikeKeras, migrate} from './migration.js';
import {protect, restore} from './verbatim.js';
import {namesOfWeights, nameWeights, violatesConstraint} from './weights.js';
import {wiringDiffers} from './wiring.js';

interface Saved extends Model {
  getConfig(): ModelConfig;
  updatedConfig(): {config: ModelConfig};
}

/** The class of an extra first layer. tfjs refuses the file with "Unknown layer", and this name. */
const GUARD = 'Needs tfjs-backend-wasmgrad';

function load(config: ModelConfig, build: () => Model): Model {
  const version = config.wasmgradFormat;
  if (version !== undefined && version !== FORMAT_VERSION) {
    throw new Error(
      `The model has version ${version} of tfjs-backend-wasmgrad's format. Upgrade the package to load it`,
    );
  }
  // Old releases of tfjs and Keras saved a Sequential as a bare list.
  const layers = Array.isArray(config) ? (config as Entry[]) : config.layers;
  // A subclass may have a config of its own.
  if (!Array.isArray(layers)) return build();
  let isFromTfjs = false;
  if (version === undefined) {
    isFromTfjs = !(config.isFromKeras ?? looksLikeKeras(layers));
    migrate(layers, !isFromTfjs);
  } else {
    config.layers = layers.filter(({className}) => className !== GUARD).map(restore);
  }
  orderCalls(config);
  const model = build();
  nameWeights(model, config.weightNames);
  // Each of its layers has its own flag in the file.
  if (config.trainable === false) model.trainable_ = false;
  if (config.runsAsTfjs || (isFromTfjs && wiringDiffers(model))) {
    // A new model may take over an input, and nothing else of this one.
    for (const layer of layersIn(model)) layer.runsAsTfjs = !('sparse' in layer);
  }
  return model;
}

export const formatPatches: Patch[] = [
  patch<Saved>({
    name: 'saved-config',
    reason:
      'A frozen model is saved as trainable, and the calls of a shared layer may change places when it is loaded. This also adds the mark of our format.',
    target: ['Model', 'Sequential'],
    probe: has('getConfig'),
    replace: (stock) => ({
      getConfig() {
        const config = {...stock.getConfig.call(this), wasmgradFormat: FORMAT_VERSION};
        if (!this.trainable) config.trainable = false;
        if (this.layers.some((layer) => layer.runsAsTfjs)) config.runsAsTfjs = true;
        orderCalls(config);
        return config;
      },
    }),
  }),

  patch<Saved>({
    name: 'saved-file',
    reason:
      "The strings and keys of a layer's config change their case. This also makes tfjs alone refuse a file from which it would predict something else.",
    target: 'Model',
    probe: has('updatedConfig'),
    replace: (stock) => ({
      updatedConfig() {
        const saved = stock.updatedConfig.call(this);
        const {layers} = saved.config;
        // A subclass may have a config of its own, which our loader leaves alone.
        if (!saved.config.wasmgradFormat) return saved;
        saved.config.weightNames = namesOfWeights(this);
        const written = (saved.config.layers = layers.map(protect));
        if (
          written.some(({verbatim}) => verbatim) ||
          entriesIn(layers).some(isMisreadByTfjs) ||
          wiringDiffers(this) ||
          this.weights.some(violatesConstraint)
        ) {
          written.unshift({className: GUARD, config: {}});
        }
        return saved;
      },
    }),
  }),

  patch<Layer & Configurable & {axis: number}>({
    name: 'saved-axis',
    reason:
      'tfjs takes every negative axis of Concatenate for the last, so a positive one is saved.',
    target: 'Concatenate',
    probe: has('getConfig'),
    replace: (stock) => ({
      getConfig() {
        const config = stock.getConfig.call(this);
        const [rank, ...others] = new Set(
          this.inboundNodes.map((node) => node.inputTensors[0].rank),
        );
        if (this.axis < -1 && rank && others.length === 0) config.axis = rank + this.axis;
        return config;
      },
    }),
  }),

  patch<Registered>({
    name: 'loaded-model',
    reason:
      "A frozen model loads unfrozen, Keras 3's `batch_shape` is refused, and a damaged graph hangs the loader. This also makes a file predict as it did where it was saved.",
    target: () =>
      new Set(Object.values(registry()).filter((each) => isModel(each[0].prototype as object))),
    probe: has('1'),
    replace: ({1: fromConfig}) => ({
      1(type, config, ...rest) {
        const build = () => fromConfig(type, config, ...rest) as never;
        try {
          const model = load(config as ModelConfig, build);
          ownAllParts(model);
          return model as never;
        } catch (cause) {
          if (!(cause instanceof TypeError || cause instanceof SyntaxError)) throw cause;
          throw new Error(`The model's config may be damaged: ${cause.message}`, {cause});
        }
      },
    }),
  }),
];
