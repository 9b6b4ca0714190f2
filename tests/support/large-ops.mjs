// Calls that are large enough for the thread pool, with sizes that do not divide evenly.
// Each is [the shapes of its float inputs, the op].
export function largeOps(tf, {nn, quantize}) {
  const image = [3, 37, 41, 19];
  const filter = [3, 3, 19, 21];
  const matrix = [301, 517];
  const indices = (count, limit) =>
    tf.tensor1d(
      Int32Array.from({length: count}, (_, i) => (i * 7919) % limit),
      'int32',
    );
  const fusedConv = (x, w, bias) =>
    tf.fused.conv2d({x, filter: w, bias, strides: 1, pad: 'same', activation: 'relu'});
  const attention = (q, kv, options) => [[q, kv, kv], (...xs) => nn.attention(...xs, options)];
  const first = (kernel, inputs, attrs) => tf.engine().runKernel(kernel, inputs, attrs)[0];
  const norm = (kernel, attrs) => (x, scale, offset) =>
    first(kernel, {x, scale, offset}, {epsilon: 0.1, ...attrs});
  return {
    attention: attention([2, 3, 101, 19], [2, 3, 203, 19], {causal: true}),
    'attention, one head of keys': attention([1, 3, 101, 19], [1, 1, 203, 19]),
    'attention, one query': attention([3, 5, 1, 67], [3, 5, 517, 67]),
    ...Object.fromEntries(
      ['int8', 'float16'].flatMap((format) =>
        [1, 3, 37].map((rows) => [
          `matMul of ${rows} rows by ${format}`,
          [
            [
              [rows, 1301],
              [1301, 1117],
            ],
            (a, b) => tf.matMul(a, quantize(b, format)),
          ],
        ]),
      ),
    ),
    matMul: [[matrix, [517, 259]], (a, b) => tf.matMul(a, b)],
    'matMul, deep and transposed': [
      [
        [20011, 9],
        [20011, 13],
      ],
      (a, b) => tf.matMul(a, b, true),
    ],
    'matMul, one row': [
      [
        [1, 1031],
        [1031, 1033],
      ],
      (a, b) => tf.matMul(a, b),
    ],
    'matMul, batched': [
      [
        [37, 33, 35],
        [37, 31, 35],
      ],
      (a, b) => tf.matMul(a, b, false, true),
    ],
    conv2d: [[image, filter], (x, w) => tf.conv2d(x, w, 1, 'same')],
    'conv2d, strided': [[image, filter], (x, w) => tf.conv2d(x, w, 2, 'valid')],
    'conv2d, by XNNPACK': [
      [
        [2, 40, 40, 32],
        [3, 3, 32, 6],
      ],
      (x, w) => tf.conv2d(x, w, 1, 'same'),
    ],
    'conv2d, fused': [[image, filter, [21]], fusedConv],
    depthwiseConv2d: [[image, [3, 3, 19, 1]], (x, w) => tf.depthwiseConv2d(x, w, 1, 'same')],
    conv3d: [
      [
        [2, 9, 11, 13, 5],
        [3, 3, 3, 5, 7],
      ],
      (x, w) => tf.conv3d(x, w, 1, 'same'),
    ],
    maxPool: [[image], (x) => tf.maxPool(x, 3, 2, 'same')],
    avgPool: [[image], (x) => tf.avgPool(x, 3, 1, 'same')],
    batchNorm: [[image, [19], [19]], (x, a, b) => tf.batchNorm(x, a, tf.square(b), b, a)],
    'batch norm in training': [
      [image, [19], [19]],
      norm('BatchNormTraining', {activation: 'relu'}),
    ],
    groupNorm: [[[3, 37, 41, 18], [18], [18]], norm('GroupNorm', {groups: 3})],
    layerNorm: [[matrix, [517], [517]], norm('LayerNorm')],
    rmsNorm: [[matrix, [517]], norm('RmsNorm')],
    'cross-entropy with labels': [
      [matrix, matrix],
      (logits, labels) => first('CrossEntropy', {logits, labels}),
    ],
    'cross-entropy with ids': [
      [matrix],
      (logits) => first('SparseCrossEntropy', {logits, labels: indices(301, 517)}),
    ],
    localResponseNormalization: [[image], (x) => tf.localResponseNormalization(x, 2)],
    resizeBilinear: [[image], (x) => tf.image.resizeBilinear(x, [53, 29])],
    resizeNearestNeighbor: [[image], (x) => tf.image.resizeNearestNeighbor(x, [53, 67])],
    unary: [[matrix], (x) => tf.erf(tf.tanh(tf.sin(tf.exp(x))))],
    'binary, broadcast': [[image, [19], [3, 1, 41, 1]], (x, a, b) => tf.mul(tf.add(x, a), b)],
    'sum of all': [[[1_000_003]], (x) => tf.sum(x)],
    'sum of rows': [[matrix], (x) => tf.sum(x, 1)],
    'sum of columns': [[[100_003, 3]], (x) => tf.sum(x, 0)],
    mean: [[image], (x) => tf.mean(x, [1, 2])],
    max: [[matrix], (x) => tf.max(x, 0)],
    softmax: [[matrix], (x) => tf.softmax(x)],
    logSoftmax: [[matrix], (x) => tf.logSoftmax(x)],
    cumsum: [[matrix], (x) => tf.cumsum(x, 0)],
    topk: [[matrix], (x) => tf.topk(x, 5).values],
    transpose: [[image], (x) => tf.transpose(x, [3, 1, 0, 2])],
    'concat, pad and tile': [
      [matrix],
      (x) =>
        tf.tile(
          tf.pad(tf.concat([x, x], 1), [
            [1, 2],
            [3, 0],
          ]),
          [2, 1],
        ),
    ],
    gather: [[matrix], (x) => tf.gather(x, indices(1009, 301))],
    unsortedSegmentSum: [[matrix], (x) => tf.unsortedSegmentSum(x, indices(301, 17), 17)],
  };
}
