// The members of tfjs-layers' classes that the patches use. Many are private in its own types.
import type {DataType, Optimizer, Tensor, Variable} from '@tensorflow/tfjs-core';

export type OneOrMore<T> = T | T[];
export type Mask = Tensor | null | undefined;
export type CallArguments = Record<string, unknown>;

/** Tensors, and beside each the mask that says which of its time steps are not padding. */
export interface Masked {
  readonly values: Tensor[];
  readonly masks: Mask[];
}

/** A regulariser, a constraint or an activation. */
export interface TensorFunction {
  apply(x: Tensor): Tensor;
}

export interface Weight {
  readonly constraint: TensorFunction | null;
  trainable: boolean;
  read(): Variable;
}

/** Stands for a value in a model's graph. */
export interface SymbolicTensor {
  readonly name: string;
  readonly dtype: DataType | null;
  readonly rank: number;
  readonly sourceLayer: Layer;
  readonly nodeIndex: number;
}

/** One use of a layer in a graph. */
export interface Node {
  readonly outboundLayer: Layer;
  readonly inputTensors: SymbolicTensor[];
  readonly outputTensors: SymbolicTensor[];
  readonly callArgs: CallArguments | null | undefined;
}

export interface Layer {
  readonly name: string;
  readonly inboundNodes: Node[];
  readonly stateful: boolean;
  readonly losses: (() => Tensor)[];
  readonly weights: Weight[];
  /** Ours. A graph that has such a layer runs with tfjs's executor: see stock-executor.ts. */
  runsAsTfjs?: boolean;
  /** Ours. Between two such layers a value keeps its dtype, though tfjs declares it a float. */
  readonly keepsDtypes?: boolean;
  /** Ours. Its `call` applies the `rectifier` among its arguments: see rectifiers.ts. */
  readonly takesRectifier?: boolean;
  supportsMasking: boolean;
  activityRegularizer: TensorFunction | null | undefined;
  trainable: boolean;
  trainable_: boolean;
  apply(inputs: OneOrMore<Tensor>, kwargs?: CallArguments): OneOrMore<Tensor>;
  call(inputs: OneOrMore<Tensor>, kwargs?: CallArguments): OneOrMore<Tensor>;
  computeMask(inputs: OneOrMore<Tensor>, masks: OneOrMore<Mask>): OneOrMore<Mask>;
  /** Ours, for a layer that learns its masks only by running. It may decline, with undefined. */
  runMasked?(given: Masked, kwargs: CallArguments): Masked | undefined;
  calculateLosses(): Tensor[];
}

export interface Model extends Layer {
  readonly layers: Layer[];
  readonly inputs: SymbolicTensor[];
  readonly outputs: SymbolicTensor[];
  readonly inputNames: string[];
  readonly outputNames: string[];
  optimizer: Optimizer;
  isOptimizerOwned: boolean;
  metricsNames: string[];
  collectedTrainableWeights: Weight[];
}

/** It hands its work to an inner model, which `build` makes. */
export interface Sequential extends Model {
  model: Model | undefined;
  built: boolean;
  build(inputShape?: unknown): void;
}

export const isModel = (layer: object): layer is Model => 'runInternalGraph' in layer;
export const isSequential = (layer: object): layer is Sequential =>
  isModel(layer) && 'add' in layer && 'pop' in layer;

export const listOf = <T>(value: OneOrMore<T>): T[] => (Array.isArray(value) ? value : [value]);
export const oneOrList = <T>(list: T[]): OneOrMore<T> => (list.length === 1 ? list[0] : list);

/** Every layer of a model once, with the nested models and their layers. */
export function layersIn(model: Model, found = new Set<Layer>()): Set<Layer> {
  for (const layer of model.layers) {
    if (isModel(layer) && !found.has(layer)) layersIn(layer, found);
    found.add(layer);
  }
  return found;
}
