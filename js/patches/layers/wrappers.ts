// Layers that are made of other layers: the recurrent ones, stacked cells and the two wrappers.
import {any, dispose, reshape, tidy} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {baseOf, has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import {runLayer} from '../training/executor.js';
import {stockRun} from '../training/stock-executor.js';
import {isModel, listOf} from '../training/types.js';
import type {CallArguments, Layer, Mask, Masked} from '../training/types.js';

interface Composite extends Layer {
  readonly cell?: Composite;
  readonly cells?: Composite[];
  /** Bidirectional runs two copies of this one, and keeps it only for its config. */
  readonly layer: Composite;
  readonly forwardLayer?: Composite;
  readonly backwardLayer: Composite;
  readonly states_?: Tensor[] | null;
  readonly initialWeights: Tensor[] | null;
  readonly built: boolean;
  build(inputShape: unknown): void;
  disposeWeights(): number;
  resetStates(states?: Tensor[]): void;
  setWeights(weights: Tensor[]): void;
}

const COMPOSITES = ['RNN', 'StackedRNNCells', 'TimeDistributed', 'Bidirectional'];

function partsOf(layer: Composite): Composite[] {
  if (layer.forwardLayer) return [layer.forwardLayer, layer.backwardLayer];
  return isModel(layer)
    ? (layer.layers as Composite[])
    : (layer.cells ?? [layer.cell ?? layer.layer]);
}

/** Every layer at any depth counts once, in however many wrappers and models it is. */
function calculateLosses(this: Composite): Tensor[] {
  const isComposite = (layer: Composite): boolean =>
    layer === this || layer.calculateLosses === calculateLosses;
  const layers = new Set([this]);
  for (const layer of layers) {
    if (isComposite(layer)) for (const part of partsOf(layer)) layers.add(part);
  }
  const ownLosses = (layer: Composite): Tensor[] => {
    if (!isComposite(layer)) return layer.calculateLosses();
    // TimeDistributed lists the losses of its inner layer as its own.
    return partsOf(layer).includes(layer.layer) ? [] : layer.losses.map((loss) => loss());
  };
  return tidy(() => [...layers].flatMap(ownLosses));
}

/** Runs the inner layer once, with each time step as a sample of its own. */
function distribute(
  inner: Layer,
  {values: [x], masks: [mask]}: Masked,
  kwargs: CallArguments,
): Masked {
  const [samples, steps] = x.shape;
  const fold = (t: Tensor): Tensor => reshape(t, [samples * steps, ...t.shape.slice(2)]);
  const unfold = (t: Tensor): Tensor => reshape(t, [samples, steps, ...t.shape.slice(1)]);
  // Only a mask that reaches inside the steps concerns the inner layer.
  const innerMask = mask && mask.rank > 2 ? fold(mask) : undefined;
  const {values, masks} = runLayer(inner, {values: [fold(x)], masks: [innerMask]}, kwargs);
  const outputMask = masks[0] ?? (innerMask && any(reshape(innerMask, [samples * steps, -1]), 1));
  return {values: [unfold(values[0])], masks: [outputMask ? unfold(outputMask) : mask]};
}

export const wrapperPatches: Patch[] = [
  patch<Composite>({
    name: 'penalties',
    reason:
      "The regularisers of a recurrent layer, and of a model inside a wrapper, do nothing. A shared layer's count once for each use of the layer.",
    target: [...COMPOSITES, 'Model'],
    probe: has('calculateLosses'),
    replace: () => ({calculateLosses}),
  }),

  patch<Composite>({
    name: 'inner-freezing',
    reason:
      'A wrapper ignores the option `trainable`, so a frozen one loads unfrozen. A recurrent layer that was made or loaded frozen cannot be unfrozen.',
    target: COMPOSITES,
    probe: has('trainable', 'build'),
    replace: (stock) => ({
      get trainable(): boolean {
        return this.trainable_ && partsOf(this).some((part) => part.trainable);
      },
      set trainable(value) {
        for (const part of [...partsOf(this), this.layer]) if (part) part.trainable = value;
        // From here on the parts decide, so one of them can be unfrozen alone.
        this.trainable_ = true;
      },
      build(inputShape) {
        stock.build.call(this, inputShape);
        if (!this.trainable_) this.trainable = false;
      },
    }),
  }),

  patch<Composite>({
    name: 'dispose-states',
    reason: '`dispose` leaks the states of a stateful layer.',
    target: COMPOSITES,
    probe: has('disposeWeights'),
    replace: (stock) => ({
      disposeWeights() {
        for (const {stateful, states_} of [this, ...partsOf(this)]) if (stateful) dispose(states_!);
        return stock.disposeWeights.call(this);
      },
    }),
  }),

  patch<Composite>({
    name: 'stacked-cells-weights',
    reason: '`setWeights` gives each cell the weights of the next.',
    target: 'StackedRNNCells',
    probe: has('setWeights'),
    replace: () => ({
      setWeights(weights) {
        const ordered = partsOf(this).flatMap((cell) => cell.weights);
        const base = baseOf<Composite>('Dense', 'setWeights')()!;
        base.setWeights.call({name: this.name, weights: ordered}, weights);
      },
    }),
  }),

  patch<Composite>({
    name: 'bidirectional-states',
    reason:
      '`resetStates` ignores the states that it is given, and a call overwrites the `initialState` in its arguments.',
    target: 'Bidirectional',
    probe: has('call', 'resetStates'),
    replace: (stock) => ({
      call(inputs, kwargs) {
        return stock.call.call(this, inputs, stockRun.isActive ? kwargs : {...kwargs});
      },
      resetStates(states) {
        const half = (states?.length ?? 0) / 2;
        partsOf(this).forEach((part, i) =>
          part.resetStates(states?.slice(i * half, (i + 1) * half)),
        );
      },
    }),
  }),

  patch<Composite>({
    name: 'time-distributed',
    reason:
      "The inner layer runs once for each step, so a batch norm's statistics are those of one step. It gets the mask of the whole sequence, its own mask is lost, and its option `weights` is ignored.",
    target: 'TimeDistributed',
    probe: has('call', 'build'),
    replace: (stock) => {
      function call(this: Composite, inputs: Tensor | Tensor[], kwargs?: CallArguments) {
        if (stockRun.isActive) return stock.call.call(this, inputs, kwargs);
        const {mask, ...others} = kwargs ?? {};
        // A stateful layer has a fixed batch size, and hands its state from step to step.
        if (this.layer.stateful) return stock.call.call(this, inputs, others);
        const given = {values: listOf(inputs), masks: [mask as Mask]};
        return tidy(() => distribute(this.layer, given, others).values[0]);
      }
      return {
        call,
        runMasked(given, kwargs) {
          if (this.call !== call || this.layer.stateful || this.activityRegularizer) return;
          return tidy(() => distribute(this.layer, given, kwargs) as never);
        },
        build(inputShape) {
          const weights = !this.layer.built && this.layer.initialWeights;
          stock.build.call(this, inputShape);
          if (weights) this.layer.setWeights(weights);
        },
      };
    },
  }),
];
