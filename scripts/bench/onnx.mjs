// Runs a one-node graph on ONNX Runtime Web, in its own layout and with constant filters.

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
 * @param {any} ort onnxruntime-web, which is fetched on demand and so has no types here.
 * @param {any} onnx onnx-proto, likewise.
 * @param {import('./workloads.mjs').Context} context
 * @param {OnnxNode} node
 */
export async function onnxStep(ort, onnx, {tf, uniform}, node) {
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
  return {
    run: () => session.run(feeds),
    async values() {
      const {y} = await session.run(feeds);
      return [outputOrder ? tf.tensor(y.data, y.dims).transpose(outputOrder).dataSync() : y.data];
    },
  };
}
