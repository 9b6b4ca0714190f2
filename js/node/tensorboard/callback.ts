// Logs the course of model.fit for TensorBoard, under the names and steps that tfjs-node uses.
import path from 'node:path';

import {CustomCallback} from '@tensorflow/tfjs';
import type {LayersModel, Logs} from '@tensorflow/tfjs';

import {requireInteger, requireOneOf} from '../arguments.js';
import {summaryFileWriter} from './writer.js';
import type {SummaryFileWriter} from './writer.js';

export interface TensorBoardCallbackArgs {
  /** With 'batch', each batch's metrics are logged as well as each epoch's. */
  updateFreq?: 'batch' | 'epoch';
  /** Every so many epochs, a histogram of each weight is logged. 0 means never. */
  histogramFreq?: number;
}

/** These members of the logs count batches and samples. */
const NOT_METRICS = ['batch', 'size', 'num_steps'];

class TensorBoardCallback extends CustomCallback {
  private model: LayersModel | undefined;
  private batches = 0;

  constructor(
    private readonly logdir: string,
    {updateFreq, histogramFreq}: Required<TensorBoardCallbackArgs>,
  ) {
    super({
      onBatchEnd: (_, logs) => {
        if (updateFreq === 'batch') this.logMetrics('batch', ++this.batches, logs);
      },
      onEpochEnd: (epoch, logs) => {
        this.logMetrics('epoch', epoch + 1, logs);
        if (histogramFreq > 0 && epoch % histogramFreq === 0) this.logWeights(epoch);
      },
    });
  }

  override setModel(model: LayersModel): void {
    this.model = model;
  }

  private writerOf(run: 'train' | 'val'): SummaryFileWriter {
    return summaryFileWriter(path.join(this.logdir, run));
  }

  /** A validation metric has the name of the training one, so that they share a chart. */
  private logMetrics(unit: string, step: number, logs: Logs = {}): void {
    for (const [key, value] of Object.entries(logs)) {
      if (NOT_METRICS.includes(key)) continue;
      const metric = key.replace(/^val_/, '');
      this.writerOf(metric === key ? 'train' : 'val').scalar(`${unit}_${metric}`, value, step);
    }
  }

  private logWeights(step: number): void {
    for (const weight of this.model?.weights ?? []) {
      this.writerOf('train').histogram(weight.name, weight.read(), step);
    }
  }
}

/** A callback for `fit` and `fitDataset`, which writes to the folders train and val in `logdir`. */
export function tensorBoard(logdir = './logs', args?: TensorBoardCallbackArgs): CustomCallback {
  const [updateFreq, histogramFreq] = [args?.updateFreq ?? 'epoch', args?.histogramFreq ?? 0];
  requireOneOf('updateFreq', updateFreq, ['batch', 'epoch']);
  requireInteger('histogramFreq', histogramFreq, 0);
  return new TensorBoardCallback(logdir, {updateFreq, histogramFreq});
}
