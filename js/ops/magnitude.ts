import {mul, sign} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

/**
 * The absolute value with Keras's slope at zero, which is 0. `tf.abs` keeps tfjs's slope of -1,
 * since the usual formula for a sigmoid's cross-entropy needs that at a logit of zero.
 */
export const magnitude = (x: Tensor): Tensor => mul(x, sign(x));
