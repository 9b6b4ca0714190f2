// Runs a graph with tfjs's own executor. A model that tfjs saved needs that if its masks went other
// ways than Keras's, because it was trained so: see docs/saved-models.md.
import type {Tensor} from '@tensorflow/tfjs-core';

import {whileReplaced} from '../../runtime/replace.js';
import {prototypeOf} from '../patch.js';
import type {CallArguments, Model} from './types.js';

/** While this is active, every layer uses masks and passes them on as it does in tfjs. */
export const stockRun = {isActive: false};

export function withStockRun<T>(isActive: boolean, action: () => T): T {
  return whileReplaced(stockRun, 'isActive', () => isActive, action);
}

/** As in tfjs, all the layers share the object `kwargs`, and write to it. */
export function runAsTfjs(
  graph: Pick<Model, 'inputs' | 'outputs'>,
  inputs: Tensor[],
  kwargs: CallArguments | undefined,
): Tensor[] {
  const container = Object.getPrototypeOf(prototypeOf('Model')) as Model;
  return withStockRun(true, () => container.call.call(graph, inputs, kwargs) as Tensor[]);
}
