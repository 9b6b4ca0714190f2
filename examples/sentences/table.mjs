// Reads labelled sentences from a CSV file, in Node or in a browser.
import {parse} from 'csv-parse/browser/esm/sync';

import {textOf} from '../hub/text.mjs';

/** @typedef {{text: string, label: string}} Example */
/** @typedef {{labels: string[], training: Example[], heldOut: Example[]}} Table */
/** @typedef {{line: number, fields: string[]}} Row `line` is where it ends in the file. */

const DELIMITERS = [',', ';', '\t', '|'];
const COLUMNS = ['text', 'label'];

/** @param {string} name */
const plainName = (name) => name.replaceAll('"', '').trim().toLowerCase();

/**
 * The header is the first line that names both columns, so a title may stand above it.
 * @param {string} csv
 */
function findHeader(csv) {
  for (const [i, line] of csv.split('\n').entries()) {
    for (const delimiter of DELIMITERS) {
      const names = line.split(delimiter).map(plainName);
      if (COLUMNS.every((name) => names.includes(name))) return {delimiter, above: i};
    }
  }
  const first = JSON.stringify(csv.trim().split('\n')[0].slice(0, 80));
  throw new Error(`it needs a header with the columns text and label, and it starts with ${first}`);
}

/** The header, and the rows below it that are not blank. @param {string} csv */
function rowsOf(csv) {
  const {delimiter, above} = findHeader(csv);
  /** @type {Row[]} */
  const rows = [];
  // The lines above become blank ones, so that the parser's line numbers are the file's.
  parse('\n'.repeat(above) + csv.split('\n').slice(above).join('\n'), {
    delimiter,
    trim: true,
    relax_quotes: true,
    relax_column_count: true,
    skip_records_with_empty_values: true,
    on_record: (fields, {lines}) => void rows.push({line: lines, fields}),
  });
  return rows;
}

/** @param {string} csv */
function examplesOf(csv) {
  const [header, ...rows] = rowsOf(csv);
  const names = header.fields.map(plainName);
  const twice = COLUMNS.find((name) => names.indexOf(name) !== names.lastIndexOf(name));
  if (twice) throw new Error(`two columns have the name ${twice}`);
  const width = names.findLastIndex(Boolean) + 1;
  return rows.map(({line, fields}) => {
    if (fields.slice(width).some(Boolean)) {
      throw new Error(
        `line ${line} has more fields than the header. Put a text in quotes if it holds the delimiter`,
      );
    }
    const [text, label] = COLUMNS.map((name) => fields[names.indexOf(name)]?.trim());
    if (!text || !label) throw new Error(`line ${line} has no ${text ? 'label' : 'text'}`);
    if (plainName(text) === 'text' && plainName(label) === 'label') {
      throw new Error(`line ${line} repeats the header`);
    }
    return {line, text, label: label.normalize().replace(/\s+/g, ' ')};
  });
}

/**
 * A fifth of each label's rows is held out: its second, its seventh, and so on.
 * @param {(Example & {line: number})[]} examples
 * @returns {Table}
 */
function split(examples) {
  const labels = [...new Set(examples.map(({label}) => label))].sort();
  if (labels.length < 2) {
    const found = labels.length > 0 ? `only "${labels[0]}"` : 'no rows';
    throw new Error(`a classifier needs two labels or more, and it has ${found}`);
  }
  /** @type {Table} */
  const table = {labels, training: [], heldOut: []};
  for (const label of labels) {
    const rows = examples.filter((example) => example.label === label);
    if (rows.length < 2) {
      throw new Error(
        `only line ${rows[0].line} has the label "${label}". Each label needs two rows or more`,
      );
    }
    rows.forEach(({text}, i) => (i % 5 === 1 ? table.heldOut : table.training).push({text, label}));
  }
  return table;
}

/** @type {(bytes: Uint8Array, name: string) => Table} */
export function readTable(bytes, name) {
  const csv = textOf(bytes, name);
  try {
    return split(examplesOf(csv));
  } catch (cause) {
    throw new Error(`Cannot use ${name}: ${/** @type {Error} */ (cause).message}`, {cause});
  }
}
