// The random ops. A seeded node gives new values at each run, and the same sequence after each
// load, as in TensorFlow. The values themselves are tfjs's.
import * as tf from '@tensorflow/tfjs-core';

import {numberAttr, numberOf} from '../graph.js';
import type {Mend, Mends} from '../mend.js';

function random(draw: (inputs: tf.Tensor[], seed: number | undefined) => tf.Tensor): Mend {
  return (node) => {
    const [first, second] = [numberAttr(node, 'seed'), numberAttr(node, 'seed2')];
    const isSeeded = first !== 0 || second !== 0;
    // tfjs takes one seed, and takes 0 for none. So each run's is a hash, from 1 to 2³¹.
    let runs = 0;
    const nextSeed = (): number => {
      const text = tf.util.encodeString(`${first} ${second} ${runs++}`);
      const hash = tf.util.fingerPrint64(text) as {getLowBits(): number};
      return (hash.getLowBits() >>> 1) + 1;
    };
    return {instead: (inputs) => draw(inputs, isSeeded ? nextSeed() : undefined)};
  };
}

const shapeOf = (sizes: tf.Tensor): number[] => [...sizes.dataSync()];

export const randomOps: Mends = {
  Multinomial: random(([logits, count], seed) =>
    tf.multinomial(logits as tf.Tensor2D, numberOf(count), seed),
  ),
  RandomStandardNormal: random(([sizes], seed) =>
    tf.randomNormal(shapeOf(sizes), 0, 1, 'float32', seed),
  ),
  RandomUniform: random(([sizes], seed) => tf.randomUniform(shapeOf(sizes), 0, 1, 'float32', seed)),
  RandomUniformInt: random(([sizes, low, high], seed) => {
    const count = numberOf(high) - numberOf(low);
    if (count < 1) throw new Error('minval must be less than maxval');
    // tfjs truncates towards zero, so a range with negative numbers would give 0 too often.
    return tf.add(tf.randomUniform(shapeOf(sizes), 0, count, 'int32', seed), low);
  }),
  TruncatedNormal: random(([sizes], seed) =>
    tf.truncatedNormal(shapeOf(sizes), 0, 1, 'float32', seed),
  ),
};
