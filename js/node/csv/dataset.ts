// tf.data.csv with tfjs's options, on a reader that streams a file and follows RFC 4180.
import {data} from '@tensorflow/tfjs';
import type {TensorContainer} from '@tensorflow/tfjs';

import {messageOf} from '../../runtime/errors.js';
import {onDemand} from '../on-demand.js';
import {bytesOf, nameOf} from './source.js';
import type {DataSource} from './source.js';
import type {Table} from './table.js';
import type {CsvConfig} from './values.js';

type Iterator = Awaited<ReturnType<data.CSVDataset['iterator']>>;

export class CSVDataset extends data.CSVDataset {
  constructor(
    source: DataSource,
    private readonly config: CsvConfig = {},
  ) {
    super(source, config);
  }

  override async columnNames(): Promise<string[]> {
    return (await this.open()).columnNames;
  }

  override async iterator(): Promise<Iterator> {
    const {batches} = await this.open();
    const fail = (cause: unknown): never => this.fail(cause);
    async function* rows(): AsyncGenerator<TensorContainer> {
      try {
        for await (const batch of batches) yield* batch;
      } catch (cause) {
        fail(cause);
      }
    }
    // tfjs awaits each result of a generator, although its types do not say so.
    return data.generator(rows as never).iterator();
  }

  private open(): Promise<Table> {
    const table = onDemand.csv().openTable(bytesOf(this.input), this.config ?? {});
    return table.catch((cause) => this.fail(cause));
  }

  private fail(cause: unknown): never {
    throw new Error(`Cannot read ${nameOf(this.input)}: ${messageOf(cause)}`, {cause});
  }
}

/** `source` is a URL, or `file://` and a path. */
export function csv(source: RequestInfo, config?: CsvConfig): data.CSVDataset {
  return new CSVDataset(new data.URLDataSource(source), config);
}
