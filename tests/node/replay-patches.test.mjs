// The patches that replay a model, on and off. The tests of jit cover replays in depth.
import {graphTopology} from '../support/graphs.mjs';
import {mends} from '../support/mended.mjs';
import {tf} from '../support/node-entry.mjs';
import {chain, column, compiled, times} from '../support/training.mjs';

/** Its weight is 2. */
const productGraph = () =>
  tf.loadGraphModelSync({
    modelTopology: graphTopology(['w'], [['y', 'MatMul', ['x', 'w']]]),
    weightSpecs: [{name: 'w', shape: [1, 1], dtype: 'float32'}],
    weightData: Float32Array.of(2).buffer,
  });

/** The result of a call after many others, and how many kernels its JavaScript has asked for. */
function lateCall(call) {
  for (let i = 0; i < 20; i++) tf.tidy(() => void call());
  const engine = tf.engine();
  const {runKernel} = engine;
  let count = 0;
  engine.runKernel = (name, ...args) => {
    if (/MatMul/.test(name)) count++;
    return runKernel.call(engine, name, ...args);
  };
  try {
    return [call().arraySync(), count];
  } finally {
    engine.runKernel = runKernel;
  }
}

mends(
  'replay',
  'a layers model with a regulariser runs no JavaScript',
  () => {
    const model = compiled(chain(times(2, {kernelRegularizer: tf.regularizers.l2({l2: 1})})));
    return lateCall(() => model.evaluate(column(3), column(5)));
  },
  [5, 0],
);

mends(
  'graph-replay',
  'a graph model runs no JavaScript',
  () => {
    const model = productGraph();
    return lateCall(() => model.predict(column(3)));
  },
  [[[6]], 0],
);
