// Shows the progress of model.fit: a bar in a terminal, and one line at the end of each epoch.
import {CustomCallback} from '@tensorflow/tfjs';
import type {Logs} from '@tensorflow/tfjs';

const BAR_WIDTH = 20;
const REDRAW_MS = 100;
const CLEAR_LINE = '\r\x1b[K';

/** What tfjs tells a callback about the run. A dataset has no samples, and may have no steps. */
interface Run {
  epochs: number;
  samples: number | null;
  batchSize: number;
  steps: number | null;
  verbose: number;
}

/** Our `fit` adds this method to the model that a logger is given. */
interface Fitting {
  finishEpochLogs?(logs: Logs): Promise<void>;
}

/** A batch's logs also hold its index and its size. */
const describeMetrics = (logs: Logs): string[] =>
  Object.entries(logs)
    .filter(([name]) => name !== 'batch' && name !== 'size')
    .map(([name, value]) => `${name}=${value.toPrecision(4)}`);

function describeSteps(done: number, {samples, batchSize, steps}: Run): string {
  const total = samples ? Math.ceil(samples / batchSize) : steps;
  if (!total) return `step ${done}`;
  const filled = Math.round(BAR_WIDTH * Math.min(done / total, 1));
  return `${'█'.repeat(filled).padEnd(BAR_WIDTH, '░')} ${done}/${total}`;
}

export class ProgressLogger extends CustomCallback {
  private title = '';
  private stepsDone = 0;
  private startedAt = 0;
  private drawnAt = 0;
  private model: Fitting = {};

  constructor() {
    super({
      onEpochBegin: (epoch) => this.begin(epoch),
      onBatchEnd: (_, logs = {}) => this.advance(logs),
      onEpochEnd: (_, logs = {}) => this.finish(logs),
    });
  }

  override setModel(model: object): void {
    this.model = model;
  }

  private get run(): Run {
    return this.params as unknown as Run;
  }

  /** As in Keras, `verbose: 2` asks for the lines alone. */
  private get showsBar(): boolean {
    return process.stderr.isTTY && this.run.verbose < 2;
  }

  private begin(epoch: number): void {
    this.title = `Epoch ${epoch + 1}/${this.run.epochs}`;
    this.stepsDone = 0;
    this.startedAt = performance.now();
    this.drawnAt = -Infinity;
  }

  private advance(logs: Logs): void {
    this.stepsDone++;
    if (!this.showsBar || performance.now() - this.drawnAt < REDRAW_MS) return;
    this.drawnAt = performance.now();
    const parts = [this.title, describeSteps(this.stepsDone, this.run), ...describeMetrics(logs)];
    // A line that wraps could not be cleared. Some terminals report a width of 0.
    const width = (process.stderr.columns || Infinity) - 1;
    process.stderr.write(CLEAR_LINE + parts.join('  ').slice(0, width));
  }

  private async finish(logs: Logs): Promise<void> {
    // A metric such as precision is not the average of its batches.
    await this.model.finishEpochLogs?.(logs);
    if (this.showsBar) process.stderr.write(CLEAR_LINE);
    const ms = performance.now() - this.startedAt;
    const times = [
      `${(ms / 1000).toFixed(1)} s`,
      `${(ms / Math.max(this.stepsDone, 1)).toFixed(1)} ms/step`,
    ];
    console.log([this.title, ...times, ...describeMetrics(logs)].join('  '));
  }
}
