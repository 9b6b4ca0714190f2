import type {Tensor} from '@tensorflow/tfjs-core';

import {SPARSE_CROSS_ENTROPY} from '../../autodiff/composites/cross-entropy.js';
import {runComposite, runsFusedKernels} from '../run-composite.js';
import {checker} from './checks.js';

/**
 * `-logSoftmax(logits)[id]` for each row. `logits` has the shape [..., classes], and `ids` and the
 * result have the shape [...]. A negative id is padding, whose loss and gradient are zero.
 */
export function crossEntropy(logits: Tensor, ids: Tensor): Tensor {
  const check = checker('crossEntropy');
  check.tensor(logits, 'logits', 'float32');
  check.tensor(ids, 'ids', 'int32');
  const classes = logits.shape.at(-1) ?? 0;
  check(classes > 0, `logits must have classes, but has shape [${logits.shape.join()}]`);
  check.shape(ids, 'ids', logits.shape.slice(0, -1));
  // Our kernel checks the ids itself, so under jit nothing is read.
  if (!runsFusedKernels()) {
    const id = ids.dataSync().find((value) => value >= classes);
    check(id === undefined, `the id ${id} is out of range for ${classes} classes`);
  }
  return runComposite(SPARSE_CROSS_ENTROPY, {logits, labels: ids}, {})[0];
}
