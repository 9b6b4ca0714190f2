// The rule of a product with a fused bias and activation, from the rule of the product.
import {util} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {ACTIVATION_KERNELS, DEFAULT_LEAKY_RELU_ALPHA} from '../../runtime/generated/manifest.js';
import {eachForTheOther, kernel, reshaped, sumTo} from '../rule.js';
import type {Backward, Gradients, Rule} from '../rule.js';
import {declaredRules} from './declared.js';

interface FusedAttrs {
  activation?: string;
  leakyreluAlpha?: number;
  dataFormat?: string;
}

/** The gradients of a product for the upstream gradient `dy`. */
export type ProductGradients<Attrs> = (dy: Tensor, backward: Backward<Attrs>) => Gradients;

/** The shape in which the kernel reads a bias or a slope: see bias_activation.cc. */
function aligned(shape: number[], {rank}: Tensor, {dataFormat}: FusedAttrs): number[] {
  const merged = shape.length - rank + 1;
  if (merged > 1) return [util.sizeFromShape(shape.slice(0, merged)), ...shape.slice(merged)];
  return dataFormat === 'NCHW' && shape.length === 1 ? [shape[0], 1, 1] : shape;
}

/** Runs the activation's own rule, on the sum before it, which the forward kernel did not keep. */
function throughActivation(
  kernelName: string,
  activation: string,
  {dy, dys, isUsed, saved, attrs, recording}: Backward<FusedAttrs>,
): Gradients {
  const {preluActivationWeights: slope, ...operands} = saved;
  const x = kernel(kernelName, operands, {...attrs, activation: 'linear'});
  const inputs: Record<string, Tensor> =
    activation === 'Prelu' ? {x, alpha: reshaped(slope, aligned(slope.shape, dy, attrs))} : {x};
  const own = {alpha: attrs.leakyreluAlpha ?? DEFAULT_LEAKY_RELU_ALPHA};
  const y = kernel(activation, inputs, own);
  const shapes = Object.fromEntries(Object.entries(inputs).map(([name, t]) => [name, t.shape]));
  return declaredRules[activation].gradients({
    dy,
    dys,
    isUsed,
    saved: inputs,
    y,
    ys: [y],
    shapes,
    attrs: own as never,
    recording,
  });
}

export function fusedRule<Attrs>(
  kernelName: string,
  [first, second]: [string, string],
  product: ProductGradients<Attrs>,
): Rule {
  const ofProduct = eachForTheOther(first, second);
  return {
    savesInputs: 'all',
    savesOnlyFor: ({activation = 'linear'}: FusedAttrs) =>
      activation === 'linear' ? ofProduct() : undefined,
    gradients(backward: Backward<Attrs & FusedAttrs>) {
      const {attrs, shapes} = backward;
      const activation = ACTIVATION_KERNELS[attrs.activation ?? 'linear'];
      const outer = activation ? throughActivation(kernelName, activation, backward) : undefined;
      const dy = outer ? outer.x() : backward.dy;
      const gradients = product(dy, backward);
      gradients.bias = () => reshaped(sumTo(dy, aligned(shapes.bias, dy, attrs)), shapes.bias);
      gradients.addend = () => reshaped(dy, shapes.addend);
      if (outer && activation === 'Prelu') {
        gradients.preluActivationWeights = () =>
          reshaped(outer.alpha(), shapes.preluActivationWeights);
      }
      return gradients;
    },
  };
}
