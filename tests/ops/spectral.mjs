import {array, build, filled, ones} from '../support/arrays.mjs';
import {Random} from '../support/random.mjs';

/** The defining sum, along the last axis. */
function dft(x, sign) {
  const n = x.shape.at(-1);
  const scale = sign > 0 ? 1 / n : 1;
  return x.map((_, position) => {
    const k = position % n;
    let [re, im] = [0, 0];
    for (let j = 0; j < n; j++) {
      const [a, b] = x.data[position - k + j];
      const angle = (sign * 2 * Math.PI * ((j * k) % n)) / n;
      re += a * Math.cos(angle) - b * Math.sin(angle);
      im += a * Math.sin(angle) + b * Math.cos(angle);
    }
    return [re * scale, im * scale];
  });
}

/** An impulse at position 3 becomes a pure wave, which checks long rows without the O(n^2) sum. */
function impulse(n, sign) {
  const height = sign > 0 ? n : 1;
  const angle = (k) => (sign * 2 * Math.PI * 3 * k) / n;
  return {
    inputs: {input: build([n], (j) => [j === 3 ? height : 0, 0], 'complex64')},
    expected: build([n], (k) => [Math.cos(angle(k)), Math.sin(angle(k))], 'complex64'),
  };
}

// Each radix alone and mixed, with and without a factor of 4; then lengths with a larger prime.
const LENGTHS = [1, 2, 3, 4, 5, 8, 12, 16, 20, 30, 36, 75, 81, 128, 250, 400, 7, 11, 49, 97, 257];

const row = (kernel, sign) => ({
  kernel,
  sample: (random) => ({inputs: {input: random.array(random.shape(1, 3), 'complex64')}}),
  reference: ({input}) => dft(input, sign),
  tolerance: 2e-6,
  cases: [
    ...LENGTHS.map((n) => ({inputs: {input: new Random(`${n}`).array([5, n], 'complex64')}})),
    ...[65536, 3 ** 9, 44100, 65537].map((n) => impulse(n, sign)),
    {inputs: {input: filled([3, 0], [0, 0], 'complex64')}},
  ],
  bad: [
    {inputs: {input: ones(4)}, error: /must be complex64/},
    {inputs: {input: array([], [[1, 0]], 'complex64')}, error: /scalar/},
  ],
});

export const rows = [row('FFT', -1), row('IFFT', 1)];
