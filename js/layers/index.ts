// The layers and activations of Keras that tfjs lacks. docs/layers.md is their manual.
import {activationClass} from '../patches/layers/layer.js';
import {registry} from '../patches/layers/options.js';
import type {Registered} from '../patches/layers/options.js';
import type {Patch} from '../patches/patch.js';
import {entriesIn} from '../patches/saving/config.js';
import {ACTIVATIONS} from './activations.js';
import {DEFINITIONS} from './catalog.js';
import {untruncatedNormalPatch} from './initializers.js';
import {classOfConfig, layerClassOf} from './layer-class.js';
import type {LayerClass} from './layer-class.js';
import {OPS} from './ops/table.js';
import type {Shared} from './shared.js';

/** The class names of the ops of `keras.ops` that a KerasOp layer runs. */
export const KERAS_OPS: readonly string[] = Object.keys(OPS);

/**
 * The name under which one of these classes is saved. No class of a user has it, and a program
 * without these layers stops with "Unknown layer" and this text, which says what to import.
 */
export const savedNameOf = (className: string): string =>
  `${className} from tfjs-backend-wasmgrad/tfjs`;

const baseLayer = () => Object.getPrototypeOf(registry().InputLayer[0]) as LayerClass;

/**
 * The registered name of the class for a layer of a Keras file. That is Keras's own name, except
 * where something other than a layer has it, as the initializer Identity does.
 */
export function registeredNameOf(className: string): string {
  const isLayer = registry()[className]?.[0].prototype instanceof baseLayer();
  return isLayer || !(savedNameOf(className) in registry()) ? className : savedNameOf(className);
}

const savedNamesPatch: Patch<{getConfig(): object}> = {
  name: 'saved-class-names',
  reason:
    "A layer of ours is saved under Keras's name, and loads as any class of the user's that has this name.",
  target: ['Model', 'Sequential'],
  probe: (target) => 'getConfig' in target,
  replace: (stock) => ({
    getConfig() {
      const config = stock.getConfig.call(this);
      for (const entry of entriesIn(config)) {
        const name = savedNameOf(entry.className);
        const type = classOfConfig.get(entry.config);
        if (type && type === registry()[name]?.[0]) entry.className = name;
      }
      return config;
    },
  }),
};

/** It needs tfjs-layers to be loaded. A second call does nothing. */
export function registerLayers(shared: Shared): void {
  const known = registry();
  if (!known.InputLayer) throw new Error('Import tfjs-layers before the layers of Keras');
  const {ownPrototypes, resolve} = shared.forLayers;
  if (ownPrototypes.size > 0) return;

  for (const definition of DEFINITIONS) {
    const type = layerClassOf(definition, baseLayer(), shared) as Registered[0];
    const entry = (): Registered =>
      [type, (_, config) => new type(definition.loaded?.(config) ?? config)] as const;
    ownPrototypes.add(type.prototype as object);
    known[savedNameOf(definition.className)] = entry();
    // A class that the program has registered keeps its name, and one that it registers takes it.
    known[definition.className] ??= entry();
  }
  for (const [name, formula] of Object.entries(ACTIVATIONS)) {
    const type = activationClass(known.linear[0], name, formula);
    ownPrototypes.add(type.prototype as object);
    known[name] ??= [type, () => new type({})] as const;
  }
  // This also applies the other patches to the new classes, once for all of them.
  shared.addPatches([savedNamesPatch, untruncatedNormalPatch(resolve)] as unknown as Patch[]);
}
