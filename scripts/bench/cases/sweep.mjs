// Many ops and shapes, tiny and odd ones included. tfjs-backend-wasm can run them all.
import {between, call} from './ops.mjs';

/** @typedef {import('./ops.mjs').Input} Input */
/** @typedef {import('./ops.mjs').Op} Op */

/** A step of a tiny op is this many calls, since one is too quick for the clock. */
const TINY_CALLS = 50;
/** It is nearly all JavaScript, which the engine needs this many times as long to optimise. */
const TINY_PATIENCE = 3;

/** @type {typeof call} */
const tiny = (inputs, op) => async (context) => {
  const timer = await call(inputs, op, {calls: TINY_CALLS, unread: true})(context);
  return (milliseconds) => timer(TINY_PATIENCE * milliseconds);
};

/** @type {Record<string, import('../backend.mjs').Case>} */
export const SWEEP = {};

/** @type {(name: string, inputs: Input[], op: Op) => void} */
function add(name, inputs, op) {
  const shapes = inputs.filter(Array.isArray).map((shape) => shape.join('×') || 'scalar');
  const row = `${name} ${shapes.join(', ')}`.trim();
  SWEEP[row] = name.startsWith('tiny/') ? tiny(inputs, op) : call(inputs, op, {unread: true});
}

/** Integers in [0, count). @type {(shape: number[], count: number) => Input} */
const indices =
  (shape, count) =>
  ({tf}) =>
    tf.randomUniformInt(shape, 0, count, 1);
/** @type {(shape: number[]) => Input} */
const booleans =
  (shape) =>
  ({uniform}) =>
    uniform(shape).greater(0);
/** @type {(op: Op) => Op} */
const gradientOf =
  (op) =>
  (tf, x, ...rest) =>
    tf.grad((v) => [op(tf, v, ...rest)].flat()[0])(x);

const ODD = [251, 257];
const IMAGE = [1, 56, 56, 64];
const PHOTO = [1, 224, 224, 3];

// prettier-ignore
const UNARY = /** @type {const} */ ([
  'abs', 'neg', 'floor', 'round', 'sign', 'square', 'sqrt', 'rsqrt', 'reciprocal', 'exp', 'log',
  'sin', 'atan', 'erf', 'tanh', 'relu', 'relu6', 'elu', 'sigmoid', 'softplus', 'isNaN',
  'zerosLike',
]);
for (const op of UNARY) add(`elementwise/${op}`, [between(ODD, 0.1, 3)], (tf, x) => tf[op](x));
for (const op of /** @type {const} */ (['acosh', 'erf', 'reciprocal'])) {
  add(
    `elementwise/gradient of ${op}`,
    [between(ODD, 1.1, 3)],
    gradientOf((tf, x) => tf[op](x)),
  );
}
for (const op of /** @type {const} */ (['add', 'div', 'maximum', 'squaredDifference', 'less'])) {
  for (const other of [ODD, [], [251, 1]])
    add(`elementwise/${op}`, [ODD, other], (tf, a, b) => tf[op](a, b));
}
add('elementwise/add', [[1024, 256], [256]], (tf, x, bias) => tf.add(x, bias));
add('elementwise/mul', [PHOTO, [3]], (tf, a, b) => tf.mul(a, b));
add(
  'elementwise/mul',
  [
    [20000, 2],
    [20000, 1],
  ],
  (tf, a, b) => tf.mul(a, b),
);
add(
  'elementwise/mul',
  [
    [300, 1],
    [1, 300],
  ],
  (tf, a, b) => tf.mul(a, b),
);
add(
  'elementwise/mul',
  [
    [8, 14, 14, 40],
    [8, 1, 1, 40],
  ],
  (tf, a, b) => tf.mul(a, b),
);
add('elementwise/pow', [between(ODD, 0.1, 3), ODD], (tf, a, b) => tf.pow(a, b));
add('elementwise/mod', [between(ODD, 0, 99)], (tf, x) => tf.mod(x, 7));
add('elementwise/floorDiv of ints', [indices(ODD, 999)], (tf, x) =>
  tf.floorDiv(x, tf.scalar(7, 'int32')),
);
add('elementwise/prelu', [IMAGE, [64]], (tf, x, alpha) => tf.prelu(x, alpha));
add('elementwise/clipByValue', [ODD], (tf, x) => tf.clipByValue(x, -0.5, 0.5));
add('elementwise/where', [booleans(ODD), ODD, ODD], (tf, mask, a, b) => tf.where(mask, a, b));
add('elementwise/logicalAnd', [booleans(ODD), booleans(ODD)], (tf, a, b) => tf.logicalAnd(a, b));
add('elementwise/addN', [ODD, ODD, ODD], (tf, ...terms) => tf.addN(terms));
add('elementwise/cast to int32', [between(ODD, 0, 99)], (tf, x) => tf.cast(x, 'int32'));
add('elementwise/cast to float32', [indices(PHOTO, 256)], (tf, x) => tf.cast(x, 'float32'));

