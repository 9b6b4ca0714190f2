// Dropout, noise layers and initializers: their distributions, and what their seeds repeat.
import assert from 'node:assert/strict';
import {beforeEach, it} from 'node:test';

import {tf} from '../support/node-entry.mjs';
import {reload} from '../support/oracle.mjs';
import {itNeeds, without} from '../support/mended.mjs';

const {initializers, layers, random} = tf;
const MANY = [200, 500];
const list = (tensor) => [...tensor.dataSync()];
const inTraining = (layer, x = tf.ones([2, 4, 8])) => layer.apply(x, {training: true});

/** The tolerance is over five standard errors for 100,000 samples of variance 1. */
function assertMoments(x, mean, variance) {
  const measured = tf.moments(x);
  const errors = [list(measured.mean)[0] - mean, list(measured.variance)[0] / variance - 1];
  assert.ok(Math.hypot(...errors) < 0.03, `the moments are off by ${errors}`);
}

beforeEach(() => random.seed(1));

for (const [patch, type, options] of [
  ['dropout', 'dropout', {rate: 0.5}],
  ['dropout', 'spatialDropout1d', {rate: 0.5}],
  ['alpha-dropout', 'alphaDropout', {rate: 0.5}],
  ['gaussian-dropout', 'gaussianDropout', {rate: 0.5}],
  ['gaussian-noise', 'gaussianNoise', {stddev: 1}],
]) {
  const twoDraws = (layer) => [list(inTraining(layer)), list(inTraining(layer))];

  itNeeds(patch, `random.seed repeats ${type}`, () => {
    const [first, again] = [7, 7].map((seed) => {
      random.seed(seed);
      return twoDraws(layers[type](options));
    });
    assert.deepEqual(again, first);
    assert.notDeepEqual(first[0], first[1]);
  });

  itNeeds(patch, `the seed of ${type} repeats a sequence of draws, also after a save`, async () => {
    const layer = layers[type]({...options, seed: 0, inputShape: [4, 8]});
    const [loaded] = (await reload(tf.sequential({layers: [layer]}))).layers;
    const first = twoDraws(layer);
    assert.deepEqual(twoDraws(loaded), first);
    assert.notDeepEqual(first[0], first[1]);
  });
}

it('dropout and Gaussian noise have the moments of their definitions', () => {
  const ones = tf.ones(MANY);
  assertMoments(inTraining(layers.dropout({rate: 0.2}), ones), 1, 0.2 / 0.8);
  assertMoments(inTraining(layers.gaussianDropout({rate: 0.2}), ones), 1, 0.2 / 0.8);
  assertMoments(inTraining(layers.gaussianNoise({stddev: 0.5}), ones), 1, 0.25);
});

itNeeds('alpha-dropout', 'a mean of 0 and a variance of 1 are kept', () => {
  for (const rate of [0.1, 0.5]) {
    assertMoments(inTraining(layers.alphaDropout({rate}), random.normal(MANY)), 0, 1);
  }
});

it('noiseShape shares a draw along an axis, also after a save', async () => {
  for (const type of ['dropout', 'alphaDropout']) {
    const layer = layers[type]({rate: 0.5, noiseShape: [null, 1, 8], inputShape: [4, 8]});
    const [loaded] = (await reload(tf.sequential({layers: [layer]}))).layers;
    const [first, second] = inTraining(loaded).arraySync();
    for (const step of first) assert.deepEqual(step, first[0]);
    assert.notDeepEqual(first, second);
  }
});

itNeeds('random-width', 'it acts only in training, and a layer can follow it', () => {
  const x = random.uniform([2, 3, 100, 2]);
  const model = tf.sequential({
    layers: [
      layers.randomWidth({factor: [0.2, 0.5], inputShape: [3, 100, 2]}),
      layers.conv2d({filters: 1, kernelSize: 1}),
    ],
  });
  assert.deepEqual(model.outputShape, [null, 3, null, 1]);
  assert.deepEqual(list(model.layers[0].apply(x)), list(x));
  const widths = Array.from({length: 20}, () => inTraining(model, x).shape[2]);
  assert.ok(Math.min(...widths) >= 120 && Math.max(...widths) <= 150 && new Set(widths).size > 5);
});

const DRAWING = ['randomUniform', 'randomNormal', 'truncatedNormal', 'heUniform', 'orthogonal'];

for (const type of [...DRAWING, 'glorotNormal']) {
  const draw = (options) => list(initializers[type](options).apply([3, 3]));

  itNeeds('initializer-seed', `random.seed repeats ${type}`, () => {
    const [first, again] = [7, 7].map((seed) => {
      random.seed(seed);
      return [draw(), draw()];
    });
    assert.deepEqual(again, first);
    assert.notDeepEqual(first[0], first[1]);
  });

  it(`${type} keeps tfjs's values for a seed of its own`, async () => {
    for (const seed of [3, 0.5]) {
      assert.deepEqual(draw({seed}), await without('initializer-seed', () => draw({seed})));
    }
  });
}

itNeeds('initializer-seed', '0 is a seed', () => {
  for (const type of DRAWING) {
    const [first, again] = [0, 0].map((seed) => list(initializers[type]({seed}).apply([3, 3])));
    assert.deepEqual(again, first);
  }
});

itNeeds('initializer-zeros', 'a bound or a deviation may be 0', () => {
  assertMoments(initializers.randomUniform({minval: 0, maxval: 0.1}).apply(MANY), 0.05, 0.01 / 12);
  assert.ok(list(initializers.randomUniform({maxval: 0}).apply([100])).every((x) => x <= 0));
  for (const type of ['randomNormal', 'truncatedNormal']) {
    assert.deepEqual(list(initializers[type]({mean: 2, stddev: 0}).apply([2])), [2, 2]);
  }
});

itNeeds(
  'variance-scaling',
  'truncatedNormal has the variance, and tails past a uniform one',
  () => {
    const options = {scale: MANY[0], mode: 'fanIn', distribution: 'truncatedNormal'};
    const x = initializers.varianceScaling(options).apply(MANY);
    assertMoments(x, 0, 1);
    // The cut is at two deviations of the uncut distribution, whose deviation is 1 / 0.8796.
    const [largest] = list(tf.max(tf.abs(x)));
    assert.ok(largest > 2.2 && largest < 2.274, `the largest is ${largest}`);
  },
);

itNeeds('untruncated-normal', 'it has the variance, and tails past two deviations', () => {
  const options = {scale: 4 * MANY[1], mode: 'fanOut', distribution: 'untruncatedNormal'};
  const initializer = initializers.varianceScaling(options);
  const x = tf.div(initializer.apply(MANY), 2);
  assertMoments(x, 0, 1);
  assert.ok(list(tf.max(tf.abs(x)))[0] > 3);
  assert.equal(initializer.getConfig().distribution, 'untruncatedNormal');
});

itNeeds('identity-initializer', 'the matrix need not be square', () => {
  assert.deepEqual(list(initializers.identity({gain: 2}).apply([2, 3])), [2, 0, 0, 0, 2, 0]);
});
