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

const product: ProductGradients<Transposes> = (dy, {saved: {a, b}, attrs}) => {
  const {transposeA, transposeB} = attrs;
  return {
    a: () =>
      sumTo(
        transposeA ? matMul(b, dy, transposeB, true) : matMul(dy, b, false, !transposeB),
        a.shape,
      ),
    b() {
      // One matrix that served a whole batch gets one long product, and not a sum of many.
      const shared = !transposeA && batchSize(b) === 1 && batchSize(a) !== 1;
      const [x, dz] = shared ? [stacked(a), stacked(dy)] : [a, dy];
      const db = transposeB ? matMul(dz, x, true, transposeA) : matMul(x, dz, !transposeA);
      return shared ? reshaped(db, b.shape) : sumTo(db, b.shape);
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
