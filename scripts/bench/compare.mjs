// Runs the contenders of a part in turns, row by row, and checks that they agree.
import {announce, report, SetupError} from '../lib/process.mjs';
import {start} from './hosts.mjs';

/** @typedef {import('./measure.mjs').Measurement} Measurement */
/** @typedef {Record<string, Measurement[] | undefined>} Row One measurement a round, by contender. */
/** @typedef {Record<string, Row>} Results */

/** A new process first runs a row for this long, untimed, so that the engine has optimised tfjs. */
const WARM_UP_MS = 800;

/** As fractions of the largest result, and of the change from the first step to the second. */
const [TOLERANCE, CHANGE_TOLERANCE] = [5e-3, 0.05];

/**
 * The first results must match, and so must the change to the second: in training, that is what
 * the gradients achieved.
 * @param {number[][][]} actual
 * @param {number[][][]} expected
 */
function agree([first, second], [wantFirst, wantSecond]) {
  return wantFirst.every((values, k) => {
    const scale = Math.max(1e-3, ...values.map(Math.abs));
    return (
      first[k]?.length === values.length &&
      values.every((want, i) => {
        const [change, wantChange] = [second[k][i] - first[k][i], wantSecond[k][i] - want];
        return (
          Math.abs(first[k][i] - want) <= TOLERANCE * scale &&
          Math.abs(change - wantChange) <= CHANGE_TOLERANCE * Math.abs(wantChange) + 1e-5 * scale
        );
      })
    );
  });
}

/**
 * Each contender gets one process or page a round, which waits while the others run. So the times
 * of a row are taken within moments of each other, on a machine whose speed may drift.
 * @param {import('./parts.mjs').Part} part
 * @param {Results} results Gains one measurement for each row and contender.
 */
async function runRound({rows, contenders, milliseconds, fresh, wrongInPeers}, results) {
  /** @type {Map<string, import('./hosts.mjs').Runner>} */
  const runners = new Map();
  const closeAll = async () => {
    for (const runner of runners.values()) await runner.close();
    runners.clear();
  };
  try {
    for (const row of rows) {
      let expected;
      for (const [name, contender] of Object.entries(contenders)) {
        if (contender.only && !contender.only.test(row)) continue;
        let runner = runners.get(name);
        if (!runner) {
          runners.set(name, (runner = await start(contender)));
          if (!fresh) await runner.measure({row, milliseconds: WARM_UP_MS});
        }
        const measurement = await runner.measure({row, milliseconds});
        if ('error' in measurement) {
          report(new SetupError(`${row} failed on ${name}: ${measurement.error}`));
          continue;
        }
        const {samples} = measurement;
        expected ??= samples;
        if (samples && expected && !wrongInPeers?.test(row) && !agree(samples, expected)) {
          report(new SetupError(`${row}: the result of ${name} differs from ours`));
        }
        (results[row][name] ??= []).push(measurement);
      }
      if (fresh) await closeAll();
    }
  } finally {
    await closeAll();
  }
}

/**
 * @param {import('./parts.mjs').Part} part
 * @param {number} rounds
 */
export async function compare(part, rounds) {
  /** @type {Results} */
  const results = Object.fromEntries(part.rows.map((row) => [row, {}]));
  for (let round = 1; round <= rounds; round++) {
    announce(`Round ${round} of ${rounds}`);
    await runRound(part, results);
  }
  return results;
}
