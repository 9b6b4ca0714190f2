// What every way of loading the package must be able to do. It runs in Node, pages and workers, on
// the `tf` that it is given, and returns plain data for outcome.mjs to judge.

/** Tells horizontal bars from vertical ones. */
function train(tf) {
  const [count, side] = [32, 8];
  const pixels = new Float32Array(count * side * side).map((_, i) => {
    const image = Math.floor(i / side ** 2);
    const across = image % 2 ? i % side : Math.floor(i / side) % side;
    return Number(across === (image >> 1) % side);
  });
  const images = tf.tensor(pixels, [count, side, side, 1]);
  const labels = tf.tensor(Array.from({length: count}, (_, i) => [i % 2, 1 - (i % 2)]));
  const filter = tf.variable(tf.randomNormal([3, 3, 1, 8], 0, 0.3, 'float32', 1));
  const weights = tf.variable(tf.randomNormal([4 * 4 * 8, 2], 0, 0.1, 'float32', 2));
  const loss = () => {
    const features = tf.maxPool(tf.relu(tf.conv2d(images, filter, 1, 'same')), 2, 2, 'valid');
    const logits = tf.matMul(tf.reshape(features, [count, -1]), weights);
    return tf.losses.softmaxCrossEntropy(labels, logits);
  };
  const optimizer = tf.train.adam(0.03);
  return Array.from({length: 30}, () => optimizer.minimize(loss, true).dataSync()[0]);
}

export async function exercise(tf, api, name = 'wasmgrad') {
  if (!(await tf.setBackend(name))) return {info: api.backendInfo()};
  const x = [1.25, 2, 3];
  const gradient = (op) => [
    ...tf
      .grad((t) => op(t))(tf.tensor(x))
      .dataSync(),
  ];
  // Large enough for the thread pool, and for the heap to grow under it.
  const product = tf.matMul(tf.ones([1024, 96]), tf.fill([96, 1024], 0.5));
  return {
    x,
    gradients: [tf.acosh, tf.erf, tf.reciprocal].map(gradient),
    productValues: [...new Set(product.dataSync())],
    losses: train(tf),
    backend: tf.getBackend(),
    info: api.backendInfo(),
  };
}

/** How a page, a worker or a process hands over its result. */
export function publish(outcome) {
  console.log(`outcome ${JSON.stringify(outcome)}`);
}
