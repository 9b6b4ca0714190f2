// Writes scalars and histograms to a folder that TensorBoard reads.
import {randomUUID} from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';

import {Tensor} from '@tensorflow/tfjs-core';
import type {Scalar} from '@tensorflow/tfjs-core';

import {requireInteger} from '../arguments.js';
import {onDemand} from '../on-demand.js';
import type {Bucket, Point} from './events.js';

const writers = new Map<string, SummaryFileWriter>();

function numbersOf(tensor: Tensor): Float32Array | Int32Array | Uint8Array {
  if (tensor instanceof Tensor && ['float32', 'int32', 'bool'].includes(tensor.dtype)) {
    return tensor.dataSync();
  }
  throw new Error('A summary takes a tensor of dtype float32, int32 or bool');
}

/** Splits the range of the finite values into buckets of equal width. */
function bucketsOf(values: Iterable<number>, count: number): Bucket[] {
  let [least, most, total] = [Infinity, -Infinity, 0];
  for (const value of values) {
    if (!Number.isFinite(value)) continue;
    least = Math.min(least, value);
    most = Math.max(most, value);
    total++;
  }
  if (total === 0) return [];
  if (least === most) return [[least - 0.5, most + 0.5, total]];
  const width = (most - least) / count;
  const edge = (i: number): number => (i === count ? most : least + i * width);
  const buckets = Array.from({length: count}, (_, i): Bucket => [edge(i), edge(i + 1), 0]);
  for (const value of values) {
    if (!Number.isFinite(value)) continue;
    buckets[Math.min(Math.floor((value - least) / width), count - 1)][2]++;
  }
  return buckets;
}

/** Each point goes to the file at once, so none is lost when the process ends. */
export class SummaryFileWriter {
  private file: string;

  constructor(
    private readonly folder: string,
    private readonly suffix: string,
  ) {
    this.file = this.startFile();
  }

  scalar(name: string, value: Scalar | number, step: number, description?: string): void {
    if (typeof value !== 'number' && value?.rank !== 0) {
      throw new Error(`The scalar summary ${name} takes a number, or a tensor of rank 0`);
    }
    const number = typeof value === 'number' ? value : numbersOf(value)[0];
    this.write({name, step, description, value: number});
  }

  /** NaN and infinite values are left out. */
  histogram(name: string, data: Tensor, step: number, buckets = 30, description?: string): void {
    requireInteger('buckets', buckets, 1);
    this.write({name, step, description, value: bucketsOf(numbersOf(data), buckets)});
  }

  /** Waits until the file is on the disk. Other programs can read every point even without this. */
  flush(): void {
    if (fs.existsSync(this.file)) fs.appendFileSync(this.file, '', {flush: true});
  }

  /** TensorBoard looks for "tfevents" in a name, and reads the files in the order of their names. */
  private startFile(): string {
    const name = `events.out.tfevents.${Math.floor(Date.now() / 1000)}.${randomUUID()}`;
    const file = path.join(this.folder, name + this.suffix);
    fs.mkdirSync(this.folder, {recursive: true});
    fs.writeFileSync(file, onDemand.events().versionRecord());
    return file;
  }

  private write(point: Point): void {
    if (!Number.isSafeInteger(point.step)) {
      throw new Error(`The step of a summary must be an integer, not ${point.step}`);
    }
    // A program may clear its logs between two runs.
    if (!fs.existsSync(this.file)) this.file = this.startFile();
    fs.appendFileSync(this.file, onDemand.events().pointRecord(point));
  }
}

/** Gives the one writer of a folder. There is no queue, so `maxQueue` and `flushMillis` are unused. */
export function summaryFileWriter(
  logdir: string,
  maxQueue?: number,
  flushMillis?: number,
  filenameSuffix = '.v2',
): SummaryFileWriter {
  if (typeof logdir !== 'string' || logdir === '') {
    throw new Error(`logdir must be the path of a folder, not ${JSON.stringify(logdir)}`);
  }
  const folder = path.resolve(logdir);
  const writer = writers.get(folder) ?? new SummaryFileWriter(folder, filenameSuffix);
  writers.set(folder, writer);
  return writer;
}
