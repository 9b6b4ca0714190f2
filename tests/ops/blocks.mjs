// Kernels that move spatial blocks to the batch or the channels, and back.
import {indexAt, ones, permute, range, sizeOf} from '../support/arrays.mjs';
import {counting, remap} from '../support/movement.mjs';

/** Changes the spatial part of a shape or an index, which follows the batch. */
const withSpatial = ([, ...rest], batch, blockShape, f) => [
  batch,
  ...rest.map((value, i) => (i < blockShape.length ? f(value, blockShape[i], i) : value)),
];

function spaceToBatch(x, {blockShape, paddings}) {
  const [batch] = x.shape;
  const blocks = (n, block, i) => (paddings[i][0] + n + paddings[i][1]) / block;
  return remap(x, withSpatial(x.shape, batch * sizeOf(blockShape), blockShape, blocks), (index) => {
    const phase = indexAt(blockShape, Math.floor(index[0] / batch));
    const position = (k, block, i) => k * block + phase[i] - paddings[i][0];
    return withSpatial(index, index[0] % batch, blockShape, position);
  });
}

function batchToSpace(x, {blockShape, crops}) {
  const batch = x.shape[0] / sizeOf(blockShape);
  const length = (n, block, i) => n * block - crops[i][0] - crops[i][1];
  return remap(x, withSpatial(x.shape, batch, blockShape, length), (index) => {
    const phase = blockShape.reduce((at, n, i) => at * n + ((index[i + 1] + crops[i][0]) % n), 0);
    const position = (k, block, i) => Math.floor((k + crops[i][0]) / block);
    return withSpatial(index, phase * batch + index[0], blockShape, position);
  });
}

/** Both shapes of a move between space and batch, and the margins between them. */
function sampleBlocks(random) {
  const blockShape = range(random.int(1, 3)).map(() => random.int(1, 3));
  const counts = blockShape.map(() => random.int(1, blockShape.length > 1 ? 3 : 12));
  const margins = blockShape.map((block, i) => {
    const before = random.int(0, Math.min(3, (block * counts[i]) >> 1));
    return [before, random.int(0, Math.min(2, (block * counts[i] - before) >> 1))];
  });
  const batch = random.chance(0.05) ? 0 : random.int(1, 2);
  const rest = range(random.int(0, 2)).map(() => random.int(1, 3));
  const lengths = blockShape.map((block, i) => block * counts[i] - margins[i][0] - margins[i][1]);
  return {
    blockShape,
    margins,
    space: [batch, ...lengths, ...rest],
    batched: [batch * sizeOf(blockShape), ...counts, ...rest],
  };
}

/** Gives a reference that is written for NHWC the other layout too. */
const inEitherLayout =
  (f) =>
  ({x}, {blockSize, dataFormat}) =>
    dataFormat === 'NCHW'
      ? permute(f(permute(x, [0, 2, 3, 1]), blockSize), [0, 3, 1, 2])
      : f(x, blockSize);

function depthToSpace(x, block) {
  const [batch, height, width, channels] = x.shape;
  const depth = channels / block ** 2;
  return remap(x, [batch, height * block, width * block, depth], ([n, row, column, c]) => [
    n,
    Math.floor(row / block),
    Math.floor(column / block),
    ((row % block) * block + (column % block)) * depth + c,
  ]);
}

function spaceToDepth(x, block) {
  const [batch, height, width, depth] = x.shape;
  return remap(x, [batch, height / block, width / block, depth * block ** 2], ([n, i, j, c]) => {
    const [row, column, channel] = indexAt([block, block, depth], c);
    return [n, i * block + row, j * block + column, channel];
  });
}

