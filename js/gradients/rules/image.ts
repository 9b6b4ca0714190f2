import type {Rules} from '../rule.js';

export const imageRules: Rules = {};
