// Sums and means over segments of rows.
import * as tf from '@tensorflow/tfjs-core';

import {numberOf} from '../graph.js';
import type {Mend, Mends} from '../mend.js';
import {truncatedQuotient} from './integers.js';

type Reduction = (rows: tf.Tensor, ids: tf.Tensor, count: number) => tf.Tensor;

/** The ids may cover several leading axes of the data. */
const sum: Reduction = (data, ids, count) => {
  const rowShape = data.shape.slice(ids.rank);
  const rows = tf.reshape(data, [ids.size, tf.util.sizeFromShape(rowShape)]);
  const sums = tf.unsortedSegmentSum(rows, tf.reshape<tf.Rank.R1>(ids, [ids.size]), count);
  return tf.reshape(sums.dtype === data.dtype ? sums : tf.cast(sums, data.dtype), [
    count,
    ...rowShape,
  ]);
};

/** Each segment's number of rows, or 1 if it has none. It broadcasts against the sums. */
function lengths(rows: tf.Tensor, ids: tf.Tensor, count: number): tf.Tensor {
  const ones = tf.ones([ids.size, ...rows.shape.slice(1).fill(1)], rows.dtype);
  return tf.maximum(sum(ones, ids, count), tf.ones([], rows.dtype));
}

const mean: Reduction = (rows, ids, count) => {
  const divide = rows.dtype === 'int32' ? truncatedQuotient : tf.div;
  return divide(sum(rows, ids, count), lengths(rows, ids, count));
};

const sumOverRoot: Reduction = (rows, ids, count) =>
  tf.div(sum(rows, ids, count), tf.sqrt(lengths(rows, ids, count)));

/** Sorted ids end with the last segment's. */
const countOf = (ids: tf.Tensor): number => (ids.dataSync().at(-1) ?? -1) + 1;

const sorted =
  (reduce: Reduction): Mend =>
  () => ({instead: ([rows, ids]) => reduce(rows, ids, countOf(ids))});

const sparse =
  (reduce: Reduction): Mend =>
  ({op}) => ({
    instead: ([rows, indices, ids, count]) =>
      reduce(
        tf.gather(rows, indices),
        ids,
        op.endsWith('Segments') ? numberOf(count) : countOf(ids),
      ),
  });

export const segments: Mends = {
  SegmentMean: sorted(mean),
  SegmentSum: sorted(sum),
  SparseSegmentMeanWithNumSegments: sparse(mean),
  SparseSegmentSqrtN: sparse(sumOverRoot),
  SparseSegmentSqrtNWithNumSegments: sparse(sumOverRoot),
  SparseSegmentSumWithNumSegments: sparse(sum),
  UnsortedSegmentSum: () => ({instead: ([data, ids, count]) => sum(data, ids, numberOf(count))}),
};
