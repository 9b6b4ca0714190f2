// The patches of a layers model: how it predicts, what it is compiled to, and how it trains.
import type {Patch} from '../patch.js';
import {compilePatches} from './compile.js';
import {coreLossPatch} from './core-losses.js';
import {disposalPatch} from './disposal.js';
import {evaluatePatch} from './evaluate.js';
import {fitDatasetPatch} from './fit-dataset.js';
import {fitPatch} from './fit.js';
import {forwardPassPatches} from './forward-pass.js';
import {freezingPatches} from './freezing.js';
import {predictionPatches} from './prediction.js';

export const trainingPatches: Patch[] = [
  ...forwardPassPatches,
  ...predictionPatches,
  ...freezingPatches,
  ...compilePatches,
  evaluatePatch,
  fitPatch,
  fitDatasetPatch,
  coreLossPatch,
  disposalPatch,
];
