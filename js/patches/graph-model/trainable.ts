// Makes a graph model trainable.
import {engine, variable, Variable} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {replace} from '../../runtime/replace.js';
import {opOf} from './graph.js';
import type {Executor, GraphModel, GraphNode, TensorsByNode} from './graph.js';
import {trainedModels} from './main-patches.js';
import {mendGraphModel} from './model.js';

/** Is asked about each float32 constant. `byDefault` is the choice without a filter. */
export type WeightFilter = (name: string, weight: Tensor, byDefault: boolean) => boolean;

/** The names that Keras and PyTorch give to batch norm's statistics. */
const STATISTICS_NAME = /moving_(mean|variance)|running_(mean|var)/;

const adapted = new WeakSet<GraphModel>();

/** The constants that a fused batch norm takes as its mean and variance. */
function fusedStatistics({graph}: Executor): Set<string> {
  const source = (node: GraphNode): string =>
    node.op === 'Identity' ? source(node.inputs[0]) : node.name;
  const norms = Object.values(graph.nodes).filter((node) =>
    opOf(node).startsWith('FusedBatchNorm'),
  );
  return new Set(norms.flatMap(({inputs}) => inputs.slice(3, 5).map(source)));
}

/** tfjs refuses two variables of one name, which two copies of a model would have. */
function unusedName(name: string): string {
  let candidate = name;
  for (let i = 1; candidate in engine().registeredVariables; i++) candidate = `${name}_${i}`;
  return candidate;
}

/**
 * Turns weights of a tf.GraphModel into variables, and returns them. By default those are its float
 * constants of rank 1 or more, without batch norm's statistics. From then on the model runs on the
 * variables, saves their values, disposes them with itself, and has its ops mended.
 */
export function trainable(
  graphModel: {readonly weights: TensorsByNode},
  filter: WeightFilter = (_name, _weight, byDefault) => byDefault,
): Variable[] {
  const model = graphModel as unknown as GraphModel;
  if (!model?.executor?.graph) {
    throw new Error(
      "trainable takes a model from tf.loadGraphModel. A layers model's weights are variables already",
    );
  }
  if (typeof filter !== 'function') throw new Error("trainable's filter must be a function");
  const {executor, initializer} = model;
  const statistics = fusedStatistics(executor);
  const chosen = Object.entries(executor.weightMap).filter(([name, [weight]]) => {
    if (weight.isDisposed) throw new Error('trainable: the model is disposed');
    const isStatistic = statistics.has(name) || STATISTICS_NAME.test(name);
    return weight.dtype === 'float32' && filter(name, weight, weight.rank > 0 && !isStatistic);
  });

  const weightMap = {...executor.weightMap};
  for (const [name, [weight]] of chosen) {
    if (weight instanceof Variable) continue;
    weightMap[name] = [variable(weight, true, unusedName(name))];
    weight.dispose();
  }
  executor.weightMap = weightMap;
  if (initializer) initializer.weightMap = weightMap;

  if (!adapted.has(model)) {
    adapted.add(model);
    mendGraphModel(model);
    replace(model, 'save', (save) => async (...args) => {
      await trainedModels.beforeSave?.(model);
      return save.apply(model, args);
    });
  }
  return chosen.map(([name]) => weightMap[name][0] as Variable);
}
