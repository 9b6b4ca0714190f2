import type {Rules} from '../rule.js';

export const poolingRules: Rules = {};
