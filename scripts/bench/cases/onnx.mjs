// Runs a one-node graph on ONNX Runtime Web, in its own layout and with constant filters.
import {bestTime, sample} from '../timing.mjs';

/**
 * @typedef {object} OnnxNode
 * @property {string} type
 * @property {number[][]} shapes Of the inputs, as tfjs has them.
 * @property {Record<string, number | number[]>} [attributes]
 * @property {number[][]} [inputOrders] The permutations from tfjs's layouts to ONNX's.
 * @property {number[]} [outputOrder] And the one back.
 */

// From onnx.proto: TensorProto.FLOAT, and AttributeProto.INT and INTS.
const [FLOAT, INT, INTS] = [1, 2, 7];

/**
 * @param {any[]} packages onnxruntime-web and onnx-proto, which are fetched on demand, untyped.
 * @param {import('../measure.mjs').Context} context
 * @param {OnnxNode} node
 */
export async function timeOnnx([ort, onnx], {tf, uniform, milliseconds}, node) {
  const {type, shapes, attributes = {}, inputOrders, outputOrder} = node;
  const [a, b] = shapes.map((shape, i) => {
    const x = inputOrders ? uniform(shape).transpose(inputOrders[i]) : uniform(shape);
    return new ort.Tensor('float32', x.dataSync(), x.shape);
  });
  /** @param {string} name */
  const declare = (name) => ({name, type: {tensorType: {elemType: FLOAT}}});
  const feeds = type === 'Conv' ? {a} : {a, b};
  const attribute = Object.entries(attributes).map(([name, value]) =>
    Array.isArray(value) ? {name, type: INTS, ints: value} : {name, type: INT, i: value},
  );
  const graph = {
    node: [{opType: type, input: ['a', 'b'], output: ['y'], attribute}],
    input: Object.keys(feeds).map(declare),
    initializer: feeds.b ? [] : [{name: 'b', dataType: FLOAT, dims: b.dims, floatData: b.data}],
    output: [declare('y')],
  };
  const model = onnx.ModelProto.encode({irVersion: 8, opsetImport: [{version: 17}], graph});
  ort.env.wasm.numThreads = 1;
  const session = await ort.InferenceSession.create(model.finish());
  const {y} = await session.run(feeds);
  const values = sample([
    outputOrder ? tf.tensor(y.data, y.dims).transpose(outputOrder).dataSync() : y.data,
  ]);
  return {ms: await bestTime(milliseconds, () => session.run(feeds)), samples: [values, values]};
}
