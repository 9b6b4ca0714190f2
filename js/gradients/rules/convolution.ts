import type {Rules} from '../rule.js';

export const convolutionRules: Rules = {};
