// How a model's graph runs: what each layer is given, and when values are freed.
import assert from 'node:assert/strict';
import {it} from 'node:test';

import {tf} from '../support/node-entry.mjs';
import {
  assertNear,
  chain,
  column,
  holds,
  mendsOnBoth,
  ownLayer,
  times,
  twoHeads,
} from '../support/training.mjs';

/** Its output is the sum of the steps that are not padding, and of its initial state. */
const summing = (options) =>
  tf.layers.simpleRNN({
    units: 1,
    activation: 'linear',
    useBias: false,
    kernelInitializer: 'ones',
    recurrentInitializer: 'ones',
    ...options,
  });
const masking = () => tf.layers.masking({maskValue: 9, inputShape: [3, 1]});
const plusOne = () => times(1, {useBias: true, biasInitializer: 'ones', inputShape: [3, 1]});
const steps = (...values) => tf.tensor(values, [1, 3, 1]);

mendsOnBoth(
  'executor',
  'a mask does not reach another branch',
  () => {
    const inputs = [tf.input({shape: [3, 1]}), tf.input({shape: [3, 1]})];
    const outputs = [summing().apply(masking().apply(inputs[0])), summing().apply(inputs[1])];
    return tf.model({inputs, outputs}).apply([steps(1, 2, 9), steps(1, 2, 4)]);
  },
  [3, 7],
);

holds(
  'a mask enters and leaves a nested model',
  () => [
    chain(masking(), chain(plusOne(), summing())).predict(steps(1, 2, 9)),
    chain(chain(masking(), plusOne()), summing()).predict(steps(1, 2, 9)),
  ],
  [5, 5],
);

holds(
  'an initial state does not reach a later layer',
  () => {
    const inputs = [tf.input({shape: [3, 1]}), tf.input({shape: [1]})];
    const sums = summing({returnSequences: true}).apply(inputs[0], {initialState: inputs[1]});
    const model = tf.model({inputs, outputs: summing().apply(sums)});
    return model.apply([steps(1, 1, 1), column(10)], {training: true});
  },
  [11 + 12 + 13],
);

mendsOnBoth(
  'executor',
  'a layer that was applied with `training` keeps it',
  () => {
    const inputs = tf.input({shape: [1]});
    const telling = () => ownLayer((x, {training}) => x.add(training ? 1 : 0));
    const outputs = [true, false, undefined].map((training) => telling().apply(inputs, {training}));
    const model = tf.model({inputs, outputs});
    return [model.predict(column(0)), model.apply(column(0), {training: true})];
  },
  [1, 0, 0, 1, 0, 1],
);

holds(
  'predict and execute take batches and names',
  () => {
    const model = twoHeads();
    const [x, b] = [column(1, 2, 3), model.outputs[1].name];
    const named = model.execute({[model.inputs[0].name]: x}, [b]);
    return [model.predict(x, {batchSize: 2}), named, model.call(x, null)[0]];
  },
  [1, 2, 3, 2, 4, 6, 2, 4, 6, 1, 2, 3],
);

it('predict frees each tensor after its last use', () => {
  const counts = [];
  const counting = () =>
    ownLayer(
      (x) => {
        counts.push(tf.memory().numTensors);
        return x.add(1);
      },
      {inputShape: [1]},
    );
  const block = () => chain(counting(), counting(), counting());
  assertNear(chain(block(), block(), block(), block()).predict(column(0)), [12]);
  // A block's input lives until the block ends.
  assert.ok(Math.max(...counts) - counts[0] <= 2, String(counts));
});

it("predict does not free a weight that is a layer's output", () => {
  const weight = tf.variable(column(3));
  const model = chain(
    ownLayer(() => weight, {inputShape: [1]}),
    times(2),
  );
  assertNear(model.predict(column(0)), [6]);
  assert.ok(!weight.isDisposed);
});

it('the results of predict can be freed without harm to its input', () => {
  const inputs = tf.input({shape: [1]});
  const x = column(5);
  tf.dispose(tf.model({inputs, outputs: inputs}).predict(x));
  assertNear(x, [5]);
});
