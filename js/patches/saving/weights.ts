// Gives a model's weights the very values that were stored.
import {abs, max, sub, tidy, variable, zeros} from '@tensorflow/tfjs-core';
import type {NamedTensorMap, Tensor, Variable} from '@tensorflow/tfjs-core';

import {whileAssigned} from '../../runtime/replace.js';
import {baseOf, has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import {isModel, layersIn} from '../training/types.js';
import type {Layer, Model, TensorFunction, Weight} from '../training/types.js';

interface StoredWeight extends Weight {
  readonly name: string;
  readonly id: number;
  /** Its name in a file. */
  originalName: string;
  constraint: TensorFunction | null;
  shape: number[];
  val: Variable;
}

interface Wrapper extends Layer {
  readonly layer: Layer;
  getClassName(): string;
}

interface Separable extends Layer {
  readonly depthwiseKernel?: StoredWeight;
  readonly pointwiseKernel?: StoredWeight;
  depthMultiplier: number;
}

interface Loading extends Model {
  readonly trainableWeights: Weight[];
  getNamedWeights(config?: {trainableOnly?: boolean}): {name: string; tensor: Tensor}[];
  loadWeights(values: NamedTensorMap, strict?: boolean): void;
  setWeights(values: Tensor[]): void;
}

/** In an order that a loaded copy has too, whatever is frozen. A shared layer counts each time. */
function weightsIn(layer: Layer): StoredWeight[] {
  if (isModel(layer)) return layer.layers.flatMap(weightsIn);
  const inner = (layer as Wrapper).getClassName() === 'TimeDistributed' && (layer as Wrapper).layer;
  return inner
    ? weightsIn(inner)
    : ([...layer.weights] as StoredWeight[]).sort((a, b) => a.id - b.id);
}

/**
 * tfjs names a weight after the layers that were being called when it was made. Two weights may get
 * one name so, and a loaded copy may get other names. So a file lists these, which are unique.
 */
export function namesOfWeights(model: Model): {name: string}[] {
  const taken = new Set<string>();
  return weightsIn(model).map(({originalName: name}) => {
    while (taken.has(name)) name += '_';
    taken.add(name);
    return {name};
  });
}

/** Gives a loaded model's weights the names that its file lists. */
export function nameWeights(model: Model, names: {name: string}[] | undefined): void {
  const weights = weightsIn(model);
  const own = new Set(weights.map(({originalName}) => originalName));
  // Where the names already agree, they decide, and not the order.
  if (names?.length !== weights.length || names.every(({name}) => own.has(name))) return;
  weights.forEach((weight, i) => (weight.originalName = names[i].name));
}

const weightsByVariable = new WeakMap<Variable, StoredWeight>();

/**
 * A variable's name as it is again after a save and a load. For a layer's weight, that is without the
 * number that tfjs adds to a name in use, and without the marks of `namesOfWeights`.
 */
export const lastingName = (variable: Variable): string =>
  weightsByVariable.get(variable)?.originalName.replace(/_+$/, '') ?? variable.name;

/** Applying a constraint that already holds moves a weight by less than this. */
const ROUNDING = 1e-5;

/** Whether tfjs would change the weight, since it applies constraints when it loads. */
export function violatesConstraint(weight: Weight): boolean {
  const {constraint} = weight;
  if (!constraint) return false;
  const value = weight.read();
  return tidy(() => max(abs(sub(constraint.apply(value), value))).dataSync()[0]) > ROUNDING;
}

function withoutConstraints(layer: Layer, write: () => void): void {
  whileAssigned(
    layer.weights.map((weight) => [weight, {constraint: null}]),
    write,
  );
}

/** tfjs did not save a separable layer's `depthMultiplier`, but the shapes of its kernels show it. */
function adoptMultiplier(layer: Separable, values: NamedTensorMap): void {
  const {depthwiseKernel: depthwise, pointwiseKernel: pointwise} = layer;
  if (!depthwise || !pointwise || layer.depthMultiplier !== 1) return;
  const multiplier = values[depthwise.originalName]?.shape[3] ?? 1;
  if (multiplier === 1) return;
  layer.depthMultiplier = multiplier;
  for (const [weight, axis] of [
    [depthwise, 3],
    [pointwise, 2],
  ] as const) {
    weight.shape = weight.shape.map((size, i) => (i === axis ? size * multiplier : size));
    weight.val.dispose();
    weight.val = tidy(() => variable(zeros(weight.shape), weight.trainable, weight.name));
    weightsByVariable.set(weight.val, weight);
  }
}

export const weightPatches: Patch[] = [
  patch<{addWeight(...args: unknown[]): StoredWeight}>({
    name: 'saved-weights',
    reason:
      'A variable does not say which name its weight has in a file, by which `adamw` chooses it.',
    target: baseOf('Dense', 'addWeight'),
    probe: has('addWeight'),
    replace: (stock) => ({
      addWeight(...args) {
        const weight = stock.addWeight.apply(this, args);
        weightsByVariable.set(weight.val, weight);
        return weight;
      },
    }),
  }),

  patch<Loading>({
    name: 'saved-weights',
    reason:
      'A file never opens if two of its nested models share a layer, or have layers of one name.',
    target: 'Model',
    probe: has('getNamedWeights'),
    replace: () => ({
      getNamedWeights(config) {
        const names = namesOfWeights(this);
        const wanted = new Set(config?.trainableOnly ? this.trainableWeights : this.weights);
        return weightsIn(this).flatMap((weight, i) =>
          wanted.has(weight) ? {...names[i], tensor: weight.read()} : [],
        );
      },
    }),
  }),

  patch<Loading>({
    name: 'loaded-weights',
    reason:
      'Loading applies the constraints, so a model predicts something else than it did. A file with a separable `depthMultiplier` never opens.',
    target: 'Model',
    probe: has('loadWeights'),
    replace: (stock) => ({
      loadWeights(values, strict) {
        for (const layer of layersIn(this)) adoptMultiplier(layer as Separable, values);
        withoutConstraints(this, () => stock.loadWeights.call(this, values, strict));
      },
    }),
  }),

  patch<Loading>({
    name: 'set-weights',
    reason: '`setWeights` applies the constraints, so `getWeights` gives other values.',
    target: baseOf('Dense', 'setWeights'),
    probe: has('setWeights'),
    replace: (stock) => ({
      setWeights(values) {
        withoutConstraints(this, () => stock.setWeights.call(this, values));
      },
    }),
  }),
];
