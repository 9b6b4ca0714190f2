// Splits a CSV file into rows of text, with csv-parse.
import {CsvError, parse} from 'csv-parse';
import type {Options} from 'csv-parse';
import {parse as parseWhole} from 'csv-parse/sync';

export interface Row {
  /** Where it starts in the file, from 1. */
  line: number;
  fields: string[];
}

/** As a delimiter, this stands for any run of spaces and tabs. */
export const WHITESPACE = [' ', '\t'];
export type Delimiter = string | typeof WHITESPACE;

const DELIMITERS = [',', ';', '\t', '|'];
/** The first line with which some programs tell Excel the delimiter. */
const DELIMITER_LINE = /^"?sep=(.)"?(\r\n?|\n)/;
const LINE_END = /\r\n?|\n/g;
/** The delimiter is chosen from the first rows, as far as they lie in the first characters. */
const [HEAD_ROWS, HEAD_LENGTH] = [20, 2 ** 15];

const PARSING: Options = {
  record_delimiter: ['\r\n', '\n', '\r'],
  // A row of the wrong length gets a better message in table.ts.
  relax_column_count: true,
  // A quote inside a field that does not start with one is text, as in 5" disk.
  relax_quotes: true,
};

const isBlank = (fields: string[]): boolean => fields.every((field) => field === '');

async function* textOf(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder('utf-8', {fatal: true});
  const decode = (chunk?: Uint8Array): string => {
    try {
      return decoder.decode(chunk, {stream: chunk !== undefined});
    } catch (cause) {
      throw new Error('its encoding is not UTF-8. Save it as "CSV UTF-8"', {cause});
    }
  };
  for await (const chunk of bytes) yield decode(chunk);
  yield decode();
}

/** Chooses the delimiter that splits the first row. If several do, the other rows decide. */
function findDelimiter(head: string): string {
  const trials = DELIMITERS.filter((delimiter) => head.includes(delimiter)).map((delimiter) => {
    const options = {
      ...PARSING,
      delimiter,
      ltrim: true,
      to: HEAD_ROWS,
      // The head may end inside quotes.
      skip_records_with_error: true,
    };
    const rows = parseWhole(head, options).filter((fields) => !isBlank(fields));
    const [first = 1, ...rest] = rows.map(({length}) => length);
    return {delimiter, first, rest};
  });
  const splitting = trials.filter(({first}) => first > 1);
  const even = splitting.filter(({first, rest}) => rest.every((length) => length === first));
  if (even.length > 1) {
    const list = even.map(({delimiter}) => JSON.stringify(delimiter)).join(' or ');
    throw new Error(`its delimiter could be ${list}. Pass the option delimiter`);
  }
  // If none splits the first row, there is one column, or that row is a title above a table.
  const below = trials.find(
    ({rest}) => rest.length > 1 && rest.slice(rest.length >> 1).every((length) => length > 1),
  );
  return (even[0] ?? splitting[0] ?? below)?.delimiter ?? ',';
}

async function* split(
  head: string,
  rest: AsyncIterable<string>,
  delimiter: Delimiter,
  firstLine: number,
): AsyncGenerator<Row[]> {
  const isWhitespace = delimiter === WHITESPACE;
  const parser = parse({...PARSING, delimiter, trim: !isWhitespace});
  // The error is read from `errored`. With no listener, it would end the process.
  parser.on('error', () => undefined);
  let line = firstLine;

  const addRow = (rows: Row[], record: string[]): void => {
    const fields = isWhitespace ? record.filter(Boolean) : record;
    if (!isBlank(fields)) rows.push({line, fields});
    for (const field of fields) {
      if (field.includes('\n') || field.includes('\r')) line += field.match(LINE_END)!.length;
    }
    line++;
  };
  const rowsOf = (text: string): Row[] => {
    const rows: Row[] = [];
    parser.write(text);
    for (let record; (record = parser.read() as string[] | null);) addRow(rows, record);
    if (parser.errored) throw parser.errored;
    return rows;
  };

  try {
    yield rowsOf(head);
    for await (const text of rest) yield rowsOf(text);
    const rows: Row[] = [];
    for await (const record of parser.end()) addRow(rows, record as string[]);
    yield rows;
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    // With these options, only quotes can fail. The parser notices an open one at the file's end.
    const place = error.code === 'CSV_QUOTE_NOT_CLOSED' ? line : parser.info.lines + firstLine - 1;
    throw new Error(
      `a quote in line ${place} or above is not closed, or is inside quotes and not doubled`,
      {cause: error},
    );
  }
}

/** Gives the rows that are not blank, in batches. With no delimiter given, it finds the file's. */
export async function readRows(
  bytes: AsyncIterable<Uint8Array>,
  given?: Delimiter,
): Promise<{delimiter: Delimiter; batches: AsyncGenerator<Row[]>}> {
  const text = textOf(bytes);
  let head = '';
  for (let isShort = true; isShort;) {
    const next = await text.next();
    head += next.value ?? '';
    isShort = !next.done && (head.length < HEAD_LENGTH || !/[\r\n]/.test(head));
  }
  // UTF-16 with no byte order mark passes for UTF-8 with many zeros.
  if (/^(.\0){2}|^(\0.){2}/s.test(head)) {
    throw new Error('its encoding is UTF-16, not UTF-8. Save it as "CSV UTF-8"');
  }
  const [declaration = '', declared] = DELIMITER_LINE.exec(head) ?? [];
  head = head.slice(declaration.length);
  const wholeLines = head.length < HEAD_LENGTH ? head : head.slice(0, head.lastIndexOf('\n'));
  const delimiter = given ?? declared ?? findDelimiter(wholeLines);
  return {delimiter, batches: split(head, text, delimiter, declaration ? 2 : 1)};
}
