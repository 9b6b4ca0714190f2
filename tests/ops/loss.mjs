import {build, ones, range, strings, total, zip} from '../support/arrays.mjs';
import {FUSED} from '../support/elementwise.mjs';

export const rows = [
  {
    kernel: 'LogSigmoidGrad',
    sample(random) {
      const shape = random.shape();
      return {inputs: {dy: random.floats(shape), x: random.floats(shape, -20, 20)}};
    },
    reference: ({dy, x}) => zip([dy, x], (upstream, value) => upstream / (1 + Math.exp(value))),
    bad: [{inputs: {dy: ones(1), x: strings(['a'])}, error: /x must be/}],
    noGradient: FUSED,
  },
  {
    kernel: 'SoftmaxCrossEntropyGrad',
    sample(random) {
      const shape = random.shape(1, 4);
      return {
        inputs: {
          dy: random.floats(shape.slice(0, -1)),
          labels: random.array(shape, ['float32', 'float32', 'int32', 'bool']),
          logProbabilities: random.floats(shape, -6, 0),
        },
      };
    },
    reference: ({dy, labels, logProbabilities}) =>
      build(labels.shape, (...index) => {
        const row = index.slice(0, -1);
        const sum = total(range(labels.shape.at(-1)).map((i) => labels.get(...row, i)));
        const p = Math.exp(logProbabilities.get(...index));
        return dy.get(...row) * (p * sum - labels.get(...index));
      }),
    bad: [
      {inputs: {dy: ones(), labels: ones(), logProbabilities: ones()}, error: /rank/},
      {inputs: {dy: ones(3), labels: ones(2, 3), logProbabilities: ones(2, 3)}, error: /dy/},
      {inputs: {dy: ones(2), labels: ones(2, 3), logProbabilities: ones(2, 2)}, error: /logProb/},
    ],
    noGradient: FUSED,
  },
];
