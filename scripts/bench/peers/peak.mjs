// Times as many multiply-adds as a product has, with no loads or stores.
import fs from 'node:fs';
import path from 'node:path';

import {treeFolder} from '../../lib/native.mjs';
import {PRODUCTS} from '../cases/ops.mjs';
import {bestTime} from '../timing.mjs';

/** Of one pass of the loop in wasm/peak_flops.cc. */
const FLOPS_PER_PASS = 96;

/** @returns {Promise<import('../measure.mjs').SetUp>} */
export async function atPeak() {
  const binary = fs.readFileSync(path.join(treeFolder('relaxed'), 'peak_flops.wasm'));
  const {instance} = await WebAssembly.instantiate(binary);
  const loop = /** @type {(...args: number[]) => number} */ (instance.exports.multiply_add);
  return async (row) => {
    const passes = PRODUCTS[row].flops / FLOPS_PER_PASS;
    return async (milliseconds) => ({ms: await bestTime(milliseconds, () => loop(passes, 0.5, 1))});
  };
}
