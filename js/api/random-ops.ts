// Three of tfjs's random ops, for the entries whose exports can take the place of tfjs's. Without a
// seed they draw from our generator, so `random.seed` reaches them and a replay draws anew.
import * as tf from '@tensorflow/tfjs';

import type {random} from '../ops/random.js';

type RandomOps = Pick<typeof tf, 'multinomial' | 'randomNormal' | 'randomUniform'>;

const isAbsent = (value: unknown): boolean => value === undefined || value === null;
const isOurs = (dtype: unknown, seed: unknown): boolean =>
  isAbsent(seed) && (dtype ?? 'float32') === 'float32';

export function randomOpsOn({normal, uniform}: typeof random): RandomOps {
  return {
    randomNormal: (shape, mean = 0, stdDev = 1, dtype, seed) =>
      isOurs(dtype, seed) && stdDev >= 0
        ? normal(shape, mean, stdDev)
        : tf.randomNormal(shape, mean, stdDev, dtype, seed),

    randomUniform: (shape, min = 0, max = 1, dtype, seed) =>
      isOurs(dtype, seed) && min <= max
        ? uniform(shape, min, max)
        : tf.randomUniform(shape, min, max, dtype, seed),

    multinomial(logits, samples, seed, normalized) {
      const fits = logits instanceof tf.Tensor && logits.rank <= 2 && logits.size >= 2;
      if (!isAbsent(seed) || !fits) return tf.multinomial(logits, samples, seed, normalized);
      return tf.tidy(() => {
        const rows = tf.reshape(tf.cast(logits, 'float32'), [-1, logits.shape[logits.rank - 1]]);
        const totals = tf.cumsum(normalized ? rows : tf.softmax(rows), 1);
        // A point below the row's total falls into the share of one outcome.
        const points = tf.mul(uniform([rows.shape[0], samples]), tf.max(totals, 1, true));
        const outcomes = tf.upperBound(totals, points);
        // A row with NaN has no outcome, and the gather then refuses it.
        const checked = tf.gather(tf.range(0, rows.shape[1] as number, 1, 'int32'), outcomes);
        return (
          logits.rank === 1 ? tf.reshape<tf.Rank>(checked, [samples]) : checked
        ) as tf.Tensor2D;
      });
    },
  };
}
