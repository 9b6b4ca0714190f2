import type {Tensor} from '@tensorflow/tfjs-core';
import {util} from '@tensorflow/tfjs-core';

import {eachForTheOther, kernel, reshaped, rule, sumTo} from '../rule.js';
import type {Backward, Rules} from '../rule.js';
import {fusedRule} from './fused.js';
import type {ProductGradients} from './fused.js';

interface Transposes {
  transposeA?: boolean;
  transposeB?: boolean;
}

const matMul = (a: Tensor, b: Tensor, transposeA = false, transposeB = false): Tensor =>
  kernel('BatchMatMul', {a, b}, {transposeA, transposeB});

const batchSize = (x: Tensor): number => util.sizeFromShape(x.shape.slice(0, -2));

const stacked = (x: Tensor): Tensor =>
  reshaped(x, [batchSize(x) * x.shape[x.rank - 2], x.shape[x.rank - 1]]);

/** A shape, and the Einsum labels of the two axes of its matrices. */
type Labelled = readonly [shape: number[], labels: string];

/** Labels the batch axes too, from the last one back, and leaves out those of length 1. */
function einsumTerm([shape, labels]: Labelled): Labelled {
  const batch = shape.slice(0, -2);
  const names = batch.map((size, axis) =>
    size === 1 ? '' : String.fromCharCode(64 + batch.length - axis),
  );
  return [[...batch.filter((size) => size !== 1), ...shape.slice(-2)], names.join('') + labels];
}

/**
 * The gradient of one operand. `perSample` makes a matrix for each position in the batch, and those
 * of a broadcast operand are then summed. Where they would outweigh the operands, one Einsum sums
 * them as it multiplies.
 */
function operandGradient(
  operand: Labelled,
  dy: Tensor,
  [other, otherLabels]: readonly [Tensor, string],
  perSample: () => Tensor,
): Tensor {
  const [shape] = operand;
  const extra = batchSize(dy) * util.sizeFromShape(shape.slice(-2)) - util.sizeFromShape(shape);
  if (extra <= dy.size + other.size) return sumTo(perSample(), shape);
  const [left, right] = [einsumTerm([dy.shape, 'mn']), einsumTerm([other.shape, otherLabels])];
  const equation = `${left[1]},${right[1]}->${einsumTerm(operand)[1]}`;
  return reshaped(
    kernel('Einsum', [reshaped(dy, left[0]), reshaped(other, right[0])], {equation}),
    shape,
  );
}

const product: ProductGradients<Transposes> = (dy, {saved: {a, b}, attrs}) => {
  const {transposeA, transposeB} = attrs;
  const [aLabels, bLabels] = [transposeA ? 'km' : 'mk', transposeB ? 'nk' : 'kn'];
  const toB = (x: Tensor, dz: Tensor): Tensor =>
    transposeB ? matMul(dz, x, true, transposeA) : matMul(x, dz, !transposeA);
  return {
    a: () =>
      operandGradient([a.shape, aLabels], dy, [b, bLabels], () =>
        transposeA ? matMul(b, dy, transposeB, true) : matMul(dy, b, false, !transposeB),
      ),
    b() {
      // One matrix that served a whole batch gets one long product, which needs no copy.
      const shared = !transposeA && batchSize(b) === 1 && batchSize(a) !== 1;
      if (shared) return reshaped(toB(stacked(a), stacked(dy)), b.shape);
      return operandGradient([b.shape, bLabels], dy, [a, aLabels], () => toB(a, dy));
    },
  };
};

/** Swaps the input's term with the output's. Labels that only the input has were summed over. */
function einsumGradient(index: number, {dy, saved, attrs}: Backward<{equation: string}>): Tensor {
  const [left, output] = attrs.equation.replace(/\s/g, '').split('->');
  const terms = left.split(',');
  const labels = terms[index].split('');
  const others = terms.length > 1 ? [terms[1 - index]] : [];
  const reaches = (label: string): boolean => (output + others.join('')).includes(label);
  const equation = `${[output, ...others].join()}->${labels.filter(reaches).join('')}`;
  const dx = kernel('Einsum', others.length > 0 ? [dy, saved[1 - index]] : [dy], {equation});
  if (labels.every(reaches)) return dx;
  const {shape} = saved[index];
  const kept = shape.map((size, axis) => (reaches(labels[axis]) ? size : 1));
  return kernel('BroadcastTo', {x: reshaped(dx, kept)}, {shape});
}

export const matmulRules: Rules = {
  BatchMatMul: rule<Transposes>({
    savesInputs: ['a', 'b'],
    savesOnlyFor: eachForTheOther('a', 'b'),
    gradients: (backward) => product(backward.dy, backward),
  }),
  _FusedMatMul: fusedRule('_FusedMatMul', ['a', 'b'], product),
  Einsum: rule<{equation: string}>({
    savesInputs: 'all',
    savesOnlyFor: eachForTheOther('0', '1'),
    gradients: (backward) => ({
      0: () => einsumGradient(0, backward),
      1: () => einsumGradient(1, backward),
    }),
  }),
};
