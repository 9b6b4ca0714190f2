// The inverse real Fourier transform, to a signal of any length.
import * as tf from '@tensorflow/tfjs-core';

import {numberOf} from '../graph.js';
import type {Mend} from '../mend.js';

export const IRFFT: Mend = () => ({
  instead([x, length]) {
    const size = numberOf(length);
    const given = x.shape[x.rank - 1];
    const bins = Math.min(given, (size >> 1) + 1);
    // A bin stands for its mirror image too, unless it is its own.
    const counts = Array.from({length: bins}, (_, k) => (k > 0 && 2 * k < size ? 2 : 1));
    const [real, imag] = [tf.real(x), tf.imag(x)].map((part) => {
      const kept = tf.slice(tf.reshape(part, [-1, given]), 0, [-1, bins]);
      return tf.pad(tf.mul(kept, counts), [
        [0, 0],
        [0, size - bins],
      ]);
    });
    return tf.reshape(tf.real(tf.ifft(tf.complex(real, imag))), [...x.shape.slice(0, -1), size]);
  },
});
