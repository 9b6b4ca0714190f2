// Turns the option `classWeight` into a weight for each sample.
import {argMax, clone, tensor1d, tidy} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {perOutput} from './objective.js';
import type {ForOutputs} from './objective.js';
import type {Batch} from './steps.js';
import type {Model} from './types.js';

/** The weight of each class, by its number. */
type Table = Record<number, number | null | undefined>;
export type ClassWeight = ForOutputs<Table | null> | null | undefined;

async function weightsOf(labels: Tensor, table: Table): Promise<Float32Array> {
  if (labels.rank !== 1 && labels.rank !== 2) {
    throw new Error(`classWeight needs labels of rank 1 or 2, but they have rank ${labels.rank}`);
  }
  const isOneHot = (labels.shape[1] ?? 1) > 1;
  const classes = tidy(() => (isOneHot ? argMax(labels, 1) : clone(labels)));
  const numbers = await classes.data().finally(() => classes.dispose());
  return Float32Array.from(numbers, (number) => {
    const weight = table[number];
    if (weight !== null && weight !== undefined) return weight;
    throw new Error(`classWeight lacks the class ${number}, which is in the labels`);
  });
}

/** The weights for each output, or nothing if there are none at all. */
export async function classWeightsFor(
  model: Model,
  given: ClassWeight,
  labels: Tensor[],
): Promise<Batch> {
  if (!given || (Array.isArray(given) && given.length === 0)) return [];
  const isOneTable = Object.values(given).some((entry) => typeof entry === 'number');
  const tables = perOutput(isOneTable ? [given as Table] : given, model, 'classWeight');
  const values = await Promise.all(
    tables.map(async (table, i) => table && weightsOf(labels[i], table)),
  );
  return values.map((weights) => (weights ? tensor1d(weights) : undefined));
}
