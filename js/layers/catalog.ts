// All the layers of this folder.
import * as augmentation from './augmentation.js';
import {conv1dTranspose, depthwiseConv1d, separableConv1d} from './convolution.js';
import type {Definition} from './definition.js';
import {einsumDense} from './einsum-dense.js';
import * as elementwise from './elementwise.js';
import {maskedConcatenate, maskedMerge, withMask, withMaskOf} from './keras-masks.js';
import {groupQueryAttention, multiHeadAttention} from './multi-head-attention.js';
import * as normalization from './normalization.js';
import {kerasOp} from './ops/layer.js';
import {adaptivePooling, globalPooling3d} from './pooling.js';
import {cropping, upSampling, zeroPadding} from './reshaping.js';
import {reversibleEmbedding} from './reversible-embedding.js';
import {additiveAttention, attention} from './single-head-attention.js';

/** Those that have a factory in `tf.layers`, by its name. */
export const FACTORIES = {
  activityRegularization: elementwise.activityRegularization,
  adaptiveAveragePooling1d: adaptivePooling('Average', 1),
  adaptiveAveragePooling2d: adaptivePooling('Average', 2),
  adaptiveAveragePooling3d: adaptivePooling('Average', 3),
  adaptiveMaxPooling1d: adaptivePooling('Max', 1),
  adaptiveMaxPooling2d: adaptivePooling('Max', 2),
  adaptiveMaxPooling3d: adaptivePooling('Max', 3),
  additiveAttention,
  attention,
  autoContrast: augmentation.autoContrast,
  conv1dTranspose,
  cropping1D: cropping(1),
  cropping3D: cropping(3),
  depthwiseConv1d,
  discretization: elementwise.discretization,
  einsumDense,
  globalAveragePooling3d: globalPooling3d('Average'),
  globalMaxPooling3d: globalPooling3d('Max'),
  groupNormalization: normalization.groupNormalization,
  groupQueryAttention,
  identity: elementwise.identity,
  layerScale: elementwise.layerScale,
  multiHeadAttention,
  normalization: normalization.normalization,
  randomBrightness: augmentation.randomBrightness,
  randomContrast: augmentation.randomContrast,
  randomCrop: augmentation.randomCrop,
  randomFlip: augmentation.randomFlip,
  randomRotation: augmentation.randomRotation,
  randomTranslation: augmentation.randomTranslation,
  randomZoom: augmentation.randomZoom,
  reversibleEmbedding,
  rmsNormalization: normalization.rmsNormalization,
  separableConv1d,
  spatialDropout2d: elementwise.spatialDropout(2),
  spatialDropout3d: elementwise.spatialDropout(3),
  stochasticDepth: elementwise.stochasticDepth,
  subtract: elementwise.subtract,
  unitNormalization: normalization.unitNormalization,
  upSampling1d: upSampling(1),
  upSampling3d: upSampling(3),
  zeroPadding1d: zeroPadding(1),
  zeroPadding3d: zeroPadding(3),
};

export const DEFINITIONS = [
  ...Object.values(FACTORIES),
  // These come only from files.
  ...augmentation.predictionOnly,
  elementwise.customScaleLayer,
  kerasOp,
  maskedConcatenate,
  maskedMerge,
  withMask,
  withMaskOf,
] as Definition[];