/** @type {[number[], number][]} */
const REDUCED = [
  [[65536], 0],
  [[16384, 4], 1],
  [[6000, 10], 1],
  [[20000, 3], 0],
  [[2048, 32], 0],
  [[37, 41, 43], 1],
];
for (const [shape, axis] of REDUCED) {
  for (const op of /** @type {const} */ (['sum', 'max', 'prod', 'argMax'])) {
    add(`reduction/${op} along ${axis} of`, [shape], (tf, x) => tf[op](x, axis));
  }
}
add('reduction/mean of each channel', [[4, 7, 7, 320]], (tf, x) => tf.mean(x, [1, 2]));
add('reduction/moments of rows', [[512, 64]], (tf, x) => tf.moments(x, 1).variance);
add('reduction/min along 1 of', [[30000, 2]], (tf, x) => tf.min(x, 1));
add('reduction/sum of short int rows', [indices([20000, 3], 99)], (tf, x) => tf.sum(x, 1));
add('reduction/any of short rows', [booleans([20000, 3])], (tf, x) => tf.any(x, 1));
add('reduction/all', [booleans(ODD)], (tf, x) => tf.all(x));
for (const shape of [
  [1, 50000],
  [16384, 4],
]) {
  add('reduction/cumsum of rows', [shape], (tf, x) => tf.cumsum(x, 1));
  add('reduction/topk of 3', [shape], (tf, x) => tf.topk(x, 3).values);
}
add('reduction/cumprod of columns', [ODD], (tf, x) => tf.cumprod(x, 0));
add('reduction/topk of all', [[4096]], (tf, x) => tf.topk(x, 4096).values);

for (const shape of [
  [30000, 2],
  [4096, 10],
  [512, 64],
  [1, 50257],
]) {
  add('normalization/softmax', [shape], (tf, x) => tf.softmax(x));
}
add('normalization/logSoftmax', [[4096, 10]], (tf, x) => tf.logSoftmax(x));
for (const shape of [IMAGE, PHOTO]) {
  add('normalization/batchNorm', [shape, between([shape[3]], 0.5, 2)], (tf, x, v) =>
    tf.batchNorm(x, v, v, v, v),
  );
}
add('normalization/localResponse', [[1, 13, 13, 96]], (tf, x) =>
  tf.localResponseNormalization(x, 2),
);

/** @type {[number[], number, number][]} */
const POOLED = [
  [IMAGE, 2, 2],
  [IMAGE, 3, 2],
  [IMAGE, 3, 1],
  [IMAGE, 5, 1],
  [[1, 20, 20, 128], 13, 1],
  [PHOTO, 2, 2],
  [[1, 128, 128, 1], 3, 1],
  [[1, 64, 64, 17], 7, 1],
];
for (const [shape, side, stride] of POOLED) {
  for (const op of /** @type {const} */ (['maxPool', 'avgPool'])) {
    add(`pooling/${op} ${side} by ${stride} of`, [shape], (tf, x) =>
      tf[op](x, side, stride, 'same'),
    );
  }
}
add('pooling/avgPool of all', [[1, 7, 7, 1024]], (tf, x) => tf.avgPool(x, 7, 1, 'valid'));
add('pooling/maxPool of a series', [[8, 1000, 1, 16]], (tf, x) =>
  tf.maxPool(x, [4, 1], [4, 1], 'valid'),
);
add('pooling/maxPool3d', [[1, 16, 16, 16, 8]], (tf, x) => tf.maxPool3d(x, 2, 2, 'valid'));
add(
  'pooling/dilation2d',
  [
    [1, 64, 64, 3],
    [3, 3, 3],
  ],
  (tf, x, w) => tf.dilation2d(x, w, 1, 'same'),
);
add(
  'pooling/gradient of maxPool',
  [[8, 26, 26, 16]],
  gradientOf((tf, x) => tf.maxPool(x, 2, 2, 'valid')),
);
add(
  'pooling/gradient of avgPool',
  [[8, 26, 26, 16]],
  gradientOf((tf, x) => tf.avgPool(x, 2, 2, 'valid')),
);

