// Tensors of more than 2 GiB, where a byte offset overflows an int. Two do not fit the heap, so each
// kernel either reads one or writes one.
import assert from 'node:assert/strict';
import {after, before, describe, it} from 'node:test';

import {build, range, total} from '../support/arrays.mjs';
import {tf} from '../support/backend.mjs';
import {assertClose, toArray, toTensor, withoutLeaks} from '../support/tensors.mjs';

// Rows from 32,768 on lie beyond 2 GiB.
const [ROWS, COLUMNS, CHANNELS] = [32_800, 16_384, 8];
const WIDTH = COLUMNS / CHANNELS;
const LAST = ROWS - 1;

const ints = (values, shape) => tf.tensor(values, shape, 'int32');
const asImage = (x) => tf.reshape(x, [1, ROWS, WIDTH, CHANNELS]);

// The large matrix is the sum of a term for its row and one for its column.
const [ofRow, ofColumn] = [(r) => r % 251, (c) => c % CHANNELS];
const at = (r, c) => ofRow(r) + ofColumn(c);
const rowTerms = () => toTensor(build([ROWS, 1], ofRow));
const columnTerms = () => toTensor(build([1, COLUMNS], (_, c) => ofColumn(c)));

/** Checks the first, middle and last two rows of y, seen as a matrix with `rows` rows. */
function assertRows(y, rows, expected) {
  const matrix = tf.reshape(y, [rows, -1]);
  for (const r of new Set([0, rows >> 1, Math.max(rows - 2, 0), rows - 1])) {
    const want = build([1, matrix.shape[1]], (_, c) => expected(r, c), y.dtype);
    assertClose(toArray(tf.slice(matrix, r, 1)), want, 1e-5, `row ${r}`);
  }
}

describe('writing more than 2 GiB', () => {
  const spread = () => tf.tile(rowTerms(), [1, WIDTH]);
  const pixels = () => tf.reshape(spread(), [1, ROWS, WIDTH, 1]);
  const channelTerms = () => tf.reshape(tf.range(0, CHANNELS), [1, 1, 1, CHANNELS]);
  const onlyLast = (r, c) => (r === LAST ? ofColumn(c) : 0);
  const cases = {
    tile: [() => tf.tile(columnTerms(), [ROWS, 1]), (_, c) => ofColumn(c)],
    pad: [
      () =>
        tf.pad(columnTerms(), [
          [LAST, 0],
          [0, 0],
        ]),
      onlyLast,
    ],
    concat: [() => tf.concat(new Array(CHANNELS).fill(spread()), 1), ofRow],
    cast: [
      () => tf.cast(tf.less(rowTerms(), columnTerms()), 'int32'),
      (r, c) => +(ofRow(r) < ofColumn(c)),
    ],
    gather: [() => tf.gather(columnTerms(), tf.zeros([ROWS], 'int32')), (_, c) => ofColumn(c)],
    scatterND: [() => tf.scatterND(ints([[LAST]]), columnTerms(), [ROWS, COLUMNS]), onlyLast],
    oneHot: [() => tf.oneHot(ints(range(ROWS).map(ofRow)), COLUMNS), (r, c) => +(c === ofRow(r))],
    matMul: [() => tf.matMul(rowTerms(), columnTerms()), (r, c) => ofRow(r) * ofColumn(c)],
    conv2d: [
      () => tf.conv2d(pixels(), channelTerms(), 1, 'same'),
      (r, c) => ofRow(r) * ofColumn(c),
    ],
    conv2dTranspose: [
      () => {
        const filter = tf.reshape(channelTerms(), [1, 1, CHANNELS, 1]);
        return tf.conv2dTranspose(pixels(), filter, [1, ROWS, WIDTH, CHANNELS], 1, 'same');
      },
      (r, c) => ofRow(r) * ofColumn(c),
    ],
    resizeNearestNeighbor: [
      () =>
        tf.image.resizeNearestNeighbor(
          tf.reshape(tf.add(rowTerms(), channelTerms()), [1, ROWS, 1, CHANNELS]),
          [ROWS, WIDTH],
        ),
      at,
    ],
  };
  for (const [name, [op, expected]] of Object.entries(cases)) {
    it(name, () => withoutLeaks(() => assertRows(op(), ROWS, expected)));
  }
});

