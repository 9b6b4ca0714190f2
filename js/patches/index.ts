// Every patch that the main entry installs, in order. patch.ts describes their form.
import {enginePatches} from './engine/index.js';
import {mainGraphModelPatches} from './graph-model/main-patches.js';
import {layerPatches} from './layers/index.js';
import {optimizerPatches} from './optimizers/index.js';
import type {Patch} from './patch.js';
import {savingPatches} from './saving/index.js';
import {layersModelPatches} from './replay/layers-model.js';
import {penaltiesPatch} from './replay/stock-parts.js';
import {trainingPatches} from './training/index.js';

export const PATCHES: readonly Patch[] = [
  ...enginePatches,
  ...optimizerPatches,
  ...layerPatches,
  ...trainingPatches,
  ...savingPatches,
  ...mainGraphModelPatches,
  ...layersModelPatches,
  penaltiesPatch,
];