for (const [shape, order] of [
  [ODD, [1, 0]],
  [
    [30000, 2],
    [1, 0],
  ],
  [PHOTO, [0, 3, 1, 2]],
  [
    [1, 3, 224, 224],
    [0, 2, 3, 1],
  ],
  [
    [8, 64, 4, 16],
    [0, 2, 1, 3],
  ],
  [
    [5, 6, 7, 8, 9],
    [4, 2, 0, 3, 1],
  ],
]) {
  add(`movement/transpose to ${order.join('')} of`, [shape], (tf, x) => tf.transpose(x, order));
}
for (const shape of [IMAGE, PHOTO]) {
  const sides = /** @type {[number, number][]} */ ([
    [0, 0],
    [1, 2],
    [1, 2],
    [0, 0],
  ]);
  add('movement/pad the sides', [shape], (tf, x) => tf.pad(x, sides));
  add('movement/mirrorPad', [shape], (tf, x) => tf.mirrorPad(x, sides, 'reflect'));
  add('movement/pad the channels', [shape], (tf, x) =>
    tf.pad(x, [
      [0, 0],
      [0, 0],
      [0, 0],
      [0, 5],
    ]),
  );
  add('movement/slice a channel', [shape], (tf, x) => tf.slice(x, [0, 0, 0, 1], [-1, -1, -1, 1]));
  add('movement/concat the channels', [shape, shape], (tf, a, b) => tf.concat([a, b], 3));
  add('movement/reverse the channels', [shape], (tf, x) => tf.reverse(x, 3));
}
add('movement/slice rows', [ODD], (tf, x) => tf.slice(x, 10, 200));
add('movement/stridedSlice', [ODD], (tf, x) => tf.stridedSlice(x, [0, 0], ODD, [2, 3]));
add('movement/concat rows', [ODD, ODD], (tf, a, b) => tf.concat([a, b]));
add('movement/split into gates', [[64, 512]], (tf, x) => tf.split(x, 4, 1));
add('movement/stack as pairs', [[30000], [30000]], (tf, a, b) => tf.stack([a, b], 1));
add('movement/unstack time steps', [[16, 40, 32]], (tf, x) => tf.unstack(x, 1));
add('movement/tile a column', [[20000, 1]], (tf, x) => tf.tile(x, [1, 3]));
add('movement/tile a row', [[1, 257]], (tf, x) => tf.tile(x, [251, 1]));
add('movement/depthToSpace', [[1, 64, 64, 12]], (tf, x) => tf.depthToSpace(x, 2));
add('movement/spaceToBatchND', [IMAGE], (tf, x) =>
  tf.spaceToBatchND(
    x,
    [2, 2],
    [
      [0, 0],
      [0, 0],
    ],
  ),
);
add('movement/fill', [], (tf) => tf.fill(ODD, 3));
add('movement/range', [], (tf) => tf.range(0, 50000));

