// The layers of js/layers that are random in training.
import assert from 'node:assert/strict';
import {beforeEach, describe, it} from 'node:test';

import {wayOf} from '../support/activity.mjs';
import {tf} from '../support/node-entry.mjs';
import {reload} from '../support/oracle.mjs';
import {assertAllClose, sample} from '../support/replay.mjs';
import {toArray} from '../support/tensors.mjs';

const {layers} = tf;
const COUNT = 2000;

beforeEach(() => tf.random.seed(1));

const train = (layer, x) => layer.apply(x, {training: true});
/** COUNT copies of one image with one channel. */
const copies = (rows) => tf.tensor(rows).expandDims(-1).expandDims().tile([COUNT, 1, 1, 1]);
const assertSame = (a, b) => assertAllClose([toArray(a)], [toArray(b)], 'the result');
const fromConfig = (className, config) => {
  const [type, make] = tf.serialization.SerializationMap.getMap().classNameMap[className];
  return make(type, config);
};

/** The values fill the range evenly. */
function assertUniform(x, min, max) {
  const values = Array.from(x.dataSync()).sort((a, b) => a - b);
  for (const share of [0, 0.25, 0.5, 0.75, 1]) {
    const value = (values[Math.round(share * (values.length - 1))] - min) / (max - min);
    assert.ok(Math.abs(value - share) < 0.04, `the quantile ${share} is at ${value} of the range`);
  }
}

/** Each pixel's channels are its own x and y, measured from the middle. */
const GRID = tf
  .stack(tf.meshgrid(tf.range(-5, 6), tf.range(-4, 5)), -1)
  .expandDims()
  .tile([COUNT, 1, 1, 1]);
/** For each image, the x and the y of the point that a pixel was sampled from. */
const sourceOf = (images, x, y) =>
  tf.unstack(images.slice([0, 4 + y, 5 + x], [-1, 1, 1]).reshape([-1, 2]), 1);

const RANDOM = {
  randomBrightness: {factor: 0.2, valueRange: [-1, 1]},
  randomContrast: {factor: 0.2, valueRange: [-1, 1]},
  randomCrop: {height: 4, width: 3},
  randomFlip: {},
  randomRotation: {factor: 0.2},
  randomTranslation: {heightFactor: 0.2, widthFactor: 0.2},
  randomZoom: {heightFactor: 0.2},
  spatialDropout2d: {rate: 0.5},
  stochasticDepth: {dropPathRate: 0.5},
};

for (const [name, options] of Object.entries(RANDOM)) {
  describe(name, () => {
    const x = sample([8, 6, 5, 2], 'x');
    const make = (more) => layers[name]({...options, ...more});

    if (name !== 'randomCrop')
      it('changes nothing in a prediction', () => assertSame(make().apply(x), x));

    it('repeats its draws under a seed of its own, also after a save', async () => {
      const model = tf.sequential({layers: [make({seed: 3, inputShape: [6, 5, 2]})]});
      const loaded = await reload(model);
      assertSame(train(model, x), train(loaded, x));
    });

    if (name !== 'stochasticDepth' && name !== 'spatialDropout2d') {
      it('does the same with the channels first', () => {
        const first = train(
          make({seed: 3, dataFormat: 'channelsFirst'}),
          x.transpose([0, 3, 1, 2]),
        );
        assertSame(first.transpose([0, 2, 3, 1]), train(make({seed: 3}), x));
      });
    }

    it('draws anew in a replayed step, and leaks nothing', async () => {
      const model = tf.sequential({
        layers: [make({inputShape: [6, 5, 2]}), layers.flatten(), layers.dense({units: 1})],
      });
      model.compile({optimizer: tf.train.sgd(0), loss: 'meanSquaredError'});
      const y = tf.zeros([8, 1]);
      const step = () => model.trainOnBatch(x, y);
      await step();
      const before = tf.memory().numTensors;
      const losses = [];
      for (let i = 0; i < 30; i++) losses.push(await step());
      assert.equal(await wayOf(step), 'replayed');
      assert.ok(new Set(losses.slice(-10)).size > 3, `${losses}`);
      model.dispose();
      assert.equal(tf.memory().numTensors, before - 2);
    });
  });
}

it('randomFlip flips half of the images along each axis of its mode', () => {
  const image = copies([
    [0, 1],
    [2, 3],
  ]);
  const SHARES = {
    horizontal: [2, 2, 0, 0],
    vertical: [2, 0, 2, 0],
    horizontalAndVertical: [1, 1, 1, 1],
  };
  for (const [mode, quarters] of Object.entries(SHARES)) {
    const corners = train(layers.randomFlip({mode}), image).slice([0, 0, 0], [-1, 1, 1]);
    const found = quarters.map((_, i) => Math.round(4 * corners.equal(i).mean().arraySync()));
    assert.deepEqual(found, quarters, mode);
  }
});

it('randomBrightness shifts by a share of the range, and clips to it', () => {
  const y = train(layers.randomBrightness({factor: [-0.1, 0.2]}), copies([[100, 255]]));
  assertUniform(y.slice([0, 0, 0], [-1, 1, 1]), 100 - 25.5, 100 + 51);
  assert.equal(y.max().arraySync(), 255);
});

