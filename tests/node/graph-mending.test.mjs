// How graph models are mended: the user's ops, the errors, and what TensorFlow's values cannot show.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {describe, it} from 'node:test';

import {buildSync} from 'esbuild';

import {withGraph, without} from '../support/graph-oracle.mjs';
import {tf} from '../support/node-entry.mjs';

const text = (value) => ({s: btoa(value)});
const list = (...i) => ({list: {i}});
const int32 = (...values) => ['int32', [values.length], values];
const intScalar = (value) => ['int32', [], [value]];
const X = ['float32', [2], [1, -3]];

/** A graph on the input x. Each node is [name, op, inputs, attributes]. */
const graph = (nodes, constants = {}, x = X) => ({
  node: [
    {name: 'x', op: 'Placeholder'},
    ...Object.keys(constants).map((name) => ({name, op: 'Const'})),
    ...nodes.map(([name, op, input, attr]) => ({name, op, input, attr})),
  ],
  constants,
  inputs: {x},
});
const valuesOf = (model, inputs) => tf.tidy(() => [...model.execute(inputs, 'y').dataSync()]);

/** The values of y, for each of some runs of one model. */
async function runs(given, count) {
  let results;
  await withGraph(given, (model, inputs) => {
    results = Array.from({length: count}, () => valuesOf(model, inputs));
  });
  return results;
}
const run = async (given) => (await runs(given, 1))[0];

const SOFTSIGN = graph([['y', 'Softsign', ['x']]]);

it('every model is mended, unless that patch is skipped', async () => {
  assert.ok(tf.backendInfo().patches.includes('graph-every-model'));
  assert.deepEqual(await run(SOFTSIGN), [0.5, -0.75]);
  await without('graph-every-model', () => assert.rejects(run(SOFTSIGN), /Unknown op/));
});

it("the user's op wins, and is the only one that counts as custom", async (t) => {
  // The function is not public, so it is bundled here.
  const source = new URL('../../js/patches/graph-model/model.ts', import.meta.url).pathname;
  const {outputFiles} = buildSync({
    entryPoints: [source],
    bundle: true,
    platform: 'node',
    packages: 'external',
    write: false,
  });
  const module = {};
  new Function('module', 'require', outputFiles[0].text)(module, createRequire(import.meta.url));
  const {customOpsOf} = module.exports;

  t.after(() => tf.deregisterOp('Softsign'));
  await withGraph(SOFTSIGN, (model, inputs) => {
    tf.registerOp('Softsign', (node) => tf.neg(node.inputs[0]));
    assert.deepEqual([valuesOf(model, inputs), customOpsOf(model)], [[0.5, -0.75], []]);
  });
  await withGraph(SOFTSIGN, (model, inputs) => {
    assert.deepEqual([valuesOf(model, inputs), customOpsOf(model)], [[-1, 3], ['Softsign']]);
  });
});

it('a mended model is replayed', (t) =>
  withGraph(SOFTSIGN, (model, inputs) => {
    tf.jit(model);
    for (let i = 0; i < 5; i++) valuesOf(model, inputs);
    const execute = t.mock.method(model.executor, 'execute');
    assert.deepEqual(valuesOf(model, {x: tf.tensor([3, 0])}), [0.75, 0]);
    assert.equal(execute.mock.callCount(), 0, tf.jit.explain(model));
  }));

it('a mended model saves the graph that it was loaded from', () =>
  withGraph(SOFTSIGN, async (model, inputs) => {
    valuesOf(model, inputs);
    const saved = await model.save(tf.io.withSaveHandler(async (artifacts) => artifacts));
    assert.equal(saved.modelTopology.node[1].op, 'Softsign');
  }));

it('KEEP_INTERMEDIATE_TENSORS keeps the mended value', (t) =>
  withGraph(SOFTSIGN, (model, inputs) => {
    tf.env().set('KEEP_INTERMEDIATE_TENSORS', true);
    t.after(() => tf.env().set('KEEP_INTERMEDIATE_TENSORS', false));
    valuesOf(model, inputs);
    assert.deepEqual(model.getIntermediateTensors().y[0].arraySync(), [0.5, -0.75]);
    model.disposeIntermediateTensors();
  }));

it("a mended op runs in each turn of a loop of TensorFlow 1's kind", () => {
  const frame = {frame_name: text('loop')};
  const constant = {...frame, is_constant: {b: true}};
  const nodes = [
    ['enter', 'Enter', ['x'], frame],
    ['bound', 'Enter', ['limit'], constant],
    ['merge', 'Merge', ['enter', 'next']],
    ['more', 'Greater', ['merge', 'bound']],
    ['cond', 'LoopCond', ['more']],
    ['switch', 'Switch', ['merge', 'cond']],
    ['body', 'Softsign', ['switch:1']],
    ['next', 'NextIteration', ['body']],
    ['y', 'Exit', ['switch']],
  ];
  const scalar = (value) => ['float32', [], [value]];
  // The values are 1, 1/2, 1/3 and 1/4.
  return withGraph(graph(nodes, {limit: scalar(0.3)}, scalar(1)), async (model, inputs) => {
    assert.ok(Math.abs((await model.executeAsync(inputs, 'y')).arraySync() - 0.25) < 1e-6);
  });
});

