// The layers of js/layers: their options, their replay, their memory and their names. Their values
// are compared with Keras's in oracle.test.mjs.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import {createRequire} from 'node:module';
import path from 'node:path';
import {describe, it} from 'node:test';

import {root} from '../../scripts/lib/process.mjs';
import {wayOf} from '../support/activity.mjs';
import {floats} from '../support/arrays.mjs';
import {outcomeOfSource} from '../support/child.mjs';
import {examplesOf, runExample} from '../support/docs.mjs';
import {itNeeds} from '../support/mended.mjs';
import {tf} from '../support/node-entry.mjs';
import {cases} from '../support/oracle-check.mjs';
import {build, kerasOp, reload} from '../support/oracle.mjs';
import {assertAllClose, sample, withoutJit} from '../support/replay.mjs';
import {assertClose, toArray} from '../support/tensors.mjs';

const {layers} = tf;
const HEADS = {numHeads: 2, keyDim: 3};
/** A model runs 16 times, and is then recorded twice. */
const UNTIL_REPLAY = 18;

const input = (...shape) => tf.input({shape});
const op = (name, args, config = {}) =>
  kerasOp({name: 'node', op: name, call: JSON.stringify({config, args})});
const X = {input: 0};
const assertSame = (a, b) => assertAllClose([toArray(a)], [toArray(b)], 'the result');

function modelAround(make, ...shape) {
  const x = input(...shape);
  return tf.model({inputs: x, outputs: make(x)});
}

describe('a model of each spec', () => {
  for (const [title, {spec, values}] of cases) {
    if (!/^(attention|added-layers|ops):/.test(title)) continue;
    it(`${title} is replayed to the same values, and leaks nothing`, async () => {
      const before = tf.memory().numTensors;
      const model = await build(spec, undefined, values.ops);
      const xs = spec.inputs.map(({shape}, i) => tf.tidy(() => tf.abs(sample(shape, i))));
      const predict = () => tf.tidy(() => [model.predict(xs)].flat().map(toArray));
      const eager = predict();
      for (let i = 1; i < UNTIL_REPLAY; i++) predict();
      assert.equal(await wayOf(predict), 'replayed');
      assertAllClose(predict(), eager, 'the replay');
      // tfjs wants a layer to be disposed once for each of its calls.
      for (const node of spec.nodes) if ('same' in node) model.getLayer(`mn${node.same}`).dispose();
      model.dispose();
      tf.dispose(xs);
      assert.equal(tf.memory().numTensors, before);
    });
  }
});

