// Runs a workload's contenders in turns, and checks that they agree.
import {LIMIT_FLOPS} from './measure.mjs';
import {baselineOf, WITH_WRONG_BASELINE, workloadNamed} from './workloads.mjs';

/** @typedef {import('./measure.mjs').Measurement} Measurement */
/** @typedef {import('./measure.mjs').Contender | 'threads'} Column `threads` is ours on two. */

/**
 * @typedef {object} Comparison
 * @property {string} host
 * @property {string} workload
 * @property {Partial<Record<Column, Omit<Measurement, 'samples'>>>} best
 * @property {number} [share] Of the multiply-add limit.
 */

const TOLERANCE = 5e-3;

/**
 * The first results must match, and so must the change to the second: in training, that is what
 * the gradients achieved.
 * @param {Measurement} ours
 * @param {Measurement} theirs
 */
function agree({samples: [first, second]}, {samples: [wantFirst, wantSecond]}) {
  return wantFirst.every((values, k) => {
    const scale = Math.max(1e-3, ...values.map(Math.abs));
    return values.every((want, i) => {
      const [change, wantChange] = [second[k][i] - first[k][i], wantSecond[k][i] - want];
      return (
        Math.abs(first[k][i] - want) <= TOLERANCE * scale &&
        Math.abs(change - wantChange) <= 0.05 * Math.abs(wantChange) + 1e-5 * scale
      );
    });
  });
}

/**
 * @param {import('./hosts.mjs').Runner} runner
 * @param {{host: string, workload: string, rounds: number, columns: string[]}} options
 * @returns {Promise<Comparison>}
 */
export async function compare(runner, {host, workload, rounds, columns}) {
  const {flops, onnx} = workloadNamed(workload);
  const baseline = baselineOf(workload);
  /** @type {Column[]} */
  const optional = ['threads', 'cpu', 'onnx', 'limit'];
  const applies = {threads: true, cpu: baseline !== 'cpu', onnx, limit: flops};
  const wanted = optional.filter(
    (column) => columns.includes(column) && applies[/** @type {'cpu'} */ (column)],
  );
  /** @type {Comparison['best']} */
  const best = {};
  for (let round = 0; round < rounds; round++) {
    let ours;
    for (const column of /** @type {Column[]} */ (['wasmgrad', baseline, ...wanted])) {
      if (column === 'cpu' && round > 0) continue; // It takes seconds.
      const contender = column === 'threads' ? 'wasmgrad' : column;
      const result = await runner.measure({
        workload,
        contender,
        threads: column === 'threads' ? 2 : 1,
      });
      ours ??= result;
      if (column !== 'limit' && workload !== WITH_WRONG_BASELINE && !agree(ours, result)) {
        throw new Error(`${workload}: the result of ${column} differs from ours`);
      }
      const {ms = Infinity, firstMs = Infinity} = best[column] ?? {};
      best[column] = {
        ms: Math.min(ms, result.ms),
        firstMs: result.firstMs && Math.min(firstMs, result.firstMs),
        heapBytes: result.heapBytes,
      };
    }
  }
  const {limit, wasmgrad} = best;
  const share = flops && limit && wasmgrad && flops / wasmgrad.ms / (LIMIT_FLOPS / limit.ms);
  return {host, workload, best, share};
}
