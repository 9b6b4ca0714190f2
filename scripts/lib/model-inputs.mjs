// Feeds and runs the real graph models. It works in a page too.

/** @typedef {typeof import('@tensorflow/tfjs')} Tf */
/** @typedef {import('@tensorflow/tfjs').GraphModel} GraphModel */
/** @typedef {import('@tensorflow/tfjs').Tensor} Tensor */

/** The height and width for a model that takes any. */
const FREE_SIDE = 256;

/**
 * Inputs that are not images, and declare no shape: rvm's scale and its first recurrent states.
 * @type {Record<string, (tf: Tf) => Tensor>}
 */
const OTHER_INPUTS = {
  downsample_ratio: (tf) => tf.scalar(0.5),
  ...Object.fromEntries(
    ['r1i', 'r2i', 'r3i', 'r4i'].map((name) => [name, (/** @type {Tf} */ tf) => tf.scalar(0)]),
  ),
};

/**
 * The same random images on every backend: floats in [0, 1), or bytes. The batch size is 1.
 * @param {Tf} tf
 * @param {GraphModel} model
 * @returns {Record<string, Tensor>}
 */
export function seededInputs(tf, model) {
  return Object.fromEntries(
    model.inputs.map(({name, shape, dtype}, index) => {
      if (name in OTHER_INPUTS) return [name, OTHER_INPUTS[name](tf)];
      if (!shape) throw new Error(`The input ${name} declares no shape`);
      const sizes = shape.map((size, axis) => (size > 0 ? size : axis === 0 ? 1 : FREE_SIDE));
      const seed = index + 1;
      const image =
        dtype === 'float32'
          ? tf.randomUniform(sizes, 0, 1, 'float32', seed)
          : tf.randomUniformInt(sizes, 0, 256, seed);
      return [name, image];
    }),
  );
}

/**
 * Runs a model. One with control flow or shapes that depend on data has to run asynchronously.
 * @param {GraphModel} model
 * @param {Record<string, Tensor>} inputs
 * @returns {Tensor[] | Promise<Tensor[]>}
 */
export function runModel(model, inputs) {
  try {
    return [model.execute(inputs)].flat();
  } catch (error) {
    if (!String(error).includes('executeAsync')) throw error;
    return model.executeAsync(inputs).then((outputs) => [outputs].flat());
  }
}
