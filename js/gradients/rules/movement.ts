import type {Rules} from '../rule.js';

export const movementRules: Rules = {};
