// Training and inference loops whose memory is measured. They need tfjs-core alone.

/** @typedef {typeof import('@tensorflow/tfjs-core')} Tf */
/** @typedef {import('@tensorflow/tfjs-core').Tensor4D} Tensor4D */

const CLASSES = 10;

/**
 * Two convolutions with pooling and a dense layer, for images of side by side pixels.
 * @param {Tf} tf
 * @param {number} side A multiple of 4.
 */
export function createTrainer(tf, side) {
  const [first, second, dense, bias] = tf.tidy(() =>
    [[5, 5, 1, 16], [3, 3, 16, 32], [2 * side * side, CLASSES], [CLASSES]].map((shape, seed) =>
      tf.variable(tf.randomUniform(shape, -0.1, 0.1, 'float32', seed + 1)),
    ),
  );
  const optimizer = tf.train.adam(0.001);
  /**
   * @param {Tensor4D} x
   * @param {import('@tensorflow/tfjs-core').Tensor} filter
   */
  const block = (x, filter) =>
    tf.maxPool(tf.relu(tf.conv2d(x, /** @type {Tensor4D} */ (filter), 1, 'same')), 2, 2, 'valid');

  return {
    /** @param {number} size */
    batch: (size) =>
      tf.tidy(() => ({
        images: /** @type {Tensor4D} */ (
          tf.randomUniform([size, side, side, 1], 0, 1, 'float32', size)
        ),
        labels: tf.oneHot(tf.randomUniformInt([size], 0, CLASSES, size), CLASSES, 1, 0, 'float32'),
      })),

    /** @param {{images: Tensor4D, labels: import('@tensorflow/tfjs-core').Tensor}} batch */
    step({images, labels}) {
      const loss = () => {
        const features = tf.reshape(block(block(images, first), second), [images.shape[0], -1]);
        const logits = tf.add(tf.matMul(features, dense), bias);
        return /** @type {import('@tensorflow/tfjs-core').Scalar} */ (
          tf.neg(tf.mean(tf.mul(labels, tf.logSoftmax(logits))))
        );
      };
      tf.tidy(() => void optimizer.minimize(loss, false, [first, second, dense, bias]));
    },
  };
}

/**
 * A network with every kind of cached weights, for images of any size up to `side` by `side`.
 * @param {Tf} tf
 * @param {number} side
 * @returns {() => void} Runs it on the next of a seeded series of random sizes.
 */
export function createPredictor(tf, side) {
  /** @type {[number, number, number, number][]} */
  const shapes = [
    [3, 3, 3, 16],
    [3, 3, 16, 1],
    [1, 1, 16, 32],
    [3, 3, 32, 32],
    [1, 1, 32, 100],
  ];
  const [stem, depthwise, pointwise, square, head] = shapes.map(
    (shape, seed) => /** @type {Tensor4D} */ (tf.randomUniform(shape, -1, 1, 'float32', seed + 1)),
  );
  let state = 1;
  const nextSide = () => 1 + ((state = (state * 48271) % (2 ** 31 - 1)) % side);

  /** @param {number[]} size */
  const predict = ([height, width]) => {
    let x = /** @type {Tensor4D} */ (tf.ones([1, height, width, 3]));
    x = tf.fused.conv2d({x, filter: stem, strides: 2, pad: 'same', activation: 'relu6'});
    x = tf.conv2d(tf.relu6(tf.depthwiseConv2d(x, depthwise, 1, 'same')), pointwise, 1, 'same');
    const pooled = tf.maxPool(tf.conv2d(x, square, 1, 'same'), 3, 2, 'same');
    x = tf.add(x, tf.image.resizeBilinear(pooled, [x.shape[1], x.shape[2]]));
    tf.softmax(tf.matMul(tf.mean(x, [1, 2]), tf.reshape(head, [32, -1]))).dataSync();
  };
  // A warm-up must have seen the largest size.
  tf.tidy(() => predict([side, side]));
  return () => tf.tidy(() => predict([nextSide(), nextSide()]));
}

/**
 * The least memory limit, to within a kilobyte, under which the action succeeds.
 * @param {(bytes: number) => void} setMemoryLimit
 * @param {() => void} action
 */
export function peakBytes(setMemoryLimit, action) {
  let [low, high] = [0, 2 ** 32];
  while (high - low > 1024) {
    const limit = (low + high) / 2;
    setMemoryLimit(limit);
    try {
      action();
      high = limit;
    } catch (error) {
      if (!String(error).includes('out of memory')) throw error;
      low = limit;
    } finally {
      setMemoryLimit(Infinity);
    }
  }
  return high;
}
