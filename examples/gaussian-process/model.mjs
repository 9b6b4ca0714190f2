// Regression by a Gaussian process with a squared-exponential kernel, in one dimension.

/** @typedef {import('@tensorflow/tfjs').Tensor} Tensor */

/**
 * @param {typeof import('@tensorflow/tfjs')} tf
 * @param {typeof import('tfjs-backend-wasmgrad').linalg} linalg
 * @param {Tensor} x The points, as a vector.
 * @param {Tensor} y The values that were observed there.
 */
export function gaussianProcess(tf, linalg, x, y) {
  // The parameters are logarithms, so that any step leaves what they stand for positive.
  const parameters = [0, 0, -1].map((start) => tf.variable(tf.scalar(start)));
  const [logLength, logAmplitude, logNoise] = parameters;
  const identity = tf.eye(x.size);
  const variance = (/** @type {Tensor} */ logDeviation) => tf.exp(tf.mul(logDeviation, 2));

  /** @param {Tensor} points Their covariances with x, in a column each. */
  function covariance(points) {
    const squares = tf.squaredDifference(tf.expandDims(x, 1), points);
    return tf.mul(
      tf.exp(tf.mul(squares, tf.div(-0.5, variance(logLength)))),
      variance(logAmplitude),
    );
  }

  /** The Cholesky factor L of the observations' covariance, and L⁻¹ y. */
  function whiten() {
    const factor = linalg.cholesky(tf.add(covariance(x), tf.mul(identity, variance(logNoise))));
    return {factor, whitened: linalg.solveTriangular(factor, y, {lower: true})};
  }

  return {
    parameters,

    /** @returns {import('@tensorflow/tfjs').Scalar} Minus the log likelihood, but for a constant. */
    loss() {
      const {factor, whitened} = whiten();
      const diagonal = tf.sum(tf.mul(factor, identity), 1);
      return tf.add(tf.mul(tf.sum(tf.square(whitened)), 0.5), tf.sum(tf.log(diagonal)));
    },

    /** @param {Tensor} points Where to give the function's mean and standard deviation. */
    predict(points) {
      const {factor, whitened} = whiten();
      const weights = linalg.solveTriangular(factor, covariance(points), {lower: true});
      const unexplained = tf.sub(variance(logAmplitude), tf.sum(tf.square(weights), 0));
      return {mean: tf.dot(whitened, weights), deviation: tf.sqrt(tf.relu(unexplained))};
    },
  };
}