describe('attention', () => {
  const x = sample([2, 4, 6], 'x');

  it('trains a transformer block of a real size as it does without jit', async () => {
    const [tokens, labels] = [
      tf.tidy(() => sample([8, 64], 't').mul(50).relu().floor()),
      sample([8, 1], 'y'),
    ];
    const lossesOf = async (isReplayed) => {
      tf.random.seed(1);
      const model = modelAround((ids) => {
        const h = layers.embedding({inputDim: 51, outputDim: 64, maskZero: true}).apply(ids);
        const attention = layers.multiHeadAttention({numHeads: 4, keyDim: 16});
        const dropping = layers.groupQueryAttention({
          numQueryHeads: 4,
          numKeyValueHeads: 2,
          headDim: 16,
          dropout: 0.25,
        });
        const first = attention.apply([h, h], {useCausalMask: true});
        const pooled = layers.globalAveragePooling1d().apply(dropping.apply([first, first]));
        return layers.dense({units: 1}).apply(pooled);
      }, 64);
      model.compile({optimizer: tf.train.sgd(0.1), loss: 'meanSquaredError'});
      const losses = [];
      const step = async () => losses.push(await model.trainOnBatch(tokens, labels));
      for (let i = 0; i <= UNTIL_REPLAY; i++) await step();
      assert.equal(await wayOf(step), isReplayed ? 'replayed' : 'eager');
      return floats(losses);
    };
    const [replayed, eager] = [await lossesOf(true), await withoutJit(() => lossesOf(false))];
    assertClose(replayed, eager, 1e-4, 'the losses');
    assert.ok(eager.data.at(-1) < eager.data[0]);
  });

  it('drops scores only in training, and keeps their mean', () => {
    const attention = layers.attention({dropout: 0.25});
    const ones = tf.ones([1, 200, 1]);
    const scoresOf = (training) =>
      attention.apply([ones, ones], {training, returnAttentionScores: true})[1].mul(200);
    assertSame(scoresOf(false), tf.ones([1, 200, 200]));
    const scores = scoresOf(true);
    assert.ok(Math.abs(scores.equal(0).mean().arraySync() - 0.25) < 0.01);
    assert.ok(Math.abs(scores.mean().arraySync() - 1) < 0.02);
  });

  it('with several heads drops scores after it has returned them', () => {
    const attention = layers.multiHeadAttention({...HEADS, dropout: 0.5});
    const [predicted, trained] = [false, true].map((training) =>
      attention.apply([x, x], {training, returnAttentionScores: true}),
    );
    assertSame(trained[1], predicted[1]);
    assert.throws(() => assertSame(trained[0], predicted[0]));
  });

  it('takes masks as arguments', () => {
    const attention = layers.multiHeadAttention(HEADS);
    const valueMask = tf.tensor([1, 1, 0, 0, 1, 1, 0, 0], [2, 4], 'bool');
    const expected = attention.apply([x, x.slice([0, 0], [2, 2])]);
    assertSame(attention.apply([x, x], {valueMask}), expected);
    assertSame(attention.apply([x, x], {keyMask: valueMask}), expected);
    assert.throws(
      () => attention.apply([x, x], {attentionMask: tf.ones([2, 4, 3])}),
      /mask of the shape \[2,4,3\] does not fit scores of \[2,2,4,4\]/,
    );
  });

  it('gives its scores from inside a nested model', async () => {
    const attention = layers.multiHeadAttention(HEADS);
    const inner = modelAround((h) => attention.apply([h, h], {returnAttentionScores: true}), 4, 6);
    const outer = modelAround((h) => inner.apply(h)[1], 4, 6);
    assert.deepEqual(outer.outputs[0].shape, [null, 2, 4, 4]);
    assertSame((await reload(outer)).predict(x), inner.predict(x)[1]);
  });

  it("has Keras's weights, whose spread follows their true fans", () => {
    const attention = layers.multiHeadAttention({name: 'a', numHeads: 8, keyDim: 16});
    attention.apply([input(5, 64), input(5, 64)]);
    assert.deepEqual(
      attention.weights.map(({originalName}) => originalName),
      ['query', 'key', 'value', 'attention_output'].flatMap((n) => [
        `a/${n}/kernel`,
        `a/${n}/bias`,
      ]),
    );
    const largest = attention.getWeights()[0].abs().max().arraySync();
    assert.ok(Math.abs(largest / Math.sqrt(6 / (64 + 128)) - 1) < 0.01, `${largest}`);
  });

  it("refuses the arguments that tfjs's executor would drop", () => {
    const old = Object.assign(layers.dense({units: 6}), {runsAsTfjs: true});
    const causal = (h) => layers.multiHeadAttention(HEADS).apply([h, h], {useCausalMask: true});
    const model = modelAround((h) => causal(old.apply(h)), 4, 6);
    assert.throws(() => model.predict(x), /useCausalMask cannot be used in a model that keeps/);
  });
});

it('a replay follows a change of an option', async () => {
  const norm = layers.rmsNormalization({inputShape: [2], epsilon: 0});
  const model = tf.sequential({layers: [norm]});
  const predict = () => model.predict(tf.tensor([[3, 3]]));
  for (let i = 0; i < UNTIL_REPLAY; i++) predict();
  assert.equal(await wayOf(predict), 'replayed');
  norm.epsilon = 27;
  assertSame(predict(), tf.tensor([[0.5, 0.5]]));
});

describe('normalization.adapt', () => {
  const rows = [
    [1, 10],
    [3, 30],
  ];
  const expected = tf.tensor([-1, -1, 1, 1], [2, 2]);

  it('works before the layer is in a model, and after', async () => {
    const before = tf.memory().numTensors;
    const [early, late] = [0, 1].map(() => layers.normalization({inputShape: [2]}));
    early.adapt(rows);
    const models = [early, late].map((layer) => tf.sequential({layers: [layer]}));
    late.adapt(rows);
    for (const model of [...models, await reload(models[0])]) {
      tf.tidy(() => assertSame(model.predict(tf.tensor(rows)), expected));
      model.dispose();
    }
    assert.equal(tf.memory().numTensors, before);
  });

  it('refuses samples that do not fit, and keeps its weights', () => {
    const layer = layers.normalization();
    layer.adapt(rows);
    assert.throws(
      () => layer.adapt([[1, 2, 3]]),
      /mean has the shape \[2\], but these inputs need/,
    );
    assert.throws(() => layer.adapt(tf.zeros([0, 2])), /at least one sample/);
    assert.throws(() => layers.normalization({mean: 0, variance: 1}).adapt(rows), /cannot adapt/);
    assertSame(layer.apply(tf.tensor(rows)), expected);
  });
});

