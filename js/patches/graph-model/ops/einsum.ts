// Einsum with an ellipsis, or with a label twice in one operand. TensorFlow's op has one or two
// operands, and always names its output.
import {einsum} from '../../../ops/einsum.js';
import {textAttr} from '../graph.js';
import type {Mend} from '../mend.js';

export const Einsum: Mend = (node) => {
  const equation = textAttr(node, 'equation').replace(/\s/g, '');
  const [left, right] = equation.split('->');
  const terms = left.split(',');
  // tfjs turns the equation to lower case, which may make two labels one.
  if (!/[.A-Z]/.test(equation) && !terms.some((term) => /(.).*\1/.test(term))) return;
  if (right === undefined || terms.length > 2 || /([^.]).*\1/.test(right)) {
    throw new Error(`the attribute equation cannot be '${equation}'`);
  }
  return {instead: (inputs) => einsum(equation, inputs.slice(0, terms.length))};
};
