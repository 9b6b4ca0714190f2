// Times the package in turns beside its peers, and checks that the results agree.
//
//   --only REGEX     some workloads
//   --models         the real graph models, instead of the usual workloads
//   --hosts LIST     of node26, node20 and chromium; by default all
//   --columns LIST   what runs besides us and the baseline: of threads, cpu, onnx and limit
//   --rounds N       by default 2
//   --docs           rewrite docs/performance.md and its chart, from this and earlier runs
//   --no-build       use dist/ as it is
import fs from 'node:fs';
import path from 'node:path';
import {parseArgs} from 'node:util';

import {chart} from './bench/chart.mjs';
import {compare} from './bench/compare.mjs';
import {HOSTS, installPeers} from './bench/hosts.mjs';
import {digits, groupMeans, line, tables} from './bench/report.mjs';
import {WITHOUT_BASELINE, WORKLOADS} from './bench/workloads.mjs';
import {buildDist} from './lib/dist.mjs';
import {installModels, modelNames} from './lib/graph-models.mjs';
import {buildTargets} from './lib/native.mjs';
import {announce, main, report, root, SetupError} from './lib/process.mjs';
import {ensureToolchain} from './lib/toolchain.mjs';

/** @typedef {import('./bench/compare.mjs').Comparison} Comparison */

const RECORD = path.join(root, 'build/bench.json');
/** @type {Record<string, string>} */
const USUAL_COLUMNS = {node26: 'threads,cpu,onnx,limit', node20: '', chromium: 'onnx,limit'};

/** @param {Comparison[]} comparisons */
function writeDocs(comparisons) {
  const page = path.join(root, 'docs/performance.md');
  let text = fs.readFileSync(page, 'utf8');
  for (const [name, table] of Object.entries(tables(comparisons))) {
    text = text.replace(
      new RegExp(`(<!-- ${name} -->)[^]*?(<!-- end -->)`),
      `$1\n\n${table}\n\n$2`,
    );
  }
  fs.writeFileSync(page, text);
  const shown = comparisons.filter(
    ({host, workload}) => host === 'node26' && workload in WORKLOADS,
  );
  const series = {'one thread': groupMeans(shown), 'two threads': groupMeans(shown, 'threads')};
  fs.writeFileSync(path.join(root, 'docs/performance.svg'), chart(series));
}

/**
 * Adds to the record of this checkout's runs.
 * @param {Comparison[]} fresh
 * @returns {Comparison[]} The latest of each host and workload.
 */
function record(fresh) {
  const saved = fs.existsSync(RECORD) ? JSON.parse(fs.readFileSync(RECORD, 'utf8')) : {};
  for (const comparison of fresh) saved[`${comparison.host} ${comparison.workload}`] = comparison;
  fs.writeFileSync(RECORD, JSON.stringify(saved));
  return Object.values(saved);
}

await main(async () => {
  const {values: options} = parseArgs({
    options: {
      only: {type: 'string', default: ''},
      models: {type: 'boolean'},
      hosts: {type: 'string', default: Object.keys(HOSTS).join()},
      columns: {type: 'string'},
      rounds: {type: 'string', default: '2'},
      docs: {type: 'boolean'},
      'no-build': {type: 'boolean'},
    },
  });
  if (!options['no-build']) await buildDist();
  const toolchain = await ensureToolchain();
  await buildTargets(toolchain, 'simd', ['limit']);
  await buildTargets(toolchain, 'relaxed', ['limit']);
  const folders = {models: await installModels(), peers: await installPeers()};
  const names = options.models
    ? modelNames(folders.models)
        .map((name) => `model/${name}`)
        .filter((name) => name !== WITHOUT_BASELINE)
    : Object.keys(WORKLOADS);

  for (const host of options.hosts.split(',')) {
    if (!(host in HOSTS)) throw new SetupError(`--hosts takes ${Object.keys(HOSTS).join(', ')}`);
    announce(`${host}: our time, and each peer's time over ours`);
    const columns = (options.columns ?? (options.models ? '' : USUAL_COLUMNS[host])).split(',');
    const runner = await HOSTS[host](folders);
    /** @type {Comparison[]} */
    const done = [];
    for (const workload of names.filter((name) => new RegExp(options.only).test(name))) {
      const rounds = Number(options.rounds);
      const comparison = await compare(runner, {host, workload, rounds, columns}).catch(report);
      if (!comparison) continue;
      console.log(line(comparison));
      done.push(comparison);
    }
    await runner.close?.();
    console.log(
      groupMeans(done)
        .map(([group, mean]) => `${group} ${digits(mean)}×`)
        .join(', '),
    );
    record(done);
  }
  if (options.docs) writeDocs(record([]));
});