it('an op works on sizes that are not known in the graph', () => {
  const slice = (start) => ({class_name: '__slice__', config: {start, stop: null, step: null}});
  const rest = op('GetItem', [X, [slice(null), slice(1), -1]]);
  const model = modelAround((h) => rest.apply(h), null, 2);
  assert.deepEqual(model.outputs[0].shape, [null, null]);
  assert.deepEqual(model.predict(tf.range(0, 6).reshape([1, 3, 2])).arraySync(), [[3, 5]]);
});

it('the activation glu halves the last axis', () => {
  const y = layers.activation({activation: 'glu'}).apply(tf.tensor([[2, 4, 0, Math.log(3)]]));
  assertSame(y, tf.tensor([[1, 3]]));
});

describe('an error names the layer and the fault', () => {
  const name = 'node';
  const ERRORS = [
    [() => layers.multiHeadAttention({name, keyDim: 2}), 'the option numHeads is missing'],
    [() => layers.multiHeadAttention({name, ...HEADS, heads: 2}), 'it has no option heads'],
    [() => layers.multiHeadAttention({name, ...HEADS, dropout: 1}), 'dropout must be in [0, 1)'],
    [() => layers.multiHeadAttention({name, ...HEADS, activityRegularizer: 'l2'}), 'not supported'],
    [() => layers.multiHeadAttention({name, ...HEADS}).apply(input(4, 6)), '2 to 3 inputs'],
    [() => layers.attention({name}).apply([input(4, 6), input(4, 5)]), 'differ in depth'],
    [() => layers.attention({name}).apply([input(4, 6), input(4, 6), input(3, 6)]), 'same steps'],
    [() => layers.attention({name}).apply([input(4, 6), input(4, 6)], {causal: true}), 'causal'],
    [
      () => layers.groupQueryAttention({name, headDim: 2, numQueryHeads: 3, numKeyValueHeads: 2}),
      'must divide',
    ],
    [() => layers.einsumDense({name, equation: 'ab->a', outputShape: 1}), 'equation must be'],
    [
      () => layers.einsumDense({name, equation: 'ab,bc->ac', outputShape: 2, loraRank: 1}),
      'loraRank',
    ],
    [
      () => layers.einsumDense({name, equation: 'ab,bc->ac', outputShape: 2}).apply(input(2, 2)),
      'does not fit',
    ],
    [() => layers.groupNormalization({name}).apply(input(6)), 'must divide 6 channels'],
    [() => layers.rmsNormalization({name}).apply(input(null)), 'must be known'],
    [() => layers.rmsNormalization({name, axis: 1}).apply(input(2, 2)), 'the last axes'],
    [() => layers.normalization({name, mean: 1}), 'both mean and variance'],
    [
      () => layers.normalization({name, mean: [1, 2], variance: [1, 2]}).apply(input(3)),
      'must fit',
    ],
    [() => layers.identity({name, dtype: 'float16'}), 'dtype cannot be "float16"'],
    [() => layers.subtract({name}).apply([input(2), input(3)]), 'do not broadcast'],
    [() => layers.cropping1D({name, cropping: 2}).apply(input(4, 1)), 'leaves nothing'],
    [() => layers.zeroPadding3d({name, padding: [1, 2]}), 'padding must be'],
    [() => layers.upSampling1d({name}).apply(input(4)), 'must have rank 3'],
    [() => layers.depthwiseConv1d({name, kernelSize: 5}).apply(input(4, 1)), 'does not fit'],
    [() => layers.conv1dTranspose({name, filters: 1, kernelSize: 2, padding: 'causal'}), 'padding'],
    [() => layers.discretization({name, binBoundaries: [2, 1]}), 'rising numbers'],
    [() => layers.randomRotation({name, factor: 2}), 'factor must be a number in [-1, 1]'],
    [() => op('FFT', [X]), 'the op FFT of keras.ops is not supported'],
    [() => op('constructor', [X]), 'is not supported'],
    [() => op('Max', [X], {initial: 0}), 'it has no option initial'],
    [() => op('GetItem', [X, {input: 1}]), 'its argument key cannot be a tensor'],
    [() => op('Add', [X, {class_name: '__lambda__', config: {}}]), '__lambda__'],
    [() => op('Add', [X, [[1], [2, 3]]]), 'rows of two lengths'],
    [() => op('Add', [X]).apply(input(2)), 'its argument x2 is missing'],
    [() => op('Add', [X, {input: 1}]).apply(input(2)), 'needs the input 1'],
    [() => op('Cast', [X], {dtype: 'uint8'}).apply(input(2)), 'the dtype "uint8"'],
    [() => op('GetItem', [X, [0, 5]]).apply(input(2)), 'the index 5 is past 2'],
    [() => op('Split', [X], {indices_or_sections: 1e9, axis: 0}).apply(input(2)), 'at most'],
    [() => op('Sum', [X], {axis: 2}).apply(input(2)), 'there is no axis 2'],
  ];
  for (const [action, fault] of ERRORS) {
    it(fault, () =>
      assert.throws(
        action,
        ({message}) => / layer node: /.test(message) && message.includes(fault),
      ),
    );
  }
});

