// Turns the measurements of a row into figures, and says how far a figure can be trusted.

/** @typedef {import('./compare.mjs').Quantity} Quantity */
/** @typedef {import('./compare.mjs').Row} Row */

/**
 * @typedef {object} Column
 * @property {(row: Row) => number} formula NaN if the row lacks a contender.
 * @property {(value: number) => string} show
 * @property {boolean} [isRatio]
 */

/** @param {number} value */
export const digits = (value) => (value < 100 ? value.toPrecision(3) : value.toFixed(0));

/** @param {number} value */
export const times = (value) => `${value < 10 ? value.toFixed(2) : digits(value)}×`;

/** @type {(row: Row, contender: string, quantity?: Quantity) => number[]} */
const roundsOf = (row, contender, quantity = 'ms') => row[contender]?.[quantity] ?? [NaN];

/** @type {(...args: Parameters<typeof roundsOf>) => number} */
const best = (...args) => Math.min(...roundsOf(...args));

/** @param {number[]} values */
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @param {number[]} values */
export const geometricMean = (values) => Math.exp(sum(values.map(Math.log)) / values.length);

/** @type {(formula: Column['formula']) => Column} */
const ratio = (formula) => ({formula, show: times, isRatio: true});

/** The first contender's time over the second's. @type {(theirs: string, ours: string) => Column} */
export const speedUp = (theirs, ours) => ratio((row) => best(row, theirs) / best(row, ours));

/** A contender's whole time over that with the flag off. @type {(contender: string) => Column} */
export const overhead = (contender) =>
  ratio((row) => sum(roundsOf(row, contender)) / sum(roundsOf(row, contender, 'eagerMs')));

/** @type {(contender: string, quantity?: Quantity) => Column} */
export const time = (contender, quantity) => ({
  formula: (row) => best(row, contender, quantity),
  show: digits,
});

/** In MiB. @type {(contender: string) => Column} */
export const heap = (contender) => ({
  formula: (row) => best(row, contender, 'heapBytes') / 2 ** 20,
  show: digits,
});

/**
 * @template A, B
 * @param {Record<string, A>} object
 * @param {(value: A) => B} change
 * @returns {Record<string, B>}
 */
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));

/**
 * Works a figure out twice, from the odd rounds and from the even ones.
 * @param {Column} column
 * @param {Row} row
 * @returns {number[]} The lower and the higher result.
 */
export function rangeOf({formula}, row) {
  const halves = [0, 1].map((parity) => {
    /** A single round serves as both halves. @param {number[]} values */
    const half = (values) => values.filter((_, i) => values.length === 1 || i % 2 === parity);
    return formula(mapValues(row, (quantities) => mapValues(quantities, half)));
  });
  return halves.sort((a, b) => a - b);
}
