import type {DataType} from '@tensorflow/tfjs-core';

import {DIFFERENTIABLE, reshaped, rule} from '../rule.js';
import type {Gradients, Rules} from '../rule.js';

/** Whether a cast rounds to whole numbers or to truth values, and so has no slope. */
const isStep = (from: DataType, to: DataType): boolean =>
  from !== to && from !== 'bool' && !DIFFERENTIABLE.includes(to);

export const viewRules: Rules = {
  Cast: rule<{dtype: DataType}>({
    // Only the dtype of x is read, so its values are saved for no input.
    savesInputs: ['x'],
    savesOnlyFor: () => ({x: 'none'}),
    gradients: ({dy, saved: {x}, attrs}): Gradients =>
      isStep(x.dtype, attrs.dtype) ? {} : {x: () => dy},
  }),
  ExpandDims: rule({gradients: ({dy, shapes}) => ({input: () => reshaped(dy, shapes.input)})}),
  Identity: rule({gradients: ({dy}) => ({x: () => dy})}),
  Reshape: rule({gradients: ({dy, shapes}) => ({x: () => reshaped(dy, shapes.x)})}),
};
