import type {Rules} from '../rule.js';

export const matmulRules: Rules = {};
