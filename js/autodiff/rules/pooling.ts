// Average pooling is linear. Max pooling and dilation are linear while the same taps win, so each
// gradient kernel is linear in dy, and has a zero derivative by the inputs that choose the winners.
import {kernel, rule} from '../rule.js';
import type {Rule, Rules} from '../rule.js';

function pooling(gradient: string): Rule {
  return rule({
    savesInputs: ['x'],
    gradients: ({dy, saved, attrs}) => ({x: () => kernel(gradient, {dy, input: saved.x}, attrs)}),
  });
}

function averagePooling(name: string): Rules {
  return {
    [name]: pooling(`${name}Grad`),
    [`${name}Grad`]: rule({gradients: ({dy, attrs}) => ({dy: () => kernel(name, {x: dy}, attrs)})}),
  };
}

/** Two kernels that move dy to and from the winners that the same inputs choose. */
function mutualAdjoints(name: string, savesInputs: string[]): Rules {
  const adjointIs = (adjoint: string): Rule =>
    rule({
      savesInputs,
      gradients: ({dy, saved, attrs}) => ({dy: () => kernel(adjoint, {...saved, dy}, attrs)}),
    });
  return {[name]: adjointIs(`${name}Grad`), [`${name}Grad`]: adjointIs(name)};
}

export const poolingRules: Rules = {
  ...averagePooling('AvgPool'),
  ...averagePooling('AvgPool3D'),
  MaxPool: pooling('MaxPoolGrad'),
  MaxPool3D: pooling('MaxPool3DGrad'),
  MaxPoolWithArgmax: pooling('MaxPoolGrad'),
  ...mutualAdjoints('MaxPoolGrad', ['input']),
  ...mutualAdjoints('MaxPool3DGrad', ['input']),
  Dilation2D: rule({
    savesInputs: ['x', 'filter'],
    gradients: ({dy, saved, attrs}) => ({
      x: () => kernel('Dilation2DBackpropInput', {...saved, dy}, attrs),
      filter: () => kernel('Dilation2DBackpropFilter', {...saved, dy}, attrs),
    }),
  }),
  ...mutualAdjoints('Dilation2DBackpropInput', ['x', 'filter']),
  ...mutualAdjoints('Dilation2DBackpropFilter', ['x', 'filter']),
};
