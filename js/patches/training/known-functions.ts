// Tells which of our losses or metrics a function of `tf.metrics` stands for.
import {tensor2d, tidy} from '@tensorflow/tfjs-core';

import type {LossFunction} from './losses.js';

/** An entry that imports tfjs-layers fills this with the names of `tf.metrics`. */
export const knownFunctions = new Map<unknown, string>();

/** Each function of `tf.metrics` only hands its two arguments on, also when it is minified. */
const HANDS_ON = /^function[ \w$]*\(([\w$]+), ?([\w$]+)\)\s*\{\s*return [^]*\(\1, ?\2\);?\s*\}$/;

/** Three hits, four false alarms, eight misses, and one output that passes any threshold but is not 1. */
const PROBE = [
  ...Array<number[]>(3).fill([1, 1]),
  ...Array<number[]>(4).fill([0, 1]),
  ...Array<number[]>(8).fill([1, 0]),
  [1, 1.25],
];

/** What tfjs gives for the probe. It has no threshold, and pools all columns in R². */
const ANSWERS = {precision: 3 / 7, recall: 3 / 11, r2Score: 1 - (12 + 0.25 ** 2) / 3};

/**
 * The main entry cannot reach `tf.metrics`, and a bundler may have renamed its functions. So it
 * knows the three that need mending by their answers.
 */
export function nameOfMetric(f: LossFunction): string | undefined {
  if (knownFunctions.has(f) || !HANDS_ON.test(String(f))) return knownFunctions.get(f);
  const column = (i: number) =>
    tensor2d(
      PROBE.map((pair) => pair[i]),
      [8, 2],
    );
  try {
    const answer = tidy(() => f(column(0), column(1)).dataSync()[0]);
    return Object.entries(ANSWERS).find(([, value]) => Math.abs(value - answer) < 1e-6)?.[0];
  } catch {
    // It needs other shapes, so it is the user's own.
    return undefined;
  }
}
