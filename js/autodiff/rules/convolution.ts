// A convolution is bilinear in x and the filter. So the forward kernel and its two adjoints are
// each other's gradients, to any order.
import type {Tensor} from '@tensorflow/tfjs-core';

import {eachForTheOther, kernel, rule} from '../rule.js';
import type {Rules} from '../rule.js';
import {fusedRule} from './fused.js';
import type {ProductGradients} from './fused.js';

/** The adjoints ignore what their dy has beyond the convolution's output. */
function paddedTo(x: Tensor, {shape}: Tensor): Tensor {
  const paddings = shape.map((size, axis) => [0, size - x.shape[axis]]);
  return paddings.some(([, after]) => after > 0) ? kernel('PadV2', {x}, {paddings}) : x;
}

function family(forward: string, byInput: string, byFilter: string, fused?: string): Rules {
  const convolve = (x: Tensor, filter: Tensor, attrs: object): Tensor =>
    kernel(forward, {x, filter}, attrs);
  const toInput = (dy: Tensor, filter: Tensor, {shape}: Tensor, attrs: object): Tensor =>
    kernel(byInput, {dy, filter}, {...attrs, inputShape: shape});
  const toFilter = (x: Tensor, dy: Tensor, {shape}: Tensor, attrs: object): Tensor =>
    kernel(byFilter, {x, dy}, {...attrs, filterShape: shape});

  const product: ProductGradients<object> = (dy, {saved: {x, filter}, attrs}) => ({
    x: () => toInput(dy, filter, x, attrs),
    filter: () => toFilter(x, dy, filter, attrs),
  });
  return {
    [forward]: rule({
      savesInputs: ['x', 'filter'],
      savesOnlyFor: eachForTheOther('x', 'filter'),
      gradients: (backward) => product(backward.dy, backward),
    }),
    [byInput]: rule({
      savesInputs: ['dy', 'filter'],
      savesOnlyFor: eachForTheOther('dy', 'filter'),
      gradients: ({dy: ddx, saved: {dy, filter}, attrs}) => ({
        dy: () => paddedTo(convolve(ddx, filter, attrs), dy),
        filter: () => toFilter(ddx, dy, filter, attrs),
      }),
    }),
    [byFilter]: rule({
      savesInputs: ['x', 'dy'],
      gradients: ({dy: ddFilter, saved: {x, dy}, attrs}) => ({
        x: () => toInput(dy, ddFilter, x, attrs),
        dy: () => paddedTo(convolve(x, ddFilter, attrs), dy),
      }),
    }),
    ...(fused && {[fused]: fusedRule(fused, ['x', 'filter'], product)}),
  };
}

export const convolutionRules: Rules = {
  ...family('Conv2D', 'Conv2DBackpropInput', 'Conv2DBackpropFilter', 'FusedConv2D'),
  ...family('Conv3D', 'Conv3DBackpropInputV2', 'Conv3DBackpropFilterV2'),
  ...family(
    'DepthwiseConv2dNative',
    'DepthwiseConv2dNativeBackpropInput',
    'DepthwiseConv2dNativeBackpropFilter',
    'FusedDepthwiseConv2D',
  ),
};
