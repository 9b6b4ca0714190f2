// The rules of the elementwise kernels that cannot declare their gradients in C++.
import {less} from '@tensorflow/tfjs-core';

import {eachForTheOther, kernel, rule, sumTo, zeros} from '../rule.js';
import type {Rules} from '../rule.js';
import {conjugate} from './complex.js';
import {multiplyOrZero, select} from './slopes.js';

export const binaryRules: Rules = {
  Add: rule({
    gradients: ({dy, shapes}) => ({a: () => sumTo(dy, shapes.a), b: () => sumTo(dy, shapes.b)}),
  }),
  AddN: rule({
    gradients: ({dy, shapes}) => Object.fromEntries(Object.keys(shapes).map((i) => [i, () => dy])),
  }),
  Sub: rule({
    gradients: ({dy, shapes}) => ({
      a: () => sumTo(dy, shapes.a),
      b: () => kernel('Neg', {x: sumTo(dy, shapes.b)}),
    }),
  }),
  Multiply: rule({
    savesInputs: ['a', 'b'],
    savesOnlyFor: eachForTheOther('a', 'b'),
    gradients: ({dy, saved: {a, b}, shapes}) => ({
      a: () => sumTo(kernel('Multiply', {a: dy, b: conjugate(b)}), shapes.a),
      b: () => sumTo(kernel('Multiply', {a: dy, b: conjugate(a)}), shapes.b),
    }),
  }),
  Mod: rule({
    savesInputs: ['a', 'b'],
    gradients: ({dy, saved: {a, b}, shapes}) => ({
      a: () => sumTo(dy, shapes.a),
      b: () => sumTo(kernel('ModGradB', {dy, a, b}), shapes.b),
    }),
  }),

  // tfjs names this gradient kernel too, so a program may differentiate it.
  EluGrad: rule({
    savesInputs: ['dy', 'y'],
    gradients: ({dy, saved, shapes}) => ({
      dy: () => sumTo(kernel('EluGrad', {dy, y: saved.y}), shapes.dy),
      y: () => sumTo(multiplyOrZero(dy, select(less(saved.y, 0), saved.dy, zeros([]))), shapes.y),
    }),
  }),

  Select: rule({
    savesInputs: ['condition'],
    gradients: ({dy, saved: {condition}, shapes}) => ({
      t: () => sumTo(select(condition, dy, zeros([])), shapes.t),
      e: () => sumTo(select(condition, zeros([]), dy), shapes.e),
    }),
  }),
};
