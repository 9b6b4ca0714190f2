import {floats, ints, ones} from '../support/arrays.mjs';

const CONVERSIONS = {float32: (x) => x, int32: Math.trunc, bool: (x) => Number(x !== 0)};
const DTYPES = ['float32', 'float32', 'int32', 'bool'];

export const rows = [
  {
    kernel: 'Cast',
    sample: (random) => ({
      inputs: {x: random.array(random.shape(), DTYPES)},
      attrs: {dtype: random.pick(DTYPES)},
    }),
    reference: ({x}, {dtype}) => x.map(CONVERSIONS[dtype], dtype),
    cases: [
      {
        inputs: {x: floats([NaN, 3e9, -Infinity])},
        attrs: {dtype: 'int32'},
        expected: ints([0, 2 ** 31 - 1, -(2 ** 31)]),
      },
      {inputs: {x: floats([0.003, -0, 256, NaN])}, attrs: {dtype: 'bool'}},
    ],
    bad: [{inputs: {x: ones(2)}, attrs: {dtype: 'string'}, error: /cannot convert/}],
  },
];