describe('reading more than 2 GiB', () => {
  let x;
  before(() => (x = tf.tidy(() => tf.add(rowTerms(), columnTerms()))));
  after(() => x.dispose());

  const rowSum = (r) => COLUMNS * ofRow(r) + WIDTH * total(range(CHANNELS));
  const rowTermSum = total(range(ROWS).map(ofRow));
  const columnSum = (_, c) => rowTermSum + ROWS * ofColumn(c);
  // Windows of two by two pixels, eight apart.
  const windows = ROWS / 8;
  const windowSum = (r, c) => 2 * (at(8 * r, c) + at(8 * r + 1, c));
  const cases = {
    'add, which made it': [() => x, ROWS, at],
    dataSync: [() => tf.tensor(x.dataSync().slice(-COLUMNS)), 1, (_, c) => at(LAST, c)],
    'sum of rows': [() => tf.sum(x, 1), ROWS, rowSum],
    'sum of columns': [() => tf.sum(x, 0), 1, columnSum],
    mean: [() => tf.mean(x), 1, () => rowTermSum / ROWS + (CHANNELS - 1) / 2],
    argMax: [() => tf.argMax(x, 1), ROWS, () => CHANNELS - 1],
    topk: [() => tf.topk(x, 2).values, ROWS, (r) => at(r, CHANNELS - 1)],
    greater: [() => tf.greater(x, 172), ROWS, (r, c) => +(at(r, c) > 172)],
    slice: [() => tf.slice(x, [0, COLUMNS - CHANNELS]), ROWS, at],
    stridedSlice: [
      () => tf.stridedSlice(x, [LAST, 0], [0, 9], [-LAST + 1, 1]),
      2,
      (r, c) => at(r ? 1 : LAST, c),
    ],
    gather: [() => tf.gather(x, ints([LAST])), 1, (_, c) => at(LAST, c)],
    gatherND: [() => tf.gatherND(x, ints([[LAST, COLUMNS - 1]])), 1, () => at(LAST, COLUMNS - 1)],
    unsortedSegmentSum: [
      () => tf.unsortedSegmentSum(x, tf.zeros([ROWS], 'int32'), 1),
      1,
      columnSum,
    ],
    matMul: [() => tf.matMul(x, tf.ones([COLUMNS, 2])), ROWS, rowSum],
    'matMul, transposed': [() => tf.matMul(tf.ones([2, ROWS]), x), 2, columnSum],
    maxPool: [
      () => tf.maxPool(asImage(x), 2, 8, 'valid'),
      windows,
      (r, c) => Math.max(at(8 * r, c), at(8 * r + 1, c)),
    ],
    avgPool: [() => tf.avgPool(asImage(x), 2, 8, 'valid'), windows, (r, c) => windowSum(r, c) / 4],
    depthwiseConv2d: [
      () => tf.depthwiseConv2d(asImage(x), tf.ones([2, 2, CHANNELS, 1]), 8, 'valid'),
      windows,
      windowSum,
    ],
    conv2d: [
      () => tf.conv2d(asImage(x), tf.ones([2, 2, CHANNELS, 4]), 8, 'valid'),
      windows,
      (r) => total(range(CHANNELS).map((c) => windowSum(r, c))),
    ],
    'the gradient of a filter': [
      () => {
        const inputs = {x: asImage(x), dy: tf.ones([1, windows, WIDTH / 8, 1])};
        const attrs = {strides: 8, pad: 'valid', filterShape: [1, 1, CHANNELS, 1]};
        return tf.engine().runKernel('Conv2DBackpropFilter', inputs, attrs);
      },
      1,
      (_, c) => (WIDTH / 8) * total(range(windows).map((r) => at(8 * r, c))),
    ],
    resizeBilinear: [
      () => tf.image.resizeBilinear(asImage(x), [2, 2], true),
      2,
      (r, c) => at(r * LAST, c),
    ],
    cropAndResize: [
      () => tf.image.cropAndResize(asImage(x), [[0, 0, 1, 1]], [0], [2, 2]),
      2,
      (r, c) => at(r * LAST, c),
    ],
  };
  for (const [name, [op, rows, expected]] of Object.entries(cases)) {
    it(name, () => withoutLeaks(() => assertRows(op(), rows, expected)));
  }
});

it('a tensor may have 2^31 - 1 elements', () => {
  withoutLeaks(() => {
    const size = 2 ** 31 - 1;
    const x = tf.pad(tf.tensor1d([true]), [[size - 1, 0]]);
    assert.deepEqual(tf.slice(x, size - 3).arraySync(), [0, 0, 1]);
    assert.deepEqual(tf.gather(x, ints([size - 1, size - 2])).arraySync(), [1, 0]);
  });
});
