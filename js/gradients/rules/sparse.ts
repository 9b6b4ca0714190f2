import type {Rules} from '../rule.js';

export const sparseRules: Rules = {};
