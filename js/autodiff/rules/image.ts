// Resampling is linear in the image, so that gradient is the adjoint kernel. The gradient of the
// boxes or transforms chains the image's slopes at the sample points with the points' formula.
import {
  add,
  cast,
  div,
  equal,
  mul,
  neg,
  range,
  reshape,
  split,
  stack,
  sub,
  sum,
} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {kernel, rule, sumTo, zeros} from '../rule.js';
import type {Gradients, Rules} from '../rule.js';
import {suppressionRules} from './suppression.js';

function resize(name: string): Rules {
  return {
    [name]: rule({
      savesInputs: ['images'],
      gradients: ({dy, saved, attrs}) => ({
        images: () => kernel(`${name}Grad`, {dy, images: saved.images}, attrs),
      }),
    }),
    [`${name}Grad`]: rule({
      gradients: ({dy, shapes, attrs}) => ({
        dy: () => kernel(name, {images: dy}, {...attrs, size: shapes.dy.slice(1, 3)}),
      }),
    }),
  };
}

interface WarpAttrs {
  /** The orders of the derivative by y and by x that the kernel samples: see warp.h. */
  derivative?: [number, number];
}

/** From the gradients of the sample points' y and x, each [items, height, width], to the input's. */
type Chain = (byY: Tensor, byX: Tensor, placement: Tensor, imageShape: number[]) => Tensor;

/** Rules for a kernel whose input `placement` says where it samples, and for its adjoint. */
function warp(name: string, placement: string, others: string[], chain: Chain): Rules {
  const adjoint = `${name}Grad`;
  /** The gradient of dy . warp(image). Each slope is constant along its own axis. */
  const byPlacement = (
    inputs: Record<string, Tensor>,
    dy: Tensor,
    attrs: WarpAttrs,
  ): Gradients => ({
    [placement]() {
      const [y, x] = attrs.derivative ?? [0, 0];
      const along = (spent: number, derivative: number[]): Tensor =>
        spent
          ? zeros(dy.shape.slice(0, 3))
          : sum(mul(dy, kernel(name, inputs, {...attrs, derivative})), 3);
      return chain(along(y, [1, x]), along(x, [y, 1]), inputs[placement], inputs.image.shape);
    },
  });
  return {
    [name]: rule<WarpAttrs>({
      savesInputs: ['image', placement, ...others],
      gradients({dy, saved, attrs}) {
        const {image, ...placing} = saved;
        return {
          image: () => kernel(adjoint, {...placing, dy}, {...attrs, imageShape: image.shape}),
          ...byPlacement(saved, dy, attrs),
        };
      },
    }),
    [adjoint]: rule<WarpAttrs>({
      savesInputs: ['dy', placement, ...others],
      gradients({dy: image, saved: {dy, ...placing}, attrs}) {
        const inputs = {...placing, image};
        const linear = {...attrs, fillValue: 0, extrapolationValue: 0};
        return {dy: () => kernel(name, inputs, linear), ...byPlacement(inputs, dy, linear)};
      },
    }),
  };
}

/** Sample i of n lies at (length - 1) * (from + (to - from) * i / (n - 1)), or alone in the middle. */
const toBoxes: Chain = (byY, byX, _, imageShape) => {
  const [vertical, horizontal] = [sum(byY, 2), sum(byX, 1)].map((bySample, axis): Tensor[] => {
    const count = bySample.shape[1] ?? 0;
    const scaled = mul(bySample, imageShape[axis + 1] - 1);
    const fractions: Tensor | number = count > 1 ? div(range(0, count), count - 1) : 0.5;
    return [sum(mul(scaled, sub(1, fractions)), 1), sum(mul(scaled, fractions), 1)];
  });
  return stack([vertical[0], horizontal[0], vertical[1], horizontal[1]], 1);
};

/** The point is (u, v) / w, where each of those is linear in the output's (x, y, 1). */
const toTransforms: Chain = (byY, byX, transforms) => {
  const [, height, width] = byY.shape;
  const [x, y] = [range(0, width), reshape(range(0, height), [height, 1])];
  const t = split(reshape(transforms, [transforms.shape[0], 1, 8]), 8, 2);
  const [u, v, w] = [0, 3, 6].map((i) =>
    add(mul(t[i], x), add(mul(t[i + 1], y), t.at(i + 2) ?? 1)),
  );
  // Where w is zero the output is the fill value, and byY and byX are zero.
  const divisor = add(w, cast(equal(w, 0), 'float32'));
  const [byU, byV] = [div(byX, divisor), div(byY, divisor)];
  const byW = neg(div(add(mul(byU, u), mul(byV, v)), divisor));
  const terms = [byU, byV, byW].flatMap((by) => [mul(by, x), mul(by, y), by]).slice(0, 8);
  const byImage = stack(
    terms.map((term) => sum(term, [1, 2])),
    1,
  );
  return sumTo(byImage, transforms.shape);
};

export const imageRules: Rules = {
  ...resize('ResizeBilinear'),
  ...resize('ResizeNearestNeighbor'),
  ...warp('CropAndResize', 'boxes', ['boxInd'], toBoxes),
  ...warp('Transform', 'transforms', [], toTransforms),
  RotateWithOffset: rule({
    gradients: ({dy, attrs}) => ({image: () => kernel('RotateWithOffsetGrad', {dy}, attrs)}),
  }),
  RotateWithOffsetGrad: rule({
    gradients: ({dy, attrs}) => ({
      dy: () => kernel('RotateWithOffset', {image: dy}, {...attrs, fillValue: 0}),
    }),
  }),
  ...suppressionRules,
};