it("a signature may name two of one node's outputs", async () => {
  const {node} = graph([['y', 'Unpack', ['x']]]);
  const outputs = {first: {name: 'y:0'}, second: {name: 'y:1'}};
  const predict = () => {
    const modelTopology = {node, versions: {producer: 1}};
    const weights = {weightSpecs: [], weightData: new ArrayBuffer(0)};
    const model = tf.loadGraphModelSync({modelTopology, signature: {outputs}, ...weights});
    return model.predict(tf.tensor([1, -3])).map((y) => y.arraySync());
  };
  assert.deepEqual(predict(), [1, -3]);
  assert.deepEqual(await without('graph-output-names', predict), [-3, -3]);
});

describe('an error names the node, the op and the attribute', () => {
  const window = {ksize: list(1, 1, 1, 1), strides: list(1, 1, 1, 1), padding: text('VALID')};
  const fusing = (...steps) => ({fused_ops: {list: {s: steps.map(btoa)}}});
  for (const [op, attribute, attributes] of [
    ['Relu', 'ceiling', {ceiling: {f: 1}}],
    ['Softsign', 'ceiling', {ceiling: {f: 1}}],
    ['MaxPool', 'ksize', {...window, ksize: list(1, 1, 1, 2)}],
    ['AvgPool', 'strides', {...window, strides: list(2, 1, 1, 1)}],
    ['Conv2D', 'dilations', {...window, dilations: list(1, 1, 1, 2)}],
    ['MaxPool', 'data_format', {...window, data_format: text('NCHW_VECT_C')}],
    ['_FusedConv2D', 'filter_format', {...window, filter_format: text('OIHW')}],
    ['_FusedConv2D', 'fused_ops', {...window, ...fusing('BiasAdd', 'Add', 'Relu')}],
    ['_FusedMatMul', 'fused_ops', fusing('Relu')],
    ['GatherNd', 'bad_indices_policy', {bad_indices_policy: text('IGNORE')}],
    ['Cast', 'Truncate', {DstT: {type: 'DT_HALF'}, Truncate: {b: true}}],
    ['LeftShift', 'T', {T: {type: 'DT_INT64'}}],
    ['Einsum', 'equation', {equation: text('...a->aa')}],
    ['EnsureShape', 'shape', {shape: {shape: {dim: [{size: 3}]}}}],
    ['StaticRegexReplace', 'pattern', {pattern: text('[[:punct:]]')}],
  ]) {
    it(`${op}, ${attribute}`, async () => {
      const {numTensors} = tf.memory();
      const message = new RegExp(`Node 'y' \\(${op}\\): .*attribute ${attribute} `);
      await assert.rejects(run(graph([['y', op, ['x', 'x'], attributes]])), message);
      assert.equal(tf.memory().numTensors, numTensors);
    });
  }

  it('only with its patch, and only if the node runs', async () => {
    const odd = (name) => [name, 'Relu', ['x'], {ceiling: {f: 1}}];
    assert.deepEqual(await run(graph([odd('unused'), ['y', 'Neg', ['x']]])), [-1, 3]);
    assert.deepEqual(
      await without('graph-unknown-attributes', () => run(graph([odd('y')]))),
      [1, 0],
    );
  });
});

it('ReverseSequence refuses a length past the sequence', async () => {
  const nodes = [['y', 'ReverseSequence', ['x', 'lengths'], {seq_dim: {i: 1}}]];
  const x = ['float32', [2, 1], [1, 2]];
  await assert.rejects(run(graph(nodes, {lengths: int32(2, 1)}, x)), /each from 0 to 1/);
});

describe('random ops', () => {
  const CONSTANTS = {
    shape: int32(64),
    count: intScalar(64),
    low: intScalar(-2),
    high: intScalar(1),
  };
  const INPUTS = {
    Multinomial: ['x', 'count'],
    RandomStandardNormal: ['shape'],
    RandomUniform: ['shape'],
    RandomUniformInt: ['shape', 'low', 'high'],
    TruncatedNormal: ['shape'],
  };
  const drawing = (op, seed, seed2) =>
    graph([['y', op, INPUTS[op], {seed: {i: seed}, seed2: {i: seed2}}]], CONSTANTS, [
      'float32',
      [1, 2],
      [0, 0],
    ]);

  for (const op of Object.keys(INPUTS)) {
    it(`${op} draws anew at each run, and a seed repeats the sequence`, async () => {
      const check = async () => {
        const sequence = await runs(drawing(op, 1, 2), 2);
        assert.notDeepEqual(sequence[0], sequence[1]);
        assert.deepEqual(await runs(drawing(op, 1, 2), 2), sequence);
        assert.notDeepEqual(await run(drawing(op, 1, 3)), sequence[0]);
        assert.notDeepEqual(await run(drawing(op, 0, 0)), await run(drawing(op, 0, 0)));
      };
      await check();
      await without('graph-random-ops', () => assert.rejects(check()));
    });

    it(`${op} draws anew under jit too`, async () => {
      const eager = await runs(drawing(op, 1, 2), 6);
      await withGraph(drawing(op, 1, 2), (model, inputs) => {
        tf.jit(model);
        assert.deepEqual(
          eager.map(() => valuesOf(model, inputs)),
          eager,
        );
      });
    });
  }

  it('RandomUniformInt gives each integer from minval to below maxval equally often', async () => {
    const values = (await runs(drawing('RandomUniformInt', 1, 2), 50)).flat();
    assert.deepEqual(
      [...new Set(values)].sort((a, b) => a - b),
      [-2, -1, 0],
    );
    // A share's standard deviation is 0.008.
    for (const value of [-2, -1, 0]) {
      assert.ok(Math.abs(values.filter((v) => v === value).length / values.length - 1 / 3) < 0.04);
    }
  });
});
