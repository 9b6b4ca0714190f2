// The ops of `keras.ops` that a KerasOp layer runs, by the names of Keras's classes.
import {elementwiseOps} from './elementwise.js';
import {indexingOps} from './indexing.js';
import {movementOps} from './movement.js';
import type {Ops} from './op.js';
import {productOps} from './products.js';
import {reductionOps} from './reductions.js';

export const OPS: Ops = {
  ...elementwiseOps,
  ...indexingOps,
  ...movementOps,
  ...productOps,
  ...reductionOps,
};