add('indexing/gather rows', [[5000, 64], indices([1000], 5000)], (tf, x, i) => tf.gather(x, i));
add('indexing/gather values', [[50000], indices([20000], 50000)], (tf, x, i) => tf.gather(x, i));
add('indexing/gather columns', [ODD, indices([100], 257)], (tf, x, i) => tf.gather(x, i, 1));
add('indexing/gatherND', [ODD, indices([10000, 2], 251)], (tf, x, i) => tf.gatherND(x, i));
add('indexing/scatterND', [indices([2000, 1], 500), [2000, 16]], (tf, i, x) =>
  tf.scatterND(i, x, [500, 16]),
);
add('indexing/oneHot', [indices([5000], 10)], (tf, i) => tf.oneHot(i, 10));
add('indexing/bincount', [indices([50000], 256)], (tf, i) => tf.bincount(i, [], 256));
add('indexing/unique', [indices([5000], 300)], (tf, i) => tf.unique(i).values);
add('indexing/searchSorted', [({tf}) => tf.linspace(-1, 1, 1000), [10000]], (tf, edges, x) =>
  tf.searchSorted(edges, x),
);
add(
  'indexing/slice 3 of 200,000 strings',
  [({tf}) => tf.tensor1d(Array(200_000).fill('word'))],
  (tf, x) => tf.string.stringToHashBucketFast(tf.slice(x, 1000, 3), 99),
);

/** @type {[number[], [number, number]][]} */
const RESIZED = [
  [PHOTO, [97, 101]],
  [
    [1, 480, 640, 3],
    [256, 256],
  ],
  [
    [1, 64, 64, 3],
    [224, 224],
  ],
  [
    [1, 16, 16, 64],
    [32, 32],
  ],
  [
    [1, 64, 64, 1],
    [256, 256],
  ],
];
for (const [shape, size] of RESIZED) {
  for (const op of /** @type {const} */ (['resizeBilinear', 'resizeNearestNeighbor'])) {
    add(`image/${op} to ${size[0]} of`, [shape], (tf, x) => tf.image[op](x, size));
  }
}
add('image/cropAndResize', [PHOTO], (tf, x) =>
  tf.image.cropAndResize(x, [[0.1, 0.2, 0.7, 0.9]], [0], [96, 96]),
);
add('image/flipLeftRight', [PHOTO], (tf, x) => tf.image.flipLeftRight(x));
add('image/rotateWithOffset', [PHOTO], (tf, x) => tf.image.rotateWithOffset(x, 0.3));
add('image/transform', [PHOTO], (tf, x) =>
  tf.image.transform(x, [[0.9, 0.1, 3, -0.1, 0.9, 5, 0, 0]], 'bilinear'),
);
add('image/nonMaxSuppression', [[2000, 4], [2000]], (tf, boxes, scores) =>
  tf.image.nonMaxSuppression(boxes, scores, 20),
);

for (const [m, k, n] of [
  [1, 1024, 1024],
  [1024, 1024, 1],
  [4, 512, 512],
  [10000, 3, 3],
  [3, 10000, 3],
  [300, 1, 300],
  [97, 101, 103],
  [32, 784, 10],
]) {
  add(
    'product/matMul',
    [
      [m, k],
      [k, n],
    ],
    (tf, a, b) => tf.matMul(a, b),
  );
}
add(
  'product/matMul',
  [
    [2000, 4, 4],
    [2000, 4, 4],
  ],
  (tf, a, b) => tf.matMul(a, b),
);
add('product/dot', [[50000], [50000]], (tf, a, b) => tf.dot(a, b));
add('product/fused', [[32, 128], [128, 64], [64]], (tf, a, b, bias) =>
  tf.fused.matMul({a, b, bias, activation: 'relu'}),
);

