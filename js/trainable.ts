// Makes a graph model trainable. tfjs-converter is not one of our peers, so the types below describe
// the parts of its GraphModel that we use.
import {engine, io, variable, Variable} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {stopGradient} from './autodiff/transforms.js';
import {replace} from './replace.js';

type TensorsByNode = Record<string, Tensor[]>;

interface GraphNode {
  name: string;
  op: string;
  inputs: GraphNode[];
}

type NodeHook = (...args: unknown[]) => void;

interface Executor {
  graph: {nodes: Record<string, GraphNode>};
  weightMap: TensorsByNode;
  checkTensorForDisposal: NodeHook;
  checkTensorForDisposalWithNodeLiveUntilInfo?: NodeHook;
}

interface GraphModel {
  executor: Executor;
  initializer?: Executor;
  artifacts: io.ModelArtifacts;
  save: (...args: unknown[]) => Promise<io.SaveResult>;
}

/** Is asked about each float32 constant. `byDefault` is the choice without a filter. */
export type WeightFilter = (name: string, weight: Tensor, byDefault: boolean) => boolean;

/** The names that Keras and PyTorch give to batch norm's statistics. */
const STATISTICS_NAME = /moving_(mean|variance)|running_(mean|var)/;

const adapted = new WeakSet<GraphModel>();

/** The constants that a fused batch norm takes as its mean and variance. */
function fusedStatistics({graph}: Executor): Set<string> {
  const source = (node: GraphNode): string =>
    node.op === 'Identity' ? source(node.inputs[0]) : node.name;
  const norms = Object.values(graph.nodes).filter(({op}) => op.startsWith('FusedBatchNorm'));
  return new Set(norms.flatMap(({inputs}) => inputs.slice(3, 5).map(source)));
}

/** tfjs refuses two variables of one name, which two copies of a model would have. */
function unusedName(name: string): string {
  let candidate = name;
  for (let i = 1; candidate in engine().registeredVariables; i++) candidate = `${name}_${i}`;
  return candidate;
}

/**
 * The executor runs StopGradient as Identity. After each node it looks for tensors to dispose, and
 * there we replace that node's output.
 */
function honourStopGradient(executor: Executor): void {
  const afterNode = (node: GraphNode, tensors: TensorsByNode): void => {
    // Inside a loop, a node's output has another key. tfjs has no gradients through loops.
    if (node.op !== 'StopGradient' || !tensors[node.name]) return;
    const [copy] = tensors[node.name];
    tensors[node.name] = [stopGradient(copy)];
    if (!copy.kept) copy.dispose();
  };
  // Early versions of tfjs have only the second method, which takes the node's name first.
  const [method, nodeAt] = executor.checkTensorForDisposalWithNodeLiveUntilInfo
    ? (['checkTensorForDisposalWithNodeLiveUntilInfo', 0] as const)
    : (['checkTensorForDisposal', 1] as const);
  replace(executor, method, (original) => (...args) => {
    afterNode(args[nodeAt] as GraphNode, args[nodeAt + 1] as TensorsByNode);
    original?.apply(executor, args);
  });
}

/** tfjs saves the bytes that the model was loaded from, so give it those of the present weights. */
function saveCurrentWeights(model: GraphModel): void {
  replace(model, 'save', (save) => async (...args) => {
    const weights = Object.entries(model.executor.weightMap).map(([name, [tensor]]) => ({
      name,
      tensor,
    }));
    const {data, specs} = await io.encodeWeights(weights);
    model.artifacts = {
      ...model.artifacts,
      weightData: data,
      weightSpecs: specs,
      getWeightStream: undefined,
    };
    return save.apply(model, args);
  });
}

/**
 * Turns weights of a tf.GraphModel into variables, and returns them. By default those are its float
 * constants of rank 1 or more, without batch norm's statistics. From then on the model runs on the
 * variables, saves their values, disposes them with itself, and honours the op StopGradient.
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
    honourStopGradient(executor);
    saveCurrentWeights(model);
  }
  return chosen.map(([name]) => weightMap[name][0] as Variable);
}
