import {strings} from '../support/arrays.mjs';

function unary(kernel, f, low = -2, high = 2) {
  return {
    kernel,
    sample: (random) => ({inputs: {x: random.floats(random.shape(), low, high)}}),
    reference: ({x}) => x.map((value) => f(value)),
    bad: [{inputs: {x: strings(['a'])}, error: /x must be float32/}],
  };
}

export const rows = [unary('Reciprocal', (x) => 1 / x, 0.3, 4)];
