// The patches of saving and loading a layers model. docs/saved-models.md describes the format.
import type {Patch} from '../patch.js';
import {formatPatches} from './format.js';
import {weightPatches} from './weights.js';

export const savingPatches: Patch[] = [...formatPatches, ...weightPatches];
