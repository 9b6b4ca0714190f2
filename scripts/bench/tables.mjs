// Writes figures as Markdown tables.
import {geometricMean, rangeOf, times} from './figures.mjs';

/** @typedef {import('./compare.mjs').Results} Results */
/** @typedef {import('./compare.mjs').Row} Row */
/** @typedef {import('./figures.mjs').Column} Column */
/** @typedef {Record<string, Column>} Columns By heading. */

/** A figure whose range is wider than the first factor is shown as that range. Past the second, it says nothing. */
const [STEADY, TELLING] = [1.15, 1.5];

/** False for a figure that is missing. @type {(column: Column, row: Row, factor: number) => boolean} */
function isWithin(column, row, factor) {
  const [low, high] = rangeOf(column, row);
  return high <= factor * low;
}

/** A row's name is GROUP/NAME. @param {string} name */
const withoutGroup = (name) => name.slice(name.indexOf('/') + 1);

/**
 * @param {Results} results
 * @returns {[string, Results][]}
 */
export function groupsOf(results) {
  /** @type {Record<string, Results>} */
  const groups = {};
  for (const [name, row] of Object.entries(results))
    (groups[name.split('/')[0]] ??= {})[name] = row;
  return Object.entries(groups);
}

/**
 * The rows that have a figure in any of the columns.
 * @param {Results} results
 * @param {Column[]} columns
 * @returns {Results}
 */
export const measured = (results, columns) =>
  Object.fromEntries(
    Object.entries(results).filter(([, row]) => columns.some(({formula}) => formula(row) > 0)),
  );

/**
 * Leaves out the columns that are empty, and pads the rest so that a terminal can show them too.
 * @param {string[]} header
 * @param {string[][]} lines
 * @param {number} [textColumns] How many are aligned to the left.
 */
export function markdown(header, lines, textColumns = 1) {
  const shown = header.flatMap((_, i) => (lines.some((cells) => cells[i]) ? [i] : []));
  if (shown.length < 2) return '';
  const widths = header.map((title, i) => Math.max(title.length, ...lines.map((l) => l[i].length)));
  const rule = widths.map((width, i) => (i < textColumns ? '' : ':').padStart(width, '-'));
  /** @type {(text: string, i: number) => string} */
  const pad = (text, i) => (i < textColumns ? text.padEnd(widths[i]) : text.padStart(widths[i]));
  return [header, rule, ...lines]
    .map((cells) => `| ${shown.map((i) => pad(cells[i], i)).join(' | ')} |`)
    .join('\n');
}

/** A figure, or its range if it is unsteady. @type {(column: Column, row: Row) => string} */
export function cell(column, row) {
  const value = column.formula(row);
  if (Number.isNaN(value)) return '';
  if (isWithin(column, row, STEADY)) return column.show(value);
  return rangeOf(column, row).map(column.show).join(' to ');
}

/** The mean of a ratio, and its worst row. @type {(column: Column, results: Results) => string} */
export function meanAndWorst(column, results) {
  const rows = Object.entries(measured(results, [column]));
  if (rows.length === 0) return '';
  const values = rows.map(([, row]) => column.formula(row));
  const least = Math.min(...values);
  const [name] = rows[values.indexOf(least)];
  return `**${times(geometricMean(values))}** (${withoutGroup(name)}: ${times(least)})`;
}

/**
 * A line for each row. One whose ratios all say nothing is only named below the table.
 * @param {Results} results
 * @param {Columns} columns
 */
export function table(results, columns) {
  const all = Object.values(columns);
  const ratios = all.filter(({isRatio}) => isRatio);
  const decisive = ratios.length > 0 ? ratios : all;
  /** @type {string[][]} */
  const lines = [];
  const unsteady = [];
  for (const [name, row] of Object.entries(measured(results, decisive))) {
    if (decisive.some((column) => isWithin(column, row, TELLING))) {
      lines.push([name, ...all.map((column) => cell(column, row))]);
    } else {
      unsteady.push(name);
    }
  }
  const note = unsteady.length > 0 ? `\n\nToo unsteady to show: ${unsteady.join('; ')}.` : '';
  return (markdown(['', ...Object.keys(columns)], lines) + note).trim();
}

/**
 * A line for each group of rows, with the mean and the worst row of each ratio.
 * @param {Results} results
 * @param {Columns} columns
 */
export function groupTable(results, columns) {
  const all = Object.values(columns);
  const lines = groupsOf(measured(results, all)).map(([group, rows]) => [
    group,
    String(Object.keys(rows).length),
    ...all.map((column) => meanAndWorst(column, rows)),
  ]);
  return markdown(['', 'Rows', ...Object.keys(columns)], lines, Infinity);
}
