// tfjs's EarlyStopping, whose constructor refuses `restoreBestWeights`, with that option.
import * as tf from '@tensorflow/tfjs';

type Logs = NonNullable<Parameters<tf.EarlyStopping['onEpochEnd']>[1]>;

export class EarlyStopping extends tf.EarlyStopping {
  private readonly restoresBestWeights: boolean;
  private bestWeights: tf.Tensor[] = [];

  constructor(args: tf.EarlyStoppingCallbackArgs = {}) {
    super({...args, restoreBestWeights: false});
    this.restoresBestWeights = Boolean(args?.restoreBestWeights);
  }

  override async onTrainBegin(logs?: Logs): Promise<void> {
    this.dropWeights();
    await super.onTrainBegin(logs);
  }

  override async onEpochEnd(epoch: number, logs?: Logs): Promise<void> {
    const best = (): unknown => Reflect.get(this, 'best');
    const before = best();
    await super.onEpochEnd(epoch, logs);
    // As in Keras, the first epoch counts as the best if none improves on the baseline.
    const isBest = best() !== before || this.bestWeights.length === 0;
    if (!this.restoresBestWeights || !isBest || logs?.[this.monitor] === undefined) return;
    this.dropWeights();
    this.bestWeights = this.variables().map((variable) => tf.keep(variable.clone()));
  }

  override async onTrainEnd(logs?: Logs): Promise<void> {
    await super.onTrainEnd(logs);
    if (this.bestWeights.length === 0) return;
    this.variables().forEach((variable, i) => variable.assign(this.bestWeights[i]));
    this.dropWeights();
  }

  /** Our `fit` calls this in the place of `onTrainEnd`. */
  onTrainFailure(): void {
    this.dropWeights();
  }

  /** In an order that does not change if a layer is frozen. */
  private variables(): tf.Variable[] {
    return (this.model.getWeights() as tf.Variable[]).sort((a, b) => a.id - b.id);
  }

  private dropWeights(): void {
    tf.dispose(this.bestWeights.splice(0));
  }
}
