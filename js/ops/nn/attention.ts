import type {Tensor} from '@tensorflow/tfjs-core';

import {ATTENTION} from '../../autodiff/composites/attention.js';
import {isPlainObject} from '../../runtime/tree.js';
import {runComposite} from '../run-composite.js';
import {checker} from './checks.js';

export interface AttentionOptions {
  /** Hides the keys after each query, where the last query is aligned with the last key. */
  causal?: boolean;
  /** A bool tensor that broadcasts to [batch, heads, queries, keys]. True means visible. */
  mask?: Tensor | null;
  /** The factor of the scores. By default it is 1 / sqrt(depth). */
  scale?: number;
}

const check = checker('attention');
const OPTIONS = ['causal', 'mask', 'scale'];

function checkInputs(q: Tensor, k: Tensor, v: Tensor): void {
  for (const [name, x] of Object.entries({q, k, v})) {
    check.tensor(x, name, 'float32');
    check(x.rank === 4, `${name} must be [batch, heads, time, depth], but has rank ${x.rank}`);
  }
  const [batch, heads, , depth] = q.shape;
  const [, keyHeads, keys] = k.shape;
  check.shape(k, 'k', [batch, keyHeads, keys, depth]);
  check.shape(v, 'v', [batch, keyHeads, keys, v.shape[3] as number]);
  check(
    heads === 0 || heads % keyHeads === 0,
    `the ${heads} heads of q must be a multiple of the ${keyHeads} of k`,
  );
}

function checkMask(mask: Tensor, scores: number[]): void {
  check.tensor(mask, 'mask', 'bool');
  check(
    mask.rank <= 4 && mask.shape.every((n, i) => n === 1 || n === scores[4 - mask.rank + i]),
    `a mask of shape [${mask.shape.join()}] does not broadcast to [${scores.join()}]`,
  );
}

/**
 * softmax(scale q kᵀ) v, on [batch, heads, time, depth]. k and v may have fewer heads, each shared
 * by consecutive heads of q, and v may have another depth. A query that sees no key gives zeros.
 */
export function attention<T extends Tensor>(
  q: T,
  k: Tensor,
  v: Tensor,
  options: AttentionOptions = {},
): T {
  checkInputs(q, k, v);
  check(
    isPlainObject(options) && Object.keys(options).every((name) => OPTIONS.includes(name)),
    `the options must be an object with no fields but ${OPTIONS.join(', ')}`,
  );
  const {causal = false, mask, scale = 1 / Math.sqrt(q.shape[3] || 1)} = options;
  check(typeof causal === 'boolean', `causal must be a boolean, but is ${causal}`);
  check(
    Number.isFinite(scale) && Number.isFinite(Math.fround(scale)),
    `scale must be a finite number, but is ${scale}`,
  );
  if (mask !== undefined && mask !== null) {
    checkMask(mask, [...q.shape.slice(0, 3), k.shape[2] as number]);
  }
  return runComposite(ATTENTION, {q, k, v, mask: mask ?? undefined}, {scale, causal})[0] as T;
}