it('randomContrast scales the distance from the mean', () => {
  for (const [factor, min, max] of [
    [0.5, 0.5, 1.5],
    [[0, 0.5], 1, 1.5],
  ]) {
    const y = train(layers.randomContrast({factor}), copies([[101, 99]]));
    assertUniform(y.slice([0, 0, 0], [-1, 1, 1]).sub(100), min, max);
  }
});

it('randomRotation turns counter-clockwise about the middle', () => {
  const image = tf.range(0, 9).reshape([1, 3, 3, 1]);
  const turned = train(layers.randomRotation({factor: [0.25, 0.25]}), image);
  assertSame(turned.flatten(), tf.tensor([2, 5, 8, 1, 4, 7, 0, 3, 6]));
  const [x, y] = sourceOf(train(layers.randomRotation({factor: 0.1}), GRID), 2, 0);
  assertUniform(tf.atan2(y, x), -0.2 * Math.PI, 0.2 * Math.PI);
});

it('randomTranslation moves down and right by shares of the size', () => {
  const layer = layers.randomTranslation({heightFactor: [0, 0.3], widthFactor: 0.2});
  const [x, y] = sourceOf(train(layer, GRID), 0, 0);
  assertUniform(x, -0.2 * 11, 0.2 * 11);
  assertUniform(y, -0.3 * 9, 0);
});

it('the fill mode decides what comes into view', () => {
  const FILLED = {reflect: [2, 1], wrap: [3, 4], nearest: [1, 1], constant: [9, 9]};
  for (const [fillMode, filled] of Object.entries(FILLED)) {
    const options = {heightFactor: 0, widthFactor: [0.5, 0.5], fillMode, fillValue: 9};
    const y = train(layers.randomTranslation(options), tf.tensor([1, 2, 3, 4], [1, 1, 4, 1]));
    assertSame(y.flatten(), tf.tensor([...filled, 1, 2]));
  }
});

it('randomZoom zooms out for a positive factor, and by default alike along both axes', () => {
  const [x, y] = sourceOf(train(layers.randomZoom({heightFactor: [-0.2, 0.5]}), GRID), 1, 1);
  assertUniform(y, 0.8, 1.5);
  assertSame(x, y);
  const layer = layers.randomZoom({heightFactor: 0, widthFactor: 0.3});
  const [wide, high] = sourceOf(train(layer, GRID), 1, 1);
  assertUniform(wide, 0.7, 1.3);
  assertSame(high, tf.ones([COUNT]));
});

describe('randomCrop', () => {
  const image = tf.range(0, 12).reshape([1, 3, 4, 1]);

  it('cuts at every place that fits', () => {
    const layer = layers.randomCrop({height: 2, width: 2});
    const crops = Array.from({length: 100}, () => train(layer, image).dataSync().join());
    const places = [0, 1, 2, 4, 5, 6].map((i) => [i, i + 1, i + 4, i + 5].join());
    assert.deepEqual([...new Set(crops)].sort(), places);
  });

  it('resizes the middle in a prediction, but not in a file of Keras 3', () => {
    const size = {height: 1, width: 1};
    assert.deepEqual(fromConfig('RandomCrop', size).apply(image).arraySync(), [[[[5]]]]);
    assertSame(fromConfig('RandomCrop', {...size, dataFormat: 'channelsLast'}).apply(image), image);
  });
});

it('spatial dropout drops whole channels, and stochastic depth whole samples', () => {
  const DROPS = [
    [layers.spatialDropout2d({rate: 0.2}), [50, 2, 2, 40], [1, 2]],
    [layers.spatialDropout2d({rate: 0.2, dataFormat: 'channelsFirst'}), [50, 40, 2, 2], [2, 3]],
    [layers.spatialDropout3d({rate: 0.2}), [50, 2, 2, 2, 40], [1, 2, 3]],
    [layers.stochasticDepth({dropPathRate: 0.2}), [COUNT, 2, 2], [1, 2]],
  ];
  for (const [layer, shape, together] of DROPS) {
    const y = train(layer, tf.ones(shape));
    assertSame(y.max(together), y.min(together));
    assert.deepEqual([...new Set(y.dataSync())].sort(), [0, 1.25]);
    assert.ok(Math.abs(y.mean().arraySync() - 1) < 0.04);
  }
});

it('a random layer that we lack predicts, keeps its options, and refuses to train', async () => {
  const config = {name: 'hue', inputShape: [2, 2, 3], factor: [0, 0.5], valueRange: [0, 255]};
  const model = await reload(tf.sequential({layers: [fromConfig('RandomHue', config)]}));
  const x = sample([1, 2, 2, 3], 'x');
  assertSame(model.predict(x), x);
  assert.deepEqual(model.layers[0].getConfig().factor, [0, 0.5]);
  assert.throws(() => train(model, x), /The RandomHue layer hue can predict, but not train/);
});
