// The two tables that open docs/performance.md: how we stand against each peer, and where we lose.
import {PARTS, versus} from './parts.mjs';
import {cell, groupsOf, markdown, meanAndWorst, measured} from './tables.mjs';

/** @typedef {import('./compare.mjs').Results} Results */

/** Below this a ratio is shown as less than 1.00×. */
const LEVEL = 0.995;

const HEADINGS = Object.keys(versus(''));

/**
 * @param {Record<string, Results>} stored By part.
 * @returns {Record<string, string>} The tables, by their markers.
 */
export function summarize(stored) {
  const [means, losses] = /** @type {string[][][]} */ ([[], []]);
  for (const [part, {peers = []}] of Object.entries(PARTS)) {
    for (const {title, contender, work} of peers) {
      const columns = Object.values(versus(contender));
      const results = measured(stored[part] ?? {}, columns);
      /** @type {[string, Results][]} */
      const groups = work ? [[work, results]] : groupsOf(results).map(([g, r]) => [`${g} jobs`, r]);
      for (const [label, rows] of groups) {
        const count = Object.keys(rows).length;
        if (count === 0) continue;
        means.push([title, `${count} ${label}`, ...columns.map((c) => meanAndWorst(c, rows))]);
      }
      for (const [name, row] of Object.entries(results)) {
        if (!columns.some(({formula}) => formula(row) < LEVEL)) continue;
        losses.push([title, name, ...columns.map((column) => cell(column, row))]);
      }
    }
  }
  return {
    summary: markdown(['Against', 'On', ...HEADINGS], means, Infinity),
    losses: markdown(['Against', 'On', ...HEADINGS], losses, 2),
  };
}
