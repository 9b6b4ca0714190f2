// The cross-entropy of the softmax of each row of logits, with class ids or with rows of labels.
import {
  equal,
  expandDims,
  isFinite,
  less,
  log,
  logicalAnd,
  logicalNot,
  max,
  mul,
  range,
  sub,
  sum,
  where,
} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {runUnrecorded} from '../../runtime/engine.js';
import {compositeRules} from '../composite.js';
import type {Composite} from '../composite.js';
import {kernel} from '../rule.js';
import {multiplyOrZero} from '../rules/slopes.js';
import {exp} from './exp.js';

/** -logSoftmax(logits). On other backends, tfjs's own op has no second derivative. */
function negativeLogs(logits: Tensor): Tensor {
  const largest = runUnrecorded(() => max(logits, -1, true));
  const shifted = sub(logits, largest);
  return sub(log(sum(exp(shifted), -1, true)), shifted);
}

const loss = (name: string, definition: Composite<object>['definition']): Composite<object> => ({
  kernel: name,
  definition,
  savesOutputs: 'last',
  gradients: ({dy, saved, saved: {logits, labels}, ys: [statistics]}) => ({
    logits: () => kernel(`${name}Grad`, {dy, statistics, ...saved}),
    // Ids have no gradient.
    ...(labels.dtype === 'float32' && {
      labels: () => multiplyOrZero(expandDims(dy, -1), negativeLogs(logits)),
    }),
  }),
});

export const CROSS_ENTROPY = loss('CrossEntropy', ({logits, labels}) => {
  const logs = negativeLogs(logits);
  // A class that is masked with a logit of -Infinity adds nothing, unless it has a label.
  const isMasked = runUnrecorded(() => logicalAnd(equal(labels, 0), logicalNot(isFinite(logs))));
  return sum(mul(labels, where(isMasked, 0, logs)), -1);
});

export const SPARSE_CROSS_ENTROPY = loss('SparseCrossEntropy', ({logits, labels}) => {
  const [isPadding, isTarget] = runUnrecorded((): Tensor[] => {
    const ids = expandDims(labels, -1);
    return [less(ids, 0), equal(ids, range(0, logits.shape.at(-1)!, 1, 'int32'))];
  });
  return sum(where(isTarget, negativeLogs(where(isPadding, 0, logits)), 0), -1);
});

export const crossEntropyRules = compositeRules(CROSS_ENTROPY, SPARSE_CROSS_ENTROPY);