const sampleDepth = (isDeep) => (random) => {
  const blockSize = random.int(1, 4);
  const dataFormat = random.pick(['NHWC', 'NCHW']);
  const [side, depth] = isDeep ? [1, blockSize ** 2] : [blockSize, 1];
  const plane = [random.int(1, 2) * side, random.int(1, 7) * side];
  const channels = (random.chance(0.05) ? 0 : random.int(1, 3)) * depth;
  const shape = dataFormat === 'NCHW' ? [channels, ...plane] : [...plane, channels];
  return {inputs: {x: random.array([random.int(1, 2), ...shape])}, attrs: {blockSize, dataFormat}};
};

const call = (x, attrs, error) => ({inputs: {x}, attrs, error});

export const rows = [
  {
    kernel: 'SpaceToBatchND',
    sample(random) {
      const {space, blockShape, margins} = sampleBlocks(random);
      return call(random.array(space), {blockShape, paddings: margins});
    },
    reference: ({x}, attrs) => spaceToBatch(x, attrs),
    cases: [
      call(counting(1, 0, 2), {blockShape: [2], paddings: [[1, 3]]}),
      call(counting(2, 1, 2), {blockShape: [4], paddings: [[6, 5]]}),
      call(counting(1, 33, 33, 9), {
        blockShape: [6, 6],
        paddings: [
          [6, 9],
          [6, 9],
        ],
      }),
    ],
    bad: [
      call(ones(1, 3), {blockShape: [2], paddings: [[0, 0]]}, /not divisible/),
      call(ones(1, 3), {blockShape: [0], paddings: [[0, 0]]}, /positive/),
      call(ones(1, 3), {blockShape: [2], paddings: [[-1, 0]]}, /negative/),
      call(ones(1, 3), {blockShape: [3], paddings: []}, /pairs/),
      call(ones(3), {blockShape: [3], paddings: [[0, 0]]}, /too few axes/),
      call(ones(4, 0), {blockShape: [2 ** 30], paddings: [[0, 0]]}, /limit/),
    ],
  },
  {
    kernel: 'BatchToSpaceND',
    sample(random) {
      const {batched, blockShape, margins} = sampleBlocks(random);
      return call(random.array(batched), {blockShape, crops: margins});
    },
    reference: ({x}, attrs) => batchToSpace(x, attrs),
    cases: [
      call(counting(2, 2, 2), {blockShape: [2], crops: [[1, 3]]}),
      call(counting(8, 3, 2), {blockShape: [4], crops: [[6, 5]]}),
      call(counting(36, 6, 6, 9), {
        blockShape: [6, 6],
        crops: [
          [0, 3],
          [0, 3],
        ],
      }),
    ],
    bad: [
      call(ones(3, 1), {blockShape: [2], crops: [[0, 0]]}, /not divisible/),
      call(ones(2, 1), {blockShape: [2], crops: [[2, 1]]}, /do not fit/),
      call(ones(0, 4), {blockShape: [2 ** 30], crops: [[0, 0]]}, /limit/),
    ],
  },
  {
    kernel: 'DepthToSpace',
    sample: sampleDepth(true),
    reference: inEitherLayout(depthToSpace),
    bad: [
      call(ones(1, 1, 1, 6), {blockSize: 2}, /not divisible/),
      call(ones(1, 1, 1, 4), {blockSize: 65536}, /not divisible/),
      call(ones(1, 1, 1, 4), {blockSize: 0}, /positive/),
      call(ones(1, 1, 4), {blockSize: 2}, /rank 4/),
      call(ones(1, 1, 1, 4), {blockSize: 2, dataFormat: 'NWHC'}, /NWHC/),
      call(ones(1, 4, 4, 0), {blockSize: 2 ** 30}, /limit/),
    ],
  },
  {
    kernel: 'SpaceToDepth',
    sample: sampleDepth(false),
    reference: inEitherLayout(spaceToDepth),
    bad: [
      call(ones(1, 2, 3, 1), {blockSize: 2}, /not divisible/),
      call(ones(1, 0, 0, 4), {blockSize: 2 ** 30}, /limit/),
    ],
  },
];
