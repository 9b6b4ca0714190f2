// A dense layer whose product is an einsum.
import * as tf from '@tensorflow/tfjs-core';

import {einsum} from '../ops/einsum.js';
import {define, weightOf} from './definition.js';
import type {Fields, WeightSpec} from './definition.js';
import * as option from './options.js';
import type {Initializer} from './options.js';
import {areCompatible, check, product, show} from './shapes.js';
import type {Shape} from './shapes.js';

/** A kernel that sums `fanIn` inputs for each output. tfjs would take it for a convolution's. */
export function kernelOf(
  layer: {kernelInitializer: Initializer},
  shape: number[],
  fanIn: number,
): WeightSpec {
  const [spec, {kernelInitializer}] = [weightOf(layer, 'kernel', shape), layer];
  if (!('distribution' in kernelInitializer)) return spec;
  const matrix = [fanIn, product(shape) / fanIn];
  const apply = () => tf.tidy(() => tf.reshape(kernelInitializer.apply(matrix), shape));
  return {...spec, initializer: {apply}};
}

/** The input and the output may both start, or both end, with an ellipsis. */
const EQUATION = /^(\.{3}|)([a-z]+)(\.{3}|),([a-z]+)->\1([a-z]+)\3$/i;

const OPTIONS = {
  equation: option.required<string>(
    "of the form 'ab,bc->ac', '...b,bc->...c' or 'ab...,bc->ac...'",
    (text) => typeof text === 'string' && EQUATION.test(text) && !/^\..*\.$/.test(text),
  ),
  outputShape: option.listOption<number | null>(
    'a positive integer or null',
    (size) => size === null || option.isCount(size),
  ),
  activation: option.activation,
  biasAxes: option.optional(option.text),
  ...option.weightOptions('kernel', 'glorotUniform'),
  ...option.weightOptions('bias', 'zeros'),
  quantizationConfig: option.unsupported,
};

function shapesOf(layer: Fields<typeof OPTIONS>, shape: Shape) {
  const {equation, partialOutputShape: wanted, biasAxes} = layer;
  const [, leading, input, trailing, kernel, output] = EQUATION.exec(equation)!;
  const elided = shape.length - input.length;
  check(
    leading || trailing ? elided >= 0 : elided === 0,
    `the equation '${equation}' does not fit an input of the shape ${show(shape)}`,
  );
  const before = leading ? shape.slice(0, elided) : [];
  const after = trailing ? shape.slice(input.length) : [];
  // The option leaves out the batch, and all that an ellipsis stands for.
  const given = before.length > 0 ? wanted : [shape[0], ...wanted];
  check(given.length === output.length, `outputShape ${show(wanted)} does not fit '${equation}'`);
  const sizeOf = (label: string) => {
    const [from, to] = [input.indexOf(label), output.indexOf(label)];
    if (from < 0) return to < 0 ? null : given[to];
    const size = shape[before.length + from];
    check(
      to < 0 || areCompatible([size], [given[to]]),
      `the axis ${label} has the size ${size} in the input, and ${given[to]} in outputShape`,
    );
    return size ?? given[to] ?? null;
  };
  const known = (label: string): number => {
    const size = sizeOf(label);
    check(size !== null, `the size of the axis ${label} must be known`);
    return size;
  };
  for (const label of output) {
    check((input + kernel).includes(label), `only the output has the axis ${label}`);
  }
  for (const label of biasAxes ?? '') {
    check(output.includes(label), `biasAxes has ${label}, which is no axis of the output`);
  }
  const first = [...output].findIndex((label) => biasAxes?.includes(label));
  return {
    output: [...before, ...[...output].map(sizeOf), ...after],
    kernel: [...kernel].map(known),
    fanIn: product([...kernel].filter((label) => !output.includes(label)).map(known)),
    bias: first >= 0 && [
      ...[...output.slice(first)].map((label) => (biasAxes!.includes(label) ? known(label) : 1)),
      ...after.map(() => 1),
    ],
  };
}

export const einsumDense = define({
  className: 'EinsumDense',
  options: OPTIONS,
  weights(layer, [shape]) {
    const {kernel, fanIn, bias} = shapesOf(layer, shape);
    return {kernel: kernelOf(layer, kernel, fanIn), bias: bias && weightOf(layer, 'bias', bias)};
  },
  outputShape: (layer, [shape]) => shapesOf(layer, shape).output,
  call({equation, activation}, [x], {weights: {kernel, bias}}) {
    const y = einsum(equation, [tf.cast(x, 'float32'), kernel]);
    return activation.apply(bias ? tf.add(y, bias) : y);
  },
});
