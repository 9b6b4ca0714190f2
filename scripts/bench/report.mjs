// Turns comparisons into lines and Markdown tables.
import {baselineOf} from './workloads.mjs';

/** @typedef {import('./compare.mjs').Comparison} Comparison */
/** @typedef {import('./compare.mjs').Column} Column */

/** @param {Comparison} comparison */
const groupOf = ({workload}) => workload.split('/')[0];

/** @param {number} value */
export const digits = (value) => value.toFixed(value < 10 ? 2 : value < 100 ? 1 : 0);

/**
 * Their time over ours; NaN if either was not measured.
 * @param {Comparison | undefined} comparison
 * @param {Column} [theirs] By default the workload's baseline.
 * @param {Column} [ours]
 */
function speedUp(comparison, theirs, ours = 'wasmgrad') {
  if (!comparison) return NaN;
  const {best, workload} = comparison;
  return (best[theirs ?? baselineOf(workload)]?.ms ?? NaN) / (best[ours]?.ms ?? NaN);
}

/** @param {number} ratio */
const times = (ratio) => (Number.isNaN(ratio) ? '' : `${digits(ratio)}×`);
/** @param {number | undefined} share */
const percent = (share) => (share ? `${Math.round(100 * share)}%` : '');

/**
 * The geometric mean of each group's speed-up over its baseline.
 * @param {Comparison[]} comparisons
 * @param {Column} [ours]
 * @returns {[string, number][]}
 */
export function groupMeans(comparisons, ours) {
  return [...new Set(comparisons.map(groupOf))].map((group) => {
    const members = comparisons.filter((comparison) => groupOf(comparison) === group);
    const logs = members.map((member) => Math.log(speedUp(member, undefined, ours)));
    return [group, Math.exp(logs.reduce((a, b) => a + b) / logs.length)];
  });
}

/** @param {Comparison} comparison */
export function line(comparison) {
  const {workload, best, share} = comparison;
  const cells = [
    .../** @type {const} */ (['wasm', 'cpu', 'onnx']).map((peer) => [
      times(speedUp(comparison, peer)),
      peer,
    ]),
    [times(speedUp(comparison, 'wasmgrad', 'threads')), 'on two threads'],
    [percent(share), 'of the limit'],
  ].filter(([value]) => value);
  const ms = best.wasmgrad?.ms.toFixed(3).padStart(9);
  return `${workload.padEnd(32)}${ms} ms   ${cells.map((cell) => cell.join(' ')).join(', ')}`;
}

/** @type {(header: string[], rows: string[][]) => string} */
const table = (header, rows) =>
  [header, header.map((_, i) => (i === 0 ? '---' : '--:')), ...rows]
    .map((cells) => `| ${cells.join(' | ')} |`)
    .join('\n');

/**
 * The tables of docs/performance.md, by name.
 * @param {Comparison[]} all
 */
export function tables(all) {
  /** @type {(host: string, workload: string) => Comparison | undefined} */
  const on = (host, workload) => all.find((c) => c.host === host && c.workload === workload);
  const main = all.filter((c) => c.host === 'node26' && groupOf(c) !== 'model');
  /** @param {number | undefined} bytes */
  const mebibytes = (bytes = NaN) => (bytes / 2 ** 20).toFixed(1);
  /** @param {string} host */
  const models = (host) => {
    const sorted = all
      .filter((c) => c.host === host && groupOf(c) === 'model')
      .sort((a, b) => speedUp(a) - speedUp(b));
    if (sorted.length === 0) return [];
    const ends = [sorted[0], sorted[sorted.length - 1]].map(
      (c) => `${times(speedUp(c))} (${c.workload.replace('model/', '')})`,
    );
    return [[host, String(sorted.length), times(groupMeans(sorted)[0][1]), ...ends]];
  };
  return {
    speed: table(
      ['Workload', 'Ours (ms)', 'Node 26', 'Two threads', 'Node 20', 'Chromium', 'Against cpu'],
      main.map((c) => [
        c.workload,
        (c.best.wasmgrad?.ms ?? NaN).toPrecision(3),
        times(speedUp(c)),
        times(speedUp(c, undefined, 'threads')),
        ...['node20', 'chromium'].map((host) => times(speedUp(on(host, c.workload)))),
        times(speedUp(c, 'cpu')),
      ]),
    ),
    products: table(
      ['Workload', 'Share of the limit', 'Two threads over one', 'ONNX, Node 26', 'ONNX, Chromium'],
      main
        .filter(({share}) => share)
        .map((c) => [
          c.workload,
          percent(c.share),
          times(speedUp(c, 'wasmgrad', 'threads')),
          ...[c, on('chromium', c.workload)].map((other) => times(speedUp(other, 'onnx'))),
        ]),
    ),
    footprint: table(
      ['Model', 'Our heap (MiB)', 'Its heap', 'Our first result (ms)', 'Its first result'],
      main
        .filter((c) => groupOf(c) === 'infer')
        .map(({workload, best: {wasmgrad, wasm}}) => [
          workload,
          ...[wasmgrad, wasm].map((result) => mebibytes(result?.heapBytes)),
          ...[wasmgrad, wasm].map((result) => digits(result?.firstMs ?? NaN)),
        ]),
    ),
    models: table(
      ['Host', 'Models', 'Geometric mean', 'Least', 'Most'],
      ['node26', 'node20', 'chromium'].flatMap(models),
    ),
  };
}