describe("a user's class with one of our names", () => {
  const USER = `
    class Own extends stock.layers.Layer {
      static className = 'Subtract';
      computeOutputShape([shape]) { return shape; }
      call([a, b]) { runs++; return stock.sub(b, a); }
    }
    stock.serialization.registerClass(Own);`;
  const OURS = `const tf = await import('tfjs-backend-wasmgrad/node');`;
  const program = (...parts) => `
    import * as stock from '@tensorflow/tfjs';
    import {publish} from './tests/support/exercise.mjs';
    let runs = 0;
    const artifactsOf = async (layer) => {
      const inputs = [0, 1].map(() => stock.input({shape: [1]}));
      let saved;
      await stock.model({inputs, outputs: layer.apply(inputs)}).save({save: async (a) => (saved = a)});
      return JSON.parse(JSON.stringify({modelTopology: saved.modelTopology}));
    };
    ${parts.join('\n')}
    const results = [];
    for (const layer of [new Own({}), tf.layers.subtract()]) {
      const model = await tf.loadLayersModel(tf.io.fromMemory(await artifactsOf(layer)));
      const predict = () => model.predict([tf.tensor([[5]]), tf.tensor([[2]])]).dataSync()[0];
      results.push(Array.from({length: 30}, predict).at(-1));
    }
    publish({results, runs});`;

  for (const [order, parts] of Object.entries({first: [USER, OURS], last: [OURS, USER]})) {
    it(`keeps its models and is not replayed, if it is registered ${order}`, async () => {
      assert.deepEqual(await outcomeOfSource(program(...parts)), {results: [-3, 3], runs: 30});
    });
  }
});

itNeeds(
  'saved-class-names',
  'the layer Identity loads, though an initializer has its name',
  async () => {
    const inner = layers.timeDistributed({layer: layers.identity(), inputShape: [1, 1]});
    const model = await reload(tf.sequential({layers: [inner, layers.identity()]}));
    assert.deepEqual(model.predict(tf.tensor([[[7]]])).arraySync(), [[[7]]]);
    assert.equal(model.layers[1].getClassName(), 'Identity');
  },
);

it('the main entry alone says which entry has a layer', async () => {
  const modelTopology = modelAround((h) => layers.rmsNormalization().apply(h), 2).toJSON();
  const {message} = await outcomeOfSource(`
    import * as tf from '@tensorflow/tfjs';
    import 'tfjs-backend-wasmgrad';
    import {publish} from './tests/support/exercise.mjs';
    const source = tf.io.fromMemory({modelTopology: ${modelTopology}});
    await tf.loadLayersModel(source).catch(({message}) => publish({message}));`);
  assert.match(message, /Unknown layer: RMSNormalization from tfjs-backend-wasmgrad\/tfjs/);
});

it('docs/layers.md lists every factory, and its examples run', async () => {
  const page = fs.readFileSync(path.join(root, 'docs/layers.md'), 'utf8');
  const stock = createRequire(import.meta.url)('@tensorflow/tfjs').layers;
  const isListed = (name) => name in stock || page.includes(`\`${name}\``);
  assert.deepEqual(
    Object.keys(layers).filter((name) => !isListed(name)),
    [],
  );
  await runExample(examplesOf('docs/layers.md').join('\n'));
});

it('logaddexp keeps a number beside a huge negative one', () => {
  const a = tf.tensor([[1.5, 1.5, -Infinity, Infinity, 0]]);
  const b = tf.tensor([[-1e9, -Infinity, -Infinity, Infinity, 0]]);
  const sums = op('Logaddexp', [X, {input: 1}]).apply([a, b]);
  assertSame(sums, tf.tensor([[1.5, 1.5, -Infinity, Infinity, Math.LN2]]));
});

it('roll without an axis adds up its shifts, as NumPy does', () => {
  const rolled = op('Roll', [X], {shift: [3, -1]}).apply(tf.range(0, 6).reshape([2, 3]));
  assertSame(rolled, tf.tensor([4, 5, 0, 1, 2, 3], [2, 3]));
});
