// The dense networks of cases/jobs.mjs in jax-js, on its wasm device and under its jit. In its favour,
// they have no dropout and report no accuracy.
//
// jax-js is fetched on demand, so it has no types here. Each of its functions consumes its
// arguments, and `.ref` keeps one for a later use.
import {jobTimer} from '../timing.mjs';

/** @typedef {{steps: number, learns?: boolean, step: (index: number) => any}} Job */
/** @typedef {{weights: any, bias: any}[]} Network */

/** @type {(jax: any, shape: number[], bound: number) => any} */
const uniform = ({random}, shape, bound) =>
  random.uniform(random.key(shape[0]), shape, {minval: -bound, maxval: bound});

/** @type {(jax: any, widths: number[]) => Network} */
const createNetwork = (jax, widths) =>
  widths.slice(1).map((outputs, i) => ({
    weights: uniform(jax, [widths[i], outputs], Math.sqrt(6 / (widths[i] + outputs))),
    bias: jax.numpy.zeros([outputs]),
  }));

/** @type {(jax: any, network: Network, activation: (h: any) => any, x: any) => any} */
const predict = ({numpy}, network, activation, x) =>
  network.reduce(
    (h, {weights, bias}, i) => numpy.matmul(i > 0 ? activation(h) : h, weights).add(bias),
    x,
  );

/**
 * Steps of Adam.
 * @param {any} jax
 * @param {Network} network
 * @param {any[]} data
 * @param {(network: Network, ...data: any[]) => any} lossOf
 */
function adamStep({jit, numpy, tree, valueAndGrad}, network, data, lossOf) {
  const zeros = () => tree.map(numpy.zerosLike, tree.ref(network));
  /** @type {(decay: number) => (mean: any, value: any) => any} */
  const blend = (decay) => (mean, value) => mean.mul(decay).add(value.mul(1 - decay));
  const update = jit(
    (/** @type {any[]} */ [network, means, squares], /** @type {any[]} */ [rate, ...data]) => {
      const [loss, gradients] = valueAndGrad(lossOf)(tree.ref(network), ...data);
      means = tree.map(blend(0.9), means, tree.ref(gradients));
      squares = tree.map(blend(0.999), squares, tree.map(numpy.square, gradients));
      /** @type {(value: any, mean: any, square: any) => any} */
      const descend = (value, mean, square) =>
        value.sub(mean.mul(rate.ref).div(numpy.sqrt(square).add(1e-7)));
      return [loss, tree.map(descend, network, tree.ref(means), tree.ref(squares)), means, squares];
    },
  );
  let state = [network, zeros(), zeros()];
  let count = 0;
  return () => {
    count++;
    const rate = (1e-3 * Math.sqrt(1 - 0.999 ** count)) / (1 - 0.9 ** count);
    const [loss, ...next] = update(state, [numpy.array(rate), ...tree.ref(data)]);
    state = next;
    return loss;
  };
}

/** @type {(batch: number, widths: number[], steps: number) => (jax: any) => Job} */
const classifier = (batch, widths, steps) => (jax) => {
  const {nn, numpy} = jax;
  const classes = widths[widths.length - 1];
  const labels = numpy.array(Int32Array.from({length: batch}, (_, i) => i % classes));
  const data = [uniform(jax, [batch, widths[0]], 1), nn.oneHot(labels, classes)];
  const step = adamStep(jax, createNetwork(jax, widths), data, (network, x, y) =>
    nn
      .logSoftmax(predict(jax, network, nn.relu, x))
      .mul(y)
      .sum()
      .mul(-1 / batch),
  );
  return {steps, step};
};

/** @type {Record<string, (jax: any) => Job>} */
export const JAX_JS_JOBS = {
  'small/tabular': classifier(32, [16, 64, 32, 3], 50),
  'small/policy'(jax) {
    const {jit, numpy, tree} = jax;
    const network = createNetwork(jax, [8, 64, 64, 4]);
    const act = jit((/** @type {Network} */ network, /** @type {any} */ x) =>
      predict(jax, network, numpy.tanh, x),
    );
    /** @param {number} i */
    const observe = (i) =>
      numpy.array(
        Float32Array.from({length: 8}, (_, k) => (i + k) / 200),
        {shape: [1, 8]},
      );
    return {steps: 200, learns: false, step: (i) => act(tree.ref(network), observe(i))};
  },
  'small/pinn'(jax) {
    const {grad, numpy, tree} = jax;
    /** @type {(f: (t: any) => any) => (t: any) => any} */
    const derivative = (f) => grad((/** @type {any} */ t) => f(t).sum());
    const data = [numpy.linspace(0, 1, 64).reshape([64, 1])];
    const step = adamStep(jax, createNetwork(jax, [1, 32, 32, 1]), data, (network, times) => {
      const u = (/** @type {any} */ t) => predict(jax, tree.ref(network), numpy.tanh, t);
      const residual = derivative(derivative(u))(times.ref).add(u(times).mul(4)).sub(1);
      tree.dispose(network);
      return numpy.square(residual).mean();
    });
    return {steps: 20, step};
  },
  'large/mlp': classifier(64, [784, 256, 128, 10], 10),
};

/** @type {(jax: any) => Promise<import('../measure.mjs').SetUp>} */
export async function onJaxJs(jax) {
  await jax.init('wasm');
  jax.defaultDevice('wasm');
  return async (row) => {
    const job = JAX_JS_JOBS[row](jax);
    return jobTimer(job, () => {
      let result = NaN;
      for (let i = 0; i < job.steps; i++) result = job.step(i).dataSync()[0];
      return result;
    });
  };
}
