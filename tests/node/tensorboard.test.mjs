// tf.node.summaryFileWriter and tf.node.tensorBoard.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import {describe, it} from 'node:test';

import {exampleFolder, examplesOf, runExample} from '../support/docs.mjs';
import {summariesIn} from '../support/event-files.mjs';
import {temporaryFolder} from '../support/folder.mjs';
import {tf} from '../support/node-entry.mjs';

const {summaryFileWriter, tensorBoard} = tf.node;
const pointsIn = (folder) =>
  summariesIn(folder).map(({tag, step, simpleValue}) => [tag, step, simpleValue]);

describe('summaryFileWriter', () => {
  it('writes scalars at once, to one file for each folder', () => {
    const folder = `${temporaryFolder()}/new`;
    summaryFileWriter(folder).scalar('loss', 0.5, 0);
    summaryFileWriter(`${folder}/`).scalar('größe', tf.scalar(7, 'int32'), 2 ** 40, 'A size');
    assert.deepEqual(pointsIn(folder), [
      ['loss', 0, 0.5],
      ['größe', 2 ** 40, 7],
    ]);
    assert.deepEqual(summariesIn(folder)[1].metadata, {
      plugin: {name: 'scalars'},
      description: 'A size',
    });
  });

  for (const [title, values, buckets] of [
    [
      'values',
      [0, 1, 1.5, 2, 6, 6],
      [
        [0, 2, 3],
        [2, 4, 1],
        [4, 6, 2],
      ],
    ],
    ['one value', [5, 5], [[4.5, 5.5, 2]]],
    [
      'the finite values',
      [NaN, 0, 3, Infinity],
      [
        [0, 1, 1],
        [1, 2, 0],
        [2, 3, 1],
      ],
    ],
    ['nothing', [], []],
  ]) {
    it(`writes a histogram of ${title}`, () => {
      const folder = temporaryFolder();
      summaryFileWriter(folder).histogram('w', tf.tensor1d(values), 4, 3);
      const [{tag, step, metadata, tensor}] = summariesIn(folder);
      assert.deepEqual([tag, step, metadata.plugin.name], ['w', 4, 'histograms']);
      assert.deepEqual(tensor.shape.dim, [{size: buckets.length}, {size: 3}]);
      assert.deepEqual(tensor.doubles ?? [], buckets.flat());
    });
  }

  it('starts a new file if the logs are cleared', () => {
    const folder = temporaryFolder();
    const writer = summaryFileWriter(folder);
    writer.scalar('a', 1, 1);
    fs.rmSync(folder, {recursive: true});
    writer.scalar('a', 2, 1);
    writer.flush();
    assert.deepEqual(pointsIn(folder), [['a', 1, 2]]);
  });

  it('refuses wrong arguments, and writes nothing for them', () => {
    const folder = temporaryFolder();
    const writer = summaryFileWriter(folder);
    assert.throws(() => summaryFileWriter(''), /logdir must be/);
    assert.throws(() => writer.scalar('a', tf.ones([2]), 1), /rank 0/);
    assert.throws(() => writer.scalar('a', 1, 0.5), /step .* must be an integer/);
    assert.throws(() => writer.histogram('a', tf.tensor(['x']), 1), /dtype/);
    assert.throws(() => writer.histogram('a', tf.ones([2]), 1, 0), /buckets must be/);
    assert.throws(() => tensorBoard(folder, {updateFreq: 5}), /updateFreq must be/);
    assert.deepEqual(pointsIn(folder), []);
  });
});

describe('tensorBoard', () => {
  /** The model always predicts 0, so the loss is 9, and on the validation data 1. */
  async function logsOf(args) {
    const folder = temporaryFolder();
    const layer = tf.layers.dense({
      name: 'only',
      inputShape: [1],
      units: 1,
      kernelInitializer: 'zeros',
    });
    const model = tf.sequential({layers: [layer]});
    model.compile({optimizer: tf.train.sgd(0), loss: 'meanSquaredError'});
    const x = tf.ones([4, 1]);
    const callbacks = tensorBoard(folder, args);
    await model.fit(x, x.mul(3), {
      epochs: 3,
      batchSize: 2,
      validationData: [x, x],
      verbose: 0,
      callbacks,
    });
    model.dispose();
    return [pointsIn(`${folder}/train`), pointsIn(`${folder}/val`)];
  }

  it('logs each epoch, with validation in a run of its own', async () => {
    const series = (loss) => [1, 2, 3].map((step) => ['epoch_loss', step, loss]);
    assert.deepEqual(await logsOf(), [series(9), series(1)]);
  });

  it('logs batches and weights if asked', async () => {
    const [train] = await logsOf({updateFreq: 'batch', histogramFreq: 2});
    const stepsOf = (name) => train.filter(([tag]) => tag.startsWith(name)).map(([, step]) => step);
    assert.deepEqual(stepsOf('batch_loss'), [1, 2, 3, 4, 5, 6]);
    assert.deepEqual(
      [stepsOf('only/kernel'), stepsOf('only/bias')],
      [
        [0, 2],
        [0, 2],
      ],
    );
  });
});

it('the example of docs/node.md writes its logs, with no flush', async () => {
  const cwd = exampleFolder();
  await runExample(examplesOf('docs/node.md', 'TensorBoard')[0], {cwd});
  assert.deepEqual(pointsIn(`${cwd}/logs/mine`)[0], ['reward', 1, 0.5]);
  assert.equal(pointsIn(`${cwd}/logs/train`).filter(([tag]) => tag === 'epoch_loss').length, 3);
});
