// Which layers of a model train.
import {whileAssigned} from '../../runtime/replace.js';
import {baseOf, has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import type {Objective} from './objective.js';
import {isSequential} from './types.js';
import type {Model, Sequential, Weight} from './types.js';

type Flagged = {trainable_: boolean} | {trainable: boolean};

/**
 * Runs a training step. A layer trains if it was not frozen when the model was compiled, and is not
 * frozen now. But a model that is wholly frozen now trains as it was compiled. That is how a GAN's
 * discriminator, which is frozen inside the combined model, still trains on its own.
 */
export function asCompiled<T>(model: Model, {wasTrainable}: Objective, step: () => T): T {
  const weights: Weight[] = model.collectedTrainableWeights;
  const isWhollyFrozen = !weights.some(({trainable}) => trainable);
  const changes: [object, Flagged][] = isWhollyFrozen
    ? weights.map((weight) => [weight, {trainable: true}])
    : [];
  for (const [layer, trainable] of wasTrainable) {
    const differs = layer.trainable_ !== trainable && (isWhollyFrozen || !trainable);
    if (differs) changes.push([layer, {trainable_: trainable}]);
  }
  return changes.length > 0 ? whileAssigned(changes, step) : step();
}

/** A Sequential sets `trainable` on each new inner model, which must not thaw its layers. */
let isBuilding = false;

export const freezingPatches: Patch[] = [
  patch<Model>({
    name: 'freezing',
    reason:
      'Freezing a model does not reach its nested models and wrappers, and does not tell its layers. A frozen base that comes first in a Sequential is trained.',
    target: baseOf('Model', 'runInternalGraph'),
    probe: has('trainable'),
    replace: () => ({
      get trainable(): boolean {
        const {trainable_: trainable} = this as unknown as {trainable_: boolean};
        return trainable;
      },
      set trainable(trainable) {
        this.trainable_ = trainable;
        if (isBuilding) return;
        if (isSequential(this) && this.model) this.model.trainable_ = trainable;
        for (const layer of this.layers) layer.trainable = trainable;
      },
    }),
  }),

  patch<Sequential>({
    name: 'freezing',
    reason: 'Compiling a Sequential thaws the weights of its layers.',
    target: 'Sequential',
    probe: has('build'),
    replace: (stock) => ({
      build(inputShape) {
        isBuilding = true;
        try {
          stock.build.call(this, inputShape);
        } finally {
          isBuilding = false;
        }
      },
    }),
  }),
];