/** @type {[number[], number[], number][]} */
const CONVOLVED = [
  [PHOTO, [3, 3, 3, 16], 2],
  [[8, 28, 28, 1], [3, 3, 1, 16], 1],
  [[1, 128, 128, 1], [5, 5, 1, 1], 1],
  [[1, 64, 64, 16], [3, 3, 16, 1], 1],
  [[1, 64, 64, 8], [1, 1, 8, 8], 1],
  [[1, 7, 7, 128], [3, 3, 128, 128], 1],
  [[1, 1, 8000, 1], [1, 63, 1, 4], 1],
  [[1, 5000, 1, 2], [31, 1, 2, 2], 1],
  [[16, 128, 3, 1], [5, 3, 1, 16], 1],
  [[1, 96, 96, 3], [8, 8, 3, 32], 8],
];
for (const [shape, filter, stride] of CONVOLVED) {
  add(`convolution/by ${stride} of`, [shape, filter], (tf, x, w) =>
    tf.conv2d(x, w, stride, 'same'),
  );
}
/** @type {typeof CONVOLVED} */
const DEPTHWISE = [
  [IMAGE, [3, 3, 64, 1], 2],
  [[1, 14, 14, 96], [7, 7, 96, 1], 1],
  [[1, 128, 128, 3], [5, 5, 3, 1], 1],
  [[1, 32, 32, 8], [3, 3, 8, 4], 1],
];
for (const [shape, filter, stride] of DEPTHWISE) {
  add(`convolution/depthwise by ${stride} of`, [shape, filter], (tf, x, w) =>
    tf.depthwiseConv2d(x, w, stride, 'same'),
  );
}
add(
  'convolution/dilated',
  [
    [1, 32, 32, 16],
    [3, 3, 16, 16],
  ],
  (tf, x, w) => tf.conv2d(x, w, 1, 'same', 'NHWC', 2),
);
add(
  'convolution/transposed',
  [
    [1, 16, 16, 16],
    [3, 3, 3, 16],
  ],
  (tf, x, w) => tf.conv2dTranspose(x, w, [1, 32, 32, 3], 2, 'same'),
);
add(
  'convolution/3-D',
  [
    [1, 8, 8, 8, 2],
    [3, 3, 3, 2, 4],
  ],
  (tf, x, w) => tf.conv3d(x, w, 1, 'same'),
);

/** Each is given a 4×4 matrix, and a 4×4 image of two channels. @type {Record<string, Op>} */
const TINY = {
  fill: (tf) => tf.fill([4], 1),
  range: (tf) => tf.range(0, 4),
  scalar: (tf) => tf.scalar(1),
  onesLike: (tf, x) => tf.onesLike(x),
  zerosLike: (tf, x) => tf.zerosLike(x),
  reshape: (tf, x) => tf.reshape(x, [16]),
  cast: (tf, x) => tf.cast(x, 'int32'),
  add: (tf, x) => tf.add(x, x),
  relu: (tf, x) => tf.relu(x),
  sigmoid: (tf, x) => tf.sigmoid(x),
  clipByValue: (tf, x) => tf.clipByValue(x, 0, 1),
  sum: (tf, x) => tf.sum(x, 1),
  mean: (tf, x) => tf.mean(x),
  argMax: (tf, x) => tf.argMax(x, 1),
  cumsum: (tf, x) => tf.cumsum(x, 1),
  topk: (tf, x) => tf.topk(x, 2).values,
  softmax: (tf, x) => tf.softmax(x),
  batchNorm: (tf, x) => tf.batchNorm(x, 0, 1),
  transpose: (tf, x) => tf.transpose(x),
  slice: (tf, x) => tf.slice(x, [1, 1], [2, 2]),
  'slice a row': (tf, x) => tf.slice(x, 1, 1),
  concat: (tf, x) => tf.concat([x, x], 1),
  split: (tf, x) => tf.split(x, 2, 1),
  stack: (tf, x) => tf.stack([x, x]),
  unstack: (tf, x) => tf.unstack(x),
  tile: (tf, x) => tf.tile(x, [2, 2]),
  reverse: (tf, x) => tf.reverse(x, 0),
  pad: (tf, x) =>
    tf.pad(x, [
      [1, 1],
      [1, 1],
    ]),
  gather: (tf, x) => tf.gather(x, [2, 0]),
  oneHot: (tf) => tf.oneHot([2, 0], 3),
  maxPool: (tf, _, image) => tf.maxPool(image, 2, 2, 'valid'),
  avgPool: (tf, _, image) => tf.avgPool(image, 2, 2, 'valid'),
  resizeBilinear: (tf, _, image) => tf.image.resizeBilinear(image, [6, 6]),
  matMul: (tf, x) => tf.matMul(x, x),
};
for (const [name, op] of Object.entries(TINY))
  add(`tiny/${name}`, [between([4, 4], -1, 1), between([1, 4, 4, 2], -1, 1)], op);
add(
  'tiny/conv2d',
  [
    [1, 4, 4, 2],
    [3, 3, 2, 2],
  ],
  (tf, x, w) => tf.conv2d(x, w, 1, 'same'),
);
add(
  'tiny/depthwiseConv2d',
  [
    [1, 4, 4, 2],
    [3, 3, 2, 1],
  ],
  (tf, x, w) => tf.depthwiseConv2d(x, w, 1, 'same'),
);
