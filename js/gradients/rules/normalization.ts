import type {Rules} from '../rule.js';

export const normalizationRules: Rules = {};
