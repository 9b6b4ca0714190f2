// Einsum as NumPy has it: with an ellipsis, capital letters, or a label twice in one operand. It is
// written in ordinary ops, so it has a gradient on every backend.
import * as tf from '@tensorflow/tfjs-core';

/** A tensor, and the label of each axis. */
interface Operand {
  x: tf.Tensor;
  labels: string[];
}

/** The axes of an ellipsis are labelled by their distance from its end, so that they broadcast. */
function labelsOf(term: string, rank: number): string[] {
  const [before, after] = term.split('...');
  const count = after === undefined ? 0 : Math.max(0, rank - before.length - after.length);
  const labels = [
    ...before,
    ...Array.from({length: count}, (_, i) => `${count - i}`),
    ...(after ?? ''),
  ];
  if (labels.length !== rank)
    throw new Error(`the equation's term '${term}' does not fit rank ${rank}`);
  return labels;
}

function arranged({x, labels}: Operand, order: string[]): tf.Tensor {
  const axes = order.map((label) => labels.indexOf(label));
  return axes.every((axis, i) => axis === i) ? x : tf.transpose(x, axes);
}

/** Takes the diagonal of each two axes that have one label. */
function withoutRepeats(operand: Operand): Operand {
  const {x, labels} = operand;
  const second = labels.findIndex((label, axis) => labels.indexOf(label) < axis);
  if (second < 0) return operand;
  const first = labels.indexOf(labels[second]);
  const size = x.shape[first];
  if (x.shape[second] !== size) throw new Error(`the label ${labels[first]} has two sizes`);
  const others = [...labels.keys()].filter((axis) => axis !== first && axis !== second);
  const shape = [size * size, ...others.map((axis) => x.shape[axis])];
  const squares = tf.reshape(tf.transpose(x, [first, second, ...others]), shape);
  return withoutRepeats({
    x: tf.gather(squares, tf.range(0, size * size, size + 1, 'int32')),
    labels: [first, ...others].map((axis) => labels[axis]),
  });
}

function summedTo({x, labels}: Operand, wanted: string[]): Operand {
  const axes = [...labels.keys()].filter((axis) => !wanted.includes(labels[axis]));
  return {
    x: axes.length > 0 ? tf.sum(x, axes) : x,
    labels: labels.filter((l) => wanted.includes(l)),
  };
}

/** One batched matrix product. Each label is in the output, or in both operands. */
function product(a: Operand, b: Operand, output: string[]): Operand {
  const sizesOf = ({x, labels}: Operand, some: string[]): number[] =>
    some.map((label) => x.shape[labels.indexOf(label)]);
  const shared = a.labels.filter((label) => b.labels.includes(label));
  const batch = shared.filter((label) => output.includes(label));
  const inner = shared.filter((label) => !output.includes(label));
  const [rows, columns] = [a, b].map(({labels}) => labels.filter((l) => !shared.includes(l)));
  const batchShape = tf.backend_util.assertAndGetBroadcastShape(
    sizesOf(a, batch),
    sizesOf(b, batch),
  );

  const matrices = (operand: Operand, ...sides: string[][]): tf.Tensor => {
    const x = arranged(operand, [...batch, ...sides.flat()]);
    const whole = tf.broadcastTo(x, [...batchShape, ...x.shape.slice(batch.length)]);
    const shapes = [batchShape, ...sides.map((side) => sizesOf(operand, side))];
    return tf.reshape(
      whole,
      shapes.map((shape) => tf.util.sizeFromShape(shape)),
    );
  };
  const y = tf.matMul(matrices(a, rows, inner), matrices(b, inner, columns));
  return {
    x: tf.reshape(y, [...batchShape, ...sizesOf(a, rows), ...sizesOf(b, columns)]),
    labels: [...batch, ...rows, ...columns],
  };
}

/** The labels of the axes of each operand, and of the output. */
export function labelsOfEquation(
  equation: string,
  ranks: number[],
): {inputs: string[][]; output: string[]} {
  const [left, right] = equation.replace(/\s/g, '').split('->');
  const terms = left.split(',');
  if (terms.length !== ranks.length) {
    throw new Error(`the equation '${equation}' does not fit ${ranks.length} operands`);
  }
  const inputs = terms.map((term, i) => labelsOf(term, ranks[i]));
  const all = inputs.flat();
  const unnamed = new Set(all.filter((label) => /\d/.test(label)));
  // Without an arrow, the output has the letters that occur once, in the order of the alphabet.
  const single = all.filter((l) => !unnamed.has(l) && all.indexOf(l) === all.lastIndexOf(l));
  const term = right ?? `...${single.sort().join('')}`;
  const output = labelsOf(term, term.replace('...', '').length + unnamed.size);
  if (output.some((label, i) => !all.includes(label) || output.indexOf(label) < i)) {
    throw new Error(`the equation '${equation}' cannot have that output`);
  }
  return {inputs, output};
}

/** Call it inside a `tidy`. It multiplies the operands from left to right. */
export function einsum(equation: string, xs: tf.Tensor[]): tf.Tensor {
  const ranks = xs.map((x) => x.rank);
  const {inputs, output} = labelsOfEquation(equation, ranks);
  const operands = xs.map((x, i) => withoutRepeats({x, labels: inputs[i]}));
  const whole = operands.reduce((a, b, i) => {
    const later = [...output, ...inputs.slice(i + 1).flat()];
    const [left, right] = [
      summedTo(a, [...later, ...b.labels]),
      summedTo(b, [...later, ...a.labels]),
    ];
    return product(left, right, later);
  });
  return arranged(summedTo(whole, output), output);
}
