import {reshaped, rule} from '../rule.js';
import type {Rules} from '../rule.js';

export const viewRules: Rules = {
  Cast: rule({gradients: ({dy}) => ({x: () => dy})}),
  ExpandDims: rule({gradients: ({dy, shapes}) => ({input: () => reshaped(dy, shapes.input)})}),
  Identity: rule({gradients: ({dy}) => ({x: () => dy})}),
  Reshape: rule({gradients: ({dy, shapes}) => ({x: () => reshaped(dy, shapes.x)})}),
};
