// Products of tensors. Each is an einsum.
import type {Tensor} from '@tensorflow/tfjs-core';

import {einsum, labelsOfEquation} from '../../ops/einsum.js';
import {axisIn, broadcast, check, indices} from '../shapes.js';
import type {Shape} from '../shapes.js';
import type {Op, Operand, Ops} from './op.js';

function einsumShape(equation: string, operands: Operand[]): Shape {
  const ranks = operands.map(({shape}) => shape.length);
  const {inputs, output} = labelsOfEquation(equation, ranks);
  const sizeOf = (label: string) => {
    const sizes = operands.flatMap(({shape}, i) => shape.filter((_, k) => inputs[i][k] === label));
    return broadcast(...sizes.map((size) => [size]))[0];
  };
  inputs.flat().forEach(sizeOf);
  return output.map(sizeOf);
}

/** A product of two tensors, whose equation follows from their ranks. */
const binary = (
  parameters: string,
  equationOf: (rankA: number, rankB: number, ...rest: never[]) => string,
): Op => ({
  parameters,
  dtype: 'float32',
  shape: (a: Operand, b: Operand, ...rest: never[]) =>
    einsumShape(equationOf(a.shape.length, b.shape.length, ...rest), [a, b]),
  run: (a: Tensor, b: Tensor, ...rest: never[]) =>
    einsum(equationOf(a.rank, b.rank, ...rest), [a, b]),
});

/** Sums over pairs of axes: the given ones, or that many from the end of `a` and the start of `b`. */
function tensordot(rankA: number, rankB: number, axes: number | (number | number[])[] = 2): string {
  const pairs =
    typeof axes === 'number'
      ? [indices(rankA).slice(rankA - axes), indices(rankB).slice(0, axes)]
      : axes;
  const [ofA, ofB] = [rankA, rankB].map((rank, i) => [pairs[i]].flat().map((k) => axisIn(k, rank)));
  check(ofA.length === ofB.length, 'the axes must come in pairs');
  const letter = (first: string, i: number) => String.fromCharCode(first.charCodeAt(0) + i);
  const a = indices(rankA).map((i) => letter('a', i));
  const b = indices(rankB).map((i) => (ofB.includes(i) ? a[ofA[ofB.indexOf(i)]] : letter('A', i)));
  const output = [...a, ...b].filter((label) => !a.includes(label) || !b.includes(label));
  return `${a.join('')},${b.join('')}->${output.join('')}`;
}

export const productOps: Ops = {
  Einsum: {
    parameters: '$$operands subscripts',
    dtype: 'float32',
    shape: (operands: Operand[], equation: string) => einsumShape(equation, operands),
    run: (operands: Tensor[], equation: string) => einsum(equation, operands),
  },
  Matmul: binary('$x1 $x2', (rankA, rankB) => {
    const [rows, columns] = [rankA > 1 ? 'i' : '', rankB > 1 ? 'k' : ''];
    return `...${rows}j,...j${columns}->...${rows}${columns}`;
  }),
  Dot: binary('$x1 $x2', (rankA, rankB) =>
    tensordot(rankA, rankB, rankA && rankB ? [-1, rankB > 1 ? -2 : 0] : 0),
  ),
  Tensordot: binary('$x1 $x2 axes', tensordot),
};
