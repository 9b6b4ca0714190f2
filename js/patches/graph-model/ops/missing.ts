// Small ops that tfjs lacks, or cannot run in every form.
import * as tf from '@tensorflow/tfjs-core';

import {boolAttr, numberAttr} from '../graph.js';
import type {Mend, Mends} from '../mend.js';
import {int, Mod, truncatedQuotient} from './integers.js';
import {FakeQuant, FakeQuantWithMinMaxArgs} from './quantization.js';
import {withChannelsLast} from './windows.js';

const ReverseSequence: Mend = (node) => ({
  instead([x, lengths]) {
    const leading = [numberAttr(node, 'batch_dim'), numberAttr(node, 'seq_dim')];
    const order = [...leading, ...[...x.shape.keys()].filter((axis) => !leading.includes(axis))];
    const sequences = tf.transpose(x, order);
    const [batch, steps, ...rest] = sequences.shape;
    if (lengths.size !== batch || lengths.dataSync().some((n) => n < 0 || n > steps)) {
      throw new Error(`it needs ${batch} lengths, each from 0 to ${steps}`);
    }
    const step = tf.range(0, steps, 1, 'int32');
    const last = tf.sub(tf.reshape(lengths, [batch, 1]), int(1));
    const source = tf.where(tf.lessEqual(step, last), tf.sub(last, step), step);
    const start = tf.mul(tf.reshape(tf.range(0, batch, 1, 'int32'), [batch, 1]), int(steps));
    const rows = tf.reshape(sequences, [batch * steps, ...rest]);
    const reversed = tf.gather(rows, tf.reshape(tf.add(start, source), [batch * steps]));
    const undo = tf.backend_util.getUndoAxesPermutation(order);
    return tf.transpose(tf.reshape(reversed, sequences.shape), undo);
  },
});

const SpaceToDepth: Mend = (node) => {
  const block = numberAttr(node, 'block_size');
  return withChannelsLast(node, ([x]) => {
    const [batch, height, width, channels] = x.shape;
    if (height % block !== 0 || width % block !== 0) {
      throw new Error(`the attribute block_size, ${block}, does not divide ${height} and ${width}`);
    }
    const [rows, columns] = [height / block, width / block];
    const blocks = tf.reshape(x, [batch * rows, block, columns, block * channels]);
    return tf.reshape(tf.transpose(blocks, [0, 2, 1, 3]), [
      batch,
      rows,
      columns,
      block ** 2 * channels,
    ]);
  });
};

const EnsureShape: Mend = ({rawAttrs}) => {
  const {unknownRank = false, dim = []} = rawAttrs?.shape?.shape ?? {unknownRank: true};
  const wanted = dim.map(({size = 0}) => Number(size));
  return {
    instead([x]) {
      const fits = x.rank === wanted.length && wanted.every((n, i) => n < 0 || n === x.shape[i]);
      if (unknownRank || fits) return x;
      throw new Error(
        `the attribute shape is [${wanted.join()}], but the input's is [${x.shape.join()}]`,
      );
    },
  };
};

/** Without `incompatible_shape_error`, tensors whose shapes do not broadcast are simply unequal. */
const comparison: Mend = (node) => {
  if (boolAttr(node, 'incompatible_shape_error', true)) return;
  const isEqual = node.op === 'Equal';
  return {
    instead([a, b]) {
      const broadcasts = a.shape.every((size, axis) => {
        const other = b.shape[axis + b.rank - a.rank] ?? 1;
        return size === other || size === 1 || other === 1;
      });
      return broadcasts ? (isEqual ? tf.equal : tf.notEqual)(a, b) : tf.scalar(!isEqual);
    },
  };
};

export const missing: Mends = {
  BatchMatMulV3: (node) => ({
    instead: ([a, b]) => tf.matMul(a, b, boolAttr(node, 'adj_x'), boolAttr(node, 'adj_y')),
  }),
  EnsureShape,
  Equal: comparison,
  Erfc: () => ({instead: ([x]) => tf.sub(1, tf.erf(x))}),
  EuclideanNorm: (node) => ({
    instead: ([x, axes]) =>
      tf.sqrt(tf.sum(tf.square(x), [...axes.dataSync()], boolAttr(node, 'keep_dims'))),
  }),
  FakeQuantWithMinMaxArgs,
  FakeQuantWithMinMaxVarsPerChannel: FakeQuant,
  ImageProjectiveTransformV3: ({attrParams}) => {
    attrParams.fillMode.value ??= 'constant';
  },
  NotEqual: comparison,
  PlaceholderWithDefault: () => ({instead: ([x]) => x}),
  ReverseSequence,
  Softsign: () => ({instead: ([x]) => tf.div(x, tf.add(tf.abs(x), 1))}),
  SpaceToDepth,
  TruncateDiv: () => ({
    instead([a, b]) {
      if (a.dtype === 'int32') return truncatedQuotient(a, b);
      const quotient = tf.div(a, b);
      return tf.mul(tf.sign(quotient), tf.floor(tf.abs(quotient)));
    },
  }),
  TruncateMod: Mod,
};
