// The fused ops of today's networks. They work on every backend, and to any order of derivative.
import {attention} from './attention.js';
import {crossEntropy} from './cross-entropy.js';
import {dynamicSlice, dynamicUpdate} from './dynamic.js';
import {gelu} from './gelu.js';
import {groupNorm, layerNorm, rmsNorm} from './norms.js';

export const nn = {
  attention,
  crossEntropy,
  dynamicSlice,
  dynamicUpdate,
  gelu,
  groupNorm,
  layerNorm,
  rmsNorm,
};
