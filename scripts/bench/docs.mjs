// Keeps the last results of each part in the folder results, and writes docs/performance.md from them.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

import {root, SetupError} from '../lib/process.mjs';
import {PARTS} from './parts.mjs';
import {summarize} from './summary.mjs';
import {markdown} from './tables.mjs';

/**
 * @typedef {object} Run
 * @property {string} machine
 * @property {number} rounds
 * @property {number} seconds How long it took.
 * @property {import('./compare.mjs').Results} results
 */

/** @param {string} part */
const fileOf = (part) => path.join(root, 'scripts/bench/results', `${part}.json`);

/** The native peers use the widest vectors of the CPU, so those decide much. */
function describeMachine() {
  const features = fs.readFileSync('/proc/cpuinfo', 'utf8');
  const vectors = features.includes('avx512f') ? 'AVX-512' : features.includes('avx2') && 'AVX2';
  const facts = [os.cpus()[0].model, `${os.availableParallelism()} cores`, vectors];
  return facts.filter(Boolean).join(', ');
}

/**
 * @param {string} part
 * @param {Omit<Run, 'machine'>} run
 */
export function store(part, run) {
  const json = JSON.stringify({machine: describeMachine(), ...run});
  fs.mkdirSync(path.dirname(fileOf(part)), {recursive: true});
  // Only the name of a row has a slash, so this gives each row a line.
  fs.writeFileSync(fileOf(part), `${json.replace(/"[^"{}:]*\/[^"]*":\{/g, '\n$&')}\n`);
}

/** @param {[string, Run][]} runs */
function runsTable(runs) {
  const lines = runs.map(([part, {machine, rounds, seconds}]) => [
    `\`--${part}\``,
    machine,
    String(rounds),
    String(seconds),
  ]);
  return markdown(['Part', 'Machine', 'Rounds', 'Seconds in all'], lines, 2);
}

/** Each table goes between the marker of its name and the next end marker. */
export function writeDocs() {
  /** @type {[string, Run][]} */
  const runs = Object.keys(PARTS)
    .filter((part) => fs.existsSync(fileOf(part)))
    .map((part) => [part, JSON.parse(fs.readFileSync(fileOf(part), 'utf8'))]);
  const stored = Object.fromEntries(runs.map(([part, {results}]) => [part, results]));
  /** @type {Record<string, string>} */
  const contents = {...summarize(stored), runs: runsTable(runs)};
  for (const [part, {tables}] of Object.entries(PARTS)) {
    Object.assign(contents, tables(stored[part] ?? {}));
  }

  const file = path.join(root, 'docs/performance.md');
  const marked = /<!-- (.+) -->[^]*?<!-- end -->/g;
  const page = fs.readFileSync(file, 'utf8').replace(marked, (_, /** @type {string} */ name) => {
    if (!(name in contents)) throw new SetupError(`No part makes the table "${name}" of ${file}`);
    return `<!-- ${name} -->\n\n${contents[name] || 'There are no such figures.'}\n\n<!-- end -->`;
  });
  fs.writeFileSync(file, page);
  const picture = stored.jobs && PARTS.jobs.chart?.(stored.jobs);
  if (picture) fs.writeFileSync(path.join(root, 'docs/performance.svg'), picture);
}
