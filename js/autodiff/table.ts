// The gradient table: one rule per kernel.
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
import {sparseRules} from './rules/sparse.js';
import {viewRules} from './rules/views.js';

export const RULES: Rules = {
  ...binaryRules,
  ...complexRules,
  ...convolutionRules,
  ...decompositionRules,
  ...declaredRules,
  ...imageRules,
  ...indexingRules,
  ...matmulRules,
  ...movementRules,
  ...normalizationRules,
  ...poolingRules,
  ...raggedRules,
  ...reductionRules,
  ...sparseRules,
  ...viewRules,
};
