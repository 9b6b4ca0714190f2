// Runs the contenders of a part in turns, row by row, and checks that they agree.
import {report, SetupError} from '../lib/process.mjs';
import {start} from './hosts.mjs';

/** @typedef {Exclude<keyof import('./timing.mjs').Measurement, 'samples'>} Quantity */
/** @typedef {Record<string, Partial<Record<Quantity, number[]>>>} Row By contender, a value a round. */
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
 * Each contender has a process or a page, which waits while the others run. All rounds of a row
 * follow one another, so its times are taken within moments, on a machine whose speed may drift.
 * @param {import('./parts.mjs').Part} part
 * @param {string[]} rows
 * @returns {Promise<Results>}
 */
export async function compare(part, rows) {
  const {contenders, rounds, milliseconds, fresh, quantities = ['ms'], wrongInPeers} = part;
  const models = await part.models?.();
  /** @type {Map<string, import('./hosts.mjs').Runner>} */
  const runners = new Map();
  const closeAll = async () => {
    for (const runner of runners.values()) await runner.close();
    runners.clear();
  };

  /** @type {(name: string, row: string) => Promise<import('./measure.mjs').Reply>} */
  const measure = async (name, row) => {
    let runner = runners.get(name);
    if (!runner) {
      runners.set(name, (runner = await start(contenders[name], models)));
      if (!fresh) await runner.measure({row, milliseconds: WARM_UP_MS});
    }
    return runner.measure({row, milliseconds});
  };

  /** A contender that fails or disagrees gets no figure for the row. @param {string} row */
  const runRow = async (row) => {
    const names = Object.keys(contenders).filter(
      (name) => contenders[name].only?.test(row) ?? true,
    );
    /** @type {Row} */
    const figures = Object.fromEntries(names.map((name) => [name, {}]));
    /** @type {(name: string, reason: string) => void} */
    const fail = (name, reason) => {
      report(new SetupError(`${row} failed on ${name}: ${reason}`));
      delete figures[name];
    };
    let expected;
    for (let round = 0; round < rounds; round++) {
      for (const name of Object.keys(figures)) {
        const reply = await measure(name, row);
        if ('error' in reply) {
          fail(name, reply.error);
          continue;
        }
        for (const quantity of quantities) {
          const value = Number(reply[quantity]?.toPrecision(4));
          (figures[name][quantity] ??= []).push(value);
        }
        const {samples} = reply;
        expected ??= samples;
        if (samples && expected && !wrongInPeers?.test(row) && !agree(samples, expected)) {
          fail(name, 'its result differs from ours');
        }
      }
      if (fresh) await closeAll();
    }
    return figures;
  };

  /** @type {Results} */
  const results = {};
  try {
    for (const row of rows) results[row] = await runRow(row);
  } finally {
    await closeAll();
  }
  return results;
}
