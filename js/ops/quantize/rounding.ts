// The rounding of each format in ordinary ops, for other backends. src/linalg/formats explains it.
import * as tf from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

export type WeightFormat = 'int8' | 'float16';

const GROUP = 32;
const MAX_CODE = 127;
const MIN_GAIN = 0.05;
const MAX_RATIO_TO_CENTRE = 3;

/** The value of the last place of a positive number that has this many bits after its first. */
const lastPlace = (x: Tensor, bits: number): Tensor =>
  tf.pow(2, tf.sub(tf.floor(tf.div(tf.log(x), Math.LN2)), bits));

const asScale = (x: Tensor): Tensor => tf.maximum(x, 2 ** -100);

/** The mean of log(a / b) along an axis, over the places where `extents` is not zero. */
function meanLogRatio(a: Tensor, b: Tensor, extents: Tensor, axis: number): Tensor {
  const weights = tf.sign(extents);
  const sum = tf.sum(tf.mul(tf.sub(tf.log(a), tf.log(b)), weights), axis, true);
  return tf.div(sum, tf.maximum(tf.sum(weights, axis, true), 1));
}

function toInt8(w: Tensor): Tensor {
  // Of a power of two and any number, this is the greatest common divisor.
  const width = w.rank > 1 ? w.shape[w.rank - 1] : Math.min(w.size & -w.size, GROUP);
  const [rows, padding] = [w.size / width, -width & (GROUP - 1)];
  const padded = tf.pad(tf.reshape(w, [rows, width]), [
    [0, 0],
    [0, padding],
  ]);
  const strips = tf.reshape(padded, [rows, -1, GROUP]);
  const [lows, highs] = [tf.min(strips, 0, true), tf.max(strips, 0, true)];
  const isNarrow = tf.logicalOr(
    tf.lessEqual(highs, tf.mul(lows, MAX_RATIO_TO_CENTRE)),
    tf.greaterEqual(lows, tf.mul(highs, MAX_RATIO_TO_CENTRE)),
  );
  const offsets = tf.where(isNarrow, tf.div(tf.add(lows, highs), 2), 0);
  const x = tf.sub(strips, offsets);
  const magnitudes = tf.abs(x);
  const cover = (others: Tensor, axis: number): Tensor =>
    asScale(tf.max(tf.div(magnitudes, others), axis, true));

  const extents = tf.max(magnitudes, 0, true);
  const columnsFirst = asScale(extents);
  const groupsFirst = cover(tf.max(columnsFirst, 2, true), 2);
  const afterGroups = cover(groupsFirst, 0);
  const gain = meanLogRatio(afterGroups, columnsFirst, extents, 2);
  const loss = meanLogRatio(cover(columnsFirst, 2), groupsFirst, tf.max(magnitudes, 2, true), 0);
  const divisors = tf.where(tf.greater(tf.sub(gain, loss), MIN_GAIN), columnsFirst, afterGroups);

  const largest = cover(divisors, 2);
  const place = lastPlace(largest, 7);
  const scales = tf.mul(tf.ceil(tf.div(largest, place)), place);
  const codes = tf.round(tf.mul(tf.div(x, divisors), tf.div(MAX_CODE, scales)));
  const values = tf.add(tf.mul(tf.mul(codes, scales), tf.div(divisors, MAX_CODE)), offsets);
  return tf.reshape(tf.slice(tf.reshape(values, [rows, -1]), [0, 0], [rows, width]), w.shape);
}

function toFloat16(w: Tensor): Tensor {
  const place = lastPlace(tf.maximum(tf.abs(w), 2 ** -14), 10);
  return tf.mul(tf.round(tf.div(w, place)), place);
}

/** Magnitudes from `limit` on cannot be stored. */
export const FORMATS = {
  int8: {limit: 1.7014118346046923e38, round: toInt8},
  float16: {limit: 65520, round: toFloat16},
};

export function rounded(w: Tensor, format: WeightFormat): Tensor {
  if (w.size === 0) return tf.clone(w);
  const {limit, round} = FORMATS[format];
  const misfit = w.dataSync().find((value) => !(Math.abs(value) < limit));
  if (misfit !== undefined) {
    throw new Error(
      `quantize: ${format} holds only magnitudes below ${limit}, but w has ${misfit}`,
    );
  }
  return round(w);
}
