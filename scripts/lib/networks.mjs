// The networks that the memory checks and the benchmark share. They need tfjs-core alone.

/** @typedef {typeof import('@tensorflow/tfjs-core')} Tf */
/** @typedef {import('@tensorflow/tfjs-core').Tensor} Tensor */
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
   * @param {Tensor} filter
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

    /** @param {{images: Tensor4D, labels: Tensor}} batch */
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
  // The peak comes with the largest size, once repeated small ones have filled the weight cache.
  for (const length of [16, 16, 16, side]) tf.tidy(() => predict([length, length]));
  return () => tf.tidy(() => predict([nextSide(), nextSide()]));
}

/**
 * A decoder-only transformer that predicts the next character.
 * @param {Tf} tf
 * @param {{layers: number, width: number, heads: number, context: number, batch: number}} sizes
 * @param {(block: (h: Tensor) => Tensor) => (h: Tensor) => Tensor} wrap Is applied to each block.
 */
export function createGpt(tf, {layers, width, heads, context, batch}, wrap) {
  const characters = 65;
  /** @type {import('@tensorflow/tfjs-core').Variable[]} */
  const variables = [];
  /** @param {number[]} shape */
  const weights = (...shape) => {
    const seed = variables.length + 1;
    variables.push(
      tf.tidy(() => tf.variable(tf.randomUniform(shape, -0.03, 0.03, 'float32', seed))),
    );
    return variables[seed - 1];
  };
  const steps = tf.range(0, context);
  const mask = tf.mul(tf.greater(steps, tf.expandDims(steps, 1)), -1e9);

  /** @param {Tensor} h */
  const normalize = (h) => {
    const {mean, variance} = tf.moments(h, -1, true);
    return tf.mul(tf.sub(h, mean), tf.rsqrt(tf.add(variance, 1e-5)));
  };
  /** @param {Tensor} h */
  const gelu = (h) => tf.mul(tf.mul(h, 0.5), tf.add(tf.erf(tf.mul(h, Math.SQRT1_2)), 1));
  const blocks = Array.from({length: layers}, () => {
    const [project, mix] = [weights(width, 3 * width), weights(width, width)];
    const [widen, narrow] = [weights(width, 4 * width), weights(4 * width, width)];
    return wrap((h) => {
      const [q, k, v] = tf
        .split(tf.matMul(normalize(h), project), 3, 1)
        .map((part) => tf.transpose(tf.reshape(part, [batch, context, heads, -1]), [0, 2, 1, 3]));
      const scores = tf.add(tf.mul(tf.matMul(q, k, false, true), Math.sqrt(heads / width)), mask);
      const attended = tf.transpose(tf.matMul(tf.softmax(scores), v), [0, 2, 1, 3]);
      const mixed = tf.add(h, tf.matMul(tf.reshape(attended, h.shape), mix));
      return tf.add(mixed, tf.matMul(gelu(tf.matMul(normalize(mixed), widen)), narrow));
    });
  });
  const [embedding, positions] = [weights(characters, width), weights(context, width)];
  const [text, next] = [1, 2].map((seed) =>
    tf.randomUniformInt([batch, context], 0, characters, seed),
  );

  function loss() {
    const input = tf.reshape(tf.add(tf.gather(embedding, text), positions), [-1, width]);
    const output = normalize(blocks.reduce((h, block) => block(h), input));
    const targets = tf.oneHot(tf.reshape(next, [-1]), characters, 1, 0, 'float32');
    return /** @type {import('@tensorflow/tfjs-core').Scalar} */ (
      tf.losses.softmaxCrossEntropy(targets, tf.matMul(output, embedding, false, true))
    );
  }
  return {variables, loss};
}
