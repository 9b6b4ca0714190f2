// The models whose training step the benchmark times.

/** @typedef {import('./workloads.mjs').Tf} Tf */
/** @typedef {import('@tensorflow/tfjs').Tensor} Tensor */
/** @typedef {import('@tensorflow/tfjs').layers.Layer} Layer */
/** @typedef {() => {kernelInitializer: ReturnType<Tf['initializers']['zeros']>}} Seeded */
/** @typedef {(tf: Tf, seeded: Seeded) => Layer[]} Body */

const CLASSES = 10;

/**
 * One Adam step of a classifier.
 * @param {number[]} shape Of a batch.
 * @param {Body} body
 * @returns {import('./workloads.mjs').Workload}
 */
export function classifier(shape, body) {
  return {
    prepare({tf, uniform}) {
      let seed = 0;
      const seeded = () => ({kernelInitializer: tf.initializers.glorotUniform({seed: ++seed})});
      const model = tf.sequential({
        layers: [
          tf.layers.inputLayer({inputShape: shape.slice(1)}),
          ...body(tf, seeded),
          tf.layers.dense({units: CLASSES, activation: 'softmax', ...seeded()}),
        ],
      });
      const x = uniform(shape);
      const y = tf
        .oneHot(tf.range(0, shape[0], 1, 'int32').mod(CLASSES).toInt(), CLASSES)
        .toFloat();
      const predict = () => /** @type {Tensor} */ (model.apply(x, {training: true}));
      return adamStep(tf, () => tf.metrics.categoricalCrossentropy(y, predict()));
    },
  };
}

/**
 * @param {Tf} tf
 * @param {() => Tensor} losses
 */
function adamStep(tf, losses) {
  const adam = tf.train.adam(1e-4);
  return () => /** @type {Tensor} */ (adam.minimize(() => losses().mean(), true));
}

/** @type {Body} */
export const mlp = (tf, seeded) =>
  [256, 128].map((units) => tf.layers.dense({units, activation: 'relu', ...seeded()}));

/** @type {Body} */
export const lstm = (tf, seeded) => [
  tf.layers.lstm({units: 128, recurrentInitializer: seeded().kernelInitializer, ...seeded()}),
];

/** @type {Body} */
export const cnn = (tf, seeded) => [
  ...[16, 32].flatMap((filters) => [
    tf.layers.conv2d({filters, kernelSize: 3, activation: 'relu', ...seeded()}),
    tf.layers.maxPooling2d({poolSize: 2}),
  ]),
  tf.layers.flatten(),
];

/** @type {Body} */
export const separable = (tf, seeded) => [
  tf.layers.conv2d({filters: 32, kernelSize: 3, strides: 2, ...seeded()}),
  tf.layers.batchNormalization(),
  tf.layers.reLU(),
  tf.layers.depthwiseConv2d({
    kernelSize: 3,
    padding: 'same',
    depthwiseInitializer: seeded().kernelInitializer,
  }),
  tf.layers.conv2d({filters: 64, kernelSize: 1, activation: 'relu', ...seeded()}),
  tf.layers.globalAveragePooling2d({}),
];

/**
 * One Adam step of a pre-norm transformer block.
 * @param {{batch: number, length: number, width: number, heads: number}} sizes
 * @returns {import('./workloads.mjs').Workload}
 */
export function transformer({batch, length, width, heads}) {
  return {
    prepare({tf, uniform}) {
      /** @type {(inputs: number, outputs: number) => (x: Tensor) => Tensor} */
      const linear = (inputs, outputs) => {
        const weights = tf.variable(uniform([inputs, outputs], -0.08, 0.08));
        return (x) => x.matMul(weights);
      };
      const projections = [0, 1, 2].map(() => linear(width, width));
      const mix = linear(width, width);
      const widen = linear(width, 4 * width);
      const narrow = linear(4 * width, width);
      const [x, target] = [0, 1].map(() => uniform([batch * length, width]));

      /** @type {Record<string, (h: Tensor) => Tensor>} */
      const {normalize, attend, gelu} = {
        normalize(h) {
          const {mean, variance} = tf.moments(h, -1, true);
          return h.sub(mean).mul(variance.add(1e-5).rsqrt());
        },
        attend(h) {
          const [q, k, v] = projections.map((project) =>
            project(h).reshape([batch, length, heads, -1]).transpose([0, 2, 1, 3]),
          );
          const scores = q.matMul(k, false, true).mul(Math.sqrt(heads / width));
          return mix(scores.softmax().matMul(v).transpose([0, 2, 1, 3]).reshape(h.shape));
        },
        gelu: (h) => h.mul(0.5).mul(h.mul(Math.SQRT1_2).erf().add(1)),
      };
      return adamStep(tf, () => {
        const h = x.add(attend(normalize(x)));
        return h
          .add(narrow(gelu(widen(normalize(h)))))
          .sub(target)
          .square();
      });
    },
  };
}
