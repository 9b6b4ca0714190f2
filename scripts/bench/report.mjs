// Turns results into Markdown tables.

/** @typedef {import('./compare.mjs').Results} Results */
/** @typedef {import('./compare.mjs').Row} Row */
/** @typedef {'ms' | 'firstMs' | 'heapBytes'} Quantity */

/**
 * @typedef {object} Figure
 * @property {number} value From the best round of each contender.
 * @property {number[]} rounds The same figure, from each round alone.
 */

/** @typedef {(row: Row) => Figure | undefined} Formula */
/** @typedef {{formula: Formula, show: (value: number) => string, isRatio?: boolean}} Column */

/** @param {number} value */
export const digits = (value) => (value < 100 ? value.toPrecision(3) : value.toFixed(0));

/** @param {number[]} values */
const geometricMean = (values) =>
  Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);

/** @type {(contender: string, quantity?: Quantity) => Formula} */
export const best =
  (contender, quantity = 'ms') =>
  (row) => {
    const rounds = row[contender]?.map((measurement) => measurement[quantity] ?? NaN);
    return rounds && {value: Math.min(...rounds), rounds};
  };

/** @type {(above: Formula, below: Formula) => Column} */
export const quotient = (above, below) => ({
  formula(row) {
    const [a, b] = [above(row), below(row)];
    return a && b && {value: a.value / b.value, rounds: a.rounds.map((x, i) => x / b.rounds[i])};
  },
  show: (value) => `${digits(value)}×`,
  isRatio: true,
});

/** The first contender's time over the second's. @type {(theirs: string, ours: string) => Column} */
export const speedUp = (theirs, ours) => quotient(best(theirs), best(ours));

/** @type {(contender: string, quantity?: Quantity) => Column} */
export const time = (contender, quantity) => ({formula: best(contender, quantity), show: digits});

/** In MiB. @type {(contender: string) => Column} */
export const heap = (contender) => ({
  formula: best(contender, 'heapBytes'),
  show: (bytes) => digits(bytes / 2 ** 20),
});

/**
 * A figure, and half the range of its rounds.
 * @param {Column} column
 * @param {Figure | undefined} figure
 */
function cell({show}, figure) {
  if (!figure) return '';
  const {value, rounds} = figure;
  const spread = (Math.max(...rounds) - Math.min(...rounds)) / 2 / value;
  return rounds.length > 1 ? `${show(value)} ±${Math.round(100 * spread)}%` : show(value);
}

/**
 * The geometric mean of a column, if every row has it.
 * @param {Column} column
 * @param {Row[]} rows
 * @returns {Figure | undefined}
 */
function meanOf({formula, isRatio}, rows) {
  const figures = rows.flatMap((row) => formula(row) ?? []);
  if (!isRatio || figures.length < rows.length) return undefined;
  return {
    value: geometricMean(figures.map(({value}) => value)),
    rounds: figures[0].rounds.map((_, i) => geometricMean(figures.map(({rounds}) => rounds[i]))),
  };
}

/**
 * A row's name is GROUP/NAME.
 * @param {Results} results
 */
function groupsOf(results) {
  /** @type {Record<string, [string, Row][]>} */
  const groups = {};
  for (const entry of Object.entries(results)) (groups[entry[0].split('/')[0]] ??= []).push(entry);
  return Object.entries(groups);
}

/**
 * Leaves out the columns that are empty, and pads the rest so that a terminal can show them too.
 * @param {string[]} header
 * @param {string[][]} rows
 */
function markdown(header, rows) {
  const shown = header.flatMap((_, i) => (rows.some((cells) => cells[i]) ? [i] : []));
  if (shown.length < 2) return '';
  const widths = header.map((title, i) => Math.max(title.length, ...rows.map((r) => r[i].length)));
  const rule = widths.map((width, i) => (i === 0 ? '' : ':').padStart(width, '-'));
  /** @type {(cells: string[], i: number) => string} */
  const pad = (cells, i) => (i === 0 ? cells[i].padEnd(widths[i]) : cells[i].padStart(widths[i]));
  return [header, rule, ...rows]
    .map((cells) => `| ${shown.map((i) => pad(cells, i)).join(' | ')} |`)
    .join('\n');
}

/**
 * One line for each row that has the first column.
 * @param {Results} results
 * @param {Record<string, Column>} columns By heading.
 * @param {{means?: boolean}} [options] Whether a group of several rows ends with its mean.
 */
export function table(results, columns, {means} = {}) {
  const all = Object.values(columns);
  const present = Object.entries(results).filter(([, row]) => all[0].formula(row));
  const lines = groupsOf(Object.fromEntries(present)).flatMap(([group, members]) => {
    const rows = members.map(([, row]) => row);
    const mean = [`**${group}, mean**`, ...all.map((column) => cell(column, meanOf(column, rows)))];
    return [
      ...members.map(([name, row]) => [name, ...all.map((c) => cell(c, c.formula(row)))]),
      ...(means && members.length > 1 ? [mean] : []),
    ];
  });
  return markdown(['', ...Object.keys(columns)], lines);
}

/**
 * One line for each group: the mean of a ratio, and the rows at its two ends.
 * @param {Results} results
 * @param {Column} column
 */
export function summary(results, column) {
  const lines = groupsOf(results).flatMap(([group, members]) => {
    const sorted = members
      .filter(([, row]) => column.formula(row))
      .sort(([, a], [, b]) => Number(column.formula(a)?.value) - Number(column.formula(b)?.value));
    if (sorted.length === 0) return [];
    const ends = [sorted[0], sorted[sorted.length - 1]].flatMap(([name, row]) => [
      cell(column, column.formula(row)),
      name.slice(group.length + 1),
    ]);
    const mean = meanOf(
      column,
      sorted.map(([, row]) => row),
    );
    return [[group, String(sorted.length), cell(column, mean), ...ends]];
  });
  return markdown(['', 'Rows', 'Geometric mean', 'Least', 'In', 'Most', 'In'], lines);
}
