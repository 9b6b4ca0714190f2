// Draw has no output tensor. tests/node/pixels.test.mjs checks what reaches the canvas.
import {floats, ones} from '../support/arrays.mjs';
import {createCanvas} from '../support/canvas.mjs';

const attrs = {canvas: createCanvas()};

export const rows = [
  {
    kernel: 'Draw',
    sample(random) {
      const shape = [random.int(1, 5), random.int(1, 5), ...random.pick([[], [1], [3], [4]])];
      const image = random.chance() ? random.floats(shape, 0, 1) : random.ints(shape, 0, 255);
      return {inputs: {image}, attrs: {canvas: createCanvas()}};
    },
    reference: () => [],
    bad: [
      {inputs: {image: ones(2, 2, 2)}, attrs, error: /channels/},
      {inputs: {image: floats([1.5], [1, 1])}, attrs, error: /range/},
      {inputs: {image: ones(2, 2)}, attrs: {}, error: /context/},
      {inputs: {image: ones(2, 2)}, attrs: {canvas: [1]}, error: /context/},
    ],
    noGradient: 'it has no output tensor',
  },
];
