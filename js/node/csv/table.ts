// Makes a table of a CSV file's rows: finds its columns, and refuses rows that are not data.
import type {TensorContainer} from '@tensorflow/tfjs';

import {readRows, WHITESPACE} from './rows.js';
import type {Row} from './rows.js';
import {Column, isFormatted, showsDecimalComma} from './values.js';
import type {CsvConfig, Value} from './values.js';

export interface Table {
  columnNames: string[];
  batches: AsyncIterable<TensorContainer[]>;
}

/** What a column holds is judged from this many rows. */
const SAMPLE_ROWS = 100;
const MISSING_VALUE = /^(n\/?a|nan|null|none|\?|#.*)$/i;
const TOTAL_LABEL = /^(grand )?(totals?|sum):?$/i;
const TITLE_ADVICE = 'If it is a title or a note above the header, remove it';

/** Some programs end each row with a delimiter, so empty fields may follow the last column. */
const hasLength = ({fields}: Row, least: number, most: number): boolean =>
  fields.length >= least && !fields.slice(most).some(Boolean);

function wrongLength({line, fields}: Row, needed: number, header?: Row): Error {
  const source = header ? `the header, line ${header.line}` : 'columnNames';
  return new Error(
    `the count of fields is ${fields.length} in line ${line}, but ${needed} in ${source}. Remove any title or note around the table, and put a field in quotes if it holds the delimiter`,
  );
}

/** Gives a name for each field. A column with neither a name nor values gets undefined. */
function namesIn(header: Row, sample: Row[]): (string | undefined)[] {
  const longer = sample.find((row) => !hasLength(row, 0, header.fields.length));
  if (longer) throw wrongLength(longer, header.fields.length, header);
  return header.fields.map((name, i) => {
    if (name || !sample.some(({fields}) => fields[i])) return name || undefined;
    // pandas and R leave the name of their index empty.
    if (i === 0) return name;
    throw new Error(`line ${header.line} has no name for column ${i + 1}. ${TITLE_ADVICE}`);
  });
}

function findNames(
  header: Row | undefined,
  sample: Row[],
  given?: string[],
): (string | undefined)[] {
  if (!header && !given) throw new Error('with hasHeader false, columnNames must be given');
  if (header && given && !hasLength(header, given.length, given.length)) {
    const counts = `${given.length} names, and line ${header.line} has ${header.fields.length}`;
    throw new Error(`columnNames has ${counts}. ${TITLE_ADVICE}`);
  }
  const names = given ?? namesIn(header!, sample);
  const seen = new Set<string | undefined>();
  for (const name of names) {
    if (name !== undefined && seen.has(name)) throw new Error(`two columns have the name ${name}`);
    seen.add(name);
  }
  return names;
}

function findColumns(
  names: (string | undefined)[],
  sample: Row[],
  {columnConfigs, configuredColumnsOnly}: CsvConfig,
  mayHaveDecimalComma: boolean,
): Column[] {
  const configs = new Map(Object.entries(columnConfigs ?? {}));
  const unknown = [...configs.keys()].find((name) => !names.includes(name));
  if (unknown !== undefined) {
    const list = names.filter(Boolean).join(', ');
    throw new Error(`columnConfigs names "${unknown}", which is none of the columns ${list}`);
  }
  const hasDecimalComma =
    mayHaveDecimalComma && sample.some(({fields}) => fields.some(showsDecimalComma));
  return names.flatMap((name, index) => {
    if (name === undefined || (configuredColumnsOnly && !configs.has(name))) return [];
    const column = new Column(name, index, configs.get(name), hasDecimalComma);
    column.learnFrom(sample.map(({fields}) => fields[index] ?? ''));
    return column;
  });
}

/** Refuses a first row that has words, and no number, in the columns that hold numbers below it. */
function refuseSecondHeader([first, ...rest]: Row[], columns: Column[]): void {
  const isNumber = (column: Column, {fields}: Row): boolean =>
    !Number.isNaN(column.numberOf(fields[column.index] ?? ''));
  const numeric = columns.filter(
    (column) => column.isNumeric && rest.every((row) => isNumber(column, row)),
  );
  if (numeric.some((column) => isNumber(column, first))) return;
  const column = numeric.find(({index}) => {
    const text = first.fields[index];
    return text && !MISSING_VALUE.test(text) && !isFormatted(text);
  });
  if (!column) return;
  throw new Error(
    `line ${first.line} has ${JSON.stringify(first.fields[column.index])} in the column ${column.name}, which holds numbers. A file may have only one header, with no title above it and no row of units below`,
  );
}

/** Makes tfjs's element of each row: its values by name, or `xs` and `ys` if there are labels. */
class RowReader {
  private readonly hasLabels: boolean;
  private readonly unnamed: number[];
  /** The sum of each column so far, to recognise a row of totals. */
  private readonly sums: number[];

  constructor(
    private readonly names: (string | undefined)[],
    private readonly columns: Column[],
    private readonly header: Row | undefined,
  ) {
    this.hasLabels = columns.some(({config}) => config?.isLabel);
    this.unnamed = names.flatMap((name, i) => (name === undefined ? i : []));
    this.sums = columns.map(() => 0);
  }

  read(row: Row): TensorContainer {
    this.checkLength(row);
    this.refuseRepeatedHeader(row);
    this.refuseTotals(row);
    const [xs, ys]: Record<string, Value>[] = [{}, {}];
    this.columns.forEach((column, i) => {
      const value = column.read(row.fields[column.index], row.line);
      if (typeof value === 'number') this.sums[i] += value;
      (column.config?.isLabel ? ys : xs)[column.name] = value;
    });
    return this.hasLabels ? {xs, ys} : xs;
  }

  private checkLength(row: Row): void {
    const {line, fields} = row;
    const {names, unnamed} = this;
    const needed = names.findLastIndex((name) => name !== undefined) + 1;
    if (!hasLength(row, needed, names.length)) throw wrongLength(row, needed, this.header);
    const stray = unnamed.find((i) => fields[i]);
    if (stray === undefined) return;
    throw new Error(`line ${line} has a value in column ${stray + 1}, which has no name`);
  }

  private refuseRepeatedHeader({line, fields}: Row): void {
    if (!this.header?.fields.every((name, i) => name === fields[i])) return;
    if (this.columns.some(({isNumeric}) => isNumeric)) {
      throw new Error(`line ${line} repeats the header, as when files are joined. Remove it`);
    }
  }

  private refuseTotals({line, fields}: Row): void {
    if (!TOTAL_LABEL.test(fields[0])) return;
    const isSum = (column: Column, i: number): boolean =>
      Math.abs(column.numberOf(fields[column.index]) / this.sums[i] - 1) < 1e-6;
    if (this.columns.some(isSum)) throw new Error(`line ${line} is a row of totals. Remove it`);
  }
}

export async function openTable(
  bytes: AsyncIterable<Uint8Array>,
  config: CsvConfig,
): Promise<Table> {
  const given = config.delimWhitespace ? WHITESPACE : config.delimiter || undefined;
  const {delimiter, batches} = await readRows(bytes, given);
  let first: Row[] = [];
  for (let next; first.length <= SAMPLE_ROWS && !(next = await batches.next()).done;) {
    first = first.concat(next.value);
  }
  const header = config.hasHeader === false ? undefined : first.shift();
  if (!header && config.hasHeader !== false) throw new Error('it is empty');

  const sample = first.slice(0, SAMPLE_ROWS);
  const names = findNames(header, sample, config.columnNames);
  const columns = findColumns(names, sample, config, delimiter === ';');
  refuseSecondHeader(sample, columns);
  const reader = new RowReader(names, columns, header);
  async function* elements(): AsyncGenerator<TensorContainer[]> {
    yield first.map((row) => reader.read(row));
    for await (const rows of batches) yield rows.map((row) => reader.read(row));
  }
  const columnNames = config.configuredColumnsOnly
    ? Object.keys(config.columnConfigs ?? {})
    : columns.map(({name}) => name);
  return {columnNames, batches: elements()};
}
