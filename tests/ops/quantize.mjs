import {floats, ints, ones} from '../support/arrays.mjs';
import {INT8_ERROR, nearestHalf} from '../support/formats.mjs';

const refusal = (format, value, error) => ({
  inputs: {x: floats([1, value])},
  attrs: {format},
  error,
});

const row = (format, reference, tolerance, tooLarge) => ({
  kernel: 'Quantize',
  title: format,
  sample: (random) => ({inputs: {x: random.floats(random.shape())}, attrs: {format}}),
  reference,
  tolerance,
  noGradient: 'its result is frozen',
  bad: [
    refusal(format, NaN, /holds only magnitudes below .*, but x has NaN/),
    refusal(format, -Infinity, /but x has -Infinity/),
    refusal(format, tooLarge, /holds only magnitudes below/),
    {inputs: {x: ints([1])}, attrs: {format}, error: /must be float32/},
    {inputs: {x: ones(2)}, attrs: {format: 'int4'}, error: /format/},
  ],
});

export const rows = [
  row('int8', ({x}) => x, INT8_ERROR, 2 ** 127),
  row('float16', ({x}) => x.map(nearestHalf), 0, 65520),
];
