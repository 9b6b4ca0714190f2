import {ones, zip} from '../support/arrays.mjs';

function binary(kernel, f) {
  return {
    kernel,
    sample(random) {
      const shape = random.shape();
      return {
        inputs: {
          a: random.floats(random.broadcastable(shape)),
          b: random.floats(random.broadcastable(shape)),
        },
      };
    },
    reference: ({a, b}) => zip([a, b], f),
    bad: [{inputs: {a: ones(2, 3), b: ones(2)}, error: /broadcast/}],
  };
}

export const rows = [binary('Add', (a, b) => a + b), binary('Multiply', (a, b) => a * b)];
