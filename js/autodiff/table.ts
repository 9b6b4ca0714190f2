// The gradient table: one rule per kernel.
import {attentionRules} from './composites/attention.js';
import {crossEntropyRules} from './composites/cross-entropy.js';
import {geluRules} from './composites/gelu.js';
import {normRules} from './composites/norms.js';
import type {Rules} from './rule.js';
import {binaryRules} from './rules/binary.js';
import {complexRules} from './rules/complex.js';
import {convolutionRules} from './rules/convolution.js';
import {decompositionRules} from './rules/decomposition.js';
import {declaredRules} from './rules/declared.js';
import {imageRules} from './rules/image.js';
import {indexingRules} from './rules/indexing.js';
import {matmulRules} from './rules/matmul.js';
import {movementRules} from './rules/movement.js';
import {normalizationRules} from './rules/normalization.js';
import {poolingRules} from './rules/pooling.js';
import {raggedRules} from './rules/ragged.js';
import {reductionRules} from './rules/reduction.js';
import {solverRules} from './rules/solvers.js';
import {sparseRules} from './rules/sparse.js';
import {spectrumRules} from './rules/spectra.js';
import {viewRules} from './rules/views.js';

export const RULES: Rules = {
  ...attentionRules,
  ...binaryRules,
  ...complexRules,
  ...convolutionRules,
  ...crossEntropyRules,
  ...decompositionRules,
  ...declaredRules,
  ...geluRules,
  ...imageRules,
  ...indexingRules,
  ...matmulRules,
  ...movementRules,
  ...normalizationRules,
  ...normRules,
  ...poolingRules,
  ...raggedRules,
  ...reductionRules,
  ...solverRules,
  ...sparseRules,
  ...spectrumRules,
  ...viewRules,
};
