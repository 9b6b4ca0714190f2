// The patches of tfjs-layers.
import type {Patch} from '../patch.js';
import {activationPatches} from './activation.js';
import {cellPatches} from './cells.js';
import {convolutionPatches} from './convolution.js';
import {initializerPatches} from './initializers.js';
import {maskPatches} from './masks.js';
import {namePatches} from './names.js';
import {noisePatches} from './noise.js';
import {normalizationPatches} from './normalization.js';
import {optionPatches} from './options.js';
import {poolingPatches} from './pooling.js';
import {preprocessingPatches} from './preprocessing.js';
import {recurrentPatches} from './recurrent.js';
import {regularizerPatch} from './regularizers.js';
import {shapePatches} from './shapes.js';
import {wrapperPatches} from './wrappers.js';

export const layerPatches: Patch[] = [
  // Each file's patches are on a line of their own.
  ...optionPatches,
  ...activationPatches,
  ...convolutionPatches,
  ...initializerPatches,
  ...namePatches,
  ...noisePatches,
  ...normalizationPatches,
  ...preprocessingPatches,
  regularizerPatch,
  ...shapePatches,
  ...cellPatches,
  ...recurrentPatches,
  ...wrapperPatches,
  ...maskPatches,
  // These wrap the average over time, so they come after the patch that makes it use masks.
  ...poolingPatches,
];
