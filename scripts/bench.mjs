// Times the package in turns beside its peers, and checks that the results agree.
//
//   --jobs --ops --sweep --inference --models --scaling --jit --memory
//                    the parts to run, as bench/parts.mjs describes them; by default all
//   --only REGEX     some rows
//   --hosts LIST     some of node26, node20, chromium and python
//   --columns LIST   some libraries, of wasm, cpu, onnx, peak, torch and jax; ours always runs
//   --rounds N       by default 2
//   --baseline DIR   for --memory, a folder whose node_modules holds another install of the package
//   --docs           rewrite the tables of the parts that ran in docs/performance.md
//   --no-build       use dist/ as it is
//
// WASMGRAD_PYTHON may name a Python that has PyTorch. Otherwise the jobs install one.
import fs from 'node:fs';
import path from 'node:path';
import {parseArgs} from 'node:util';

import {compare} from './bench/compare.mjs';
import {PARTS} from './bench/parts.mjs';
import {buildDist} from './lib/dist.mjs';
import {announce, main, root, SetupError} from './lib/process.mjs';

const HOSTS = ['node26', 'node20', 'chromium', 'python'];

/**
 * @param {string} name Of a marker in the page, or of an SVG file beside it.
 * @param {string} content
 */
function writeToDocs(name, content) {
  if (name.endsWith('.svg')) return fs.writeFileSync(path.join(root, 'docs', name), content);
  const page = path.join(root, 'docs/performance.md');
  const marked = new RegExp(`(<!-- ${name} -->)[^]*?(<!-- end -->)`);
  fs.writeFileSync(page, fs.readFileSync(page, 'utf8').replace(marked, `$1\n\n${content}\n\n$2`));
}

await main(async () => {
  const {values: options} = parseArgs({
    options: {
      ...Object.fromEntries(Object.keys(PARTS).map((name) => [name, {type: 'boolean'}])),
      only: {type: 'string', default: ''},
      hosts: {type: 'string', default: HOSTS.join()},
      columns: {type: 'string', default: 'wasm,onnx,peak,torch,jax'},
      rounds: {type: 'string', default: '2'},
      baseline: {type: 'string'},
      docs: {type: 'boolean'},
      'no-build': {type: 'boolean'},
    },
  });
  const [hosts, rounds] = [options.hosts.split(','), Number(options.rounds)];
  const libraries = ['wasmgrad', ...options.columns.split(',')];
  if (!hosts.every((host) => HOSTS.includes(host))) {
    throw new SetupError(`--hosts takes ${HOSTS.join(', ')}`);
  }
  if (!Number.isInteger(rounds) || rounds < 1) throw new SetupError('--rounds takes 1 or more');
  if (options.docs && options.only) {
    throw new SetupError('--docs writes whole tables, so it cannot be used with --only');
  }
  if (!options['no-build']) await buildDist();

  const named = Object.keys(PARTS).filter((name) => name in options);
  for (const name of named.length > 0 ? named : Object.keys(PARTS)) {
    const part = await PARTS[name]({baseline: options.baseline && path.resolve(options.baseline)});
    const rows = part.rows.filter((row) => new RegExp(options.only).test(row));
    if (rows.length === 0) continue;
    const contenders = Object.entries(part.contenders).filter(
      ([, {host, library}]) => hosts.includes(host) && libraries.includes(library),
    );
    announce(`Timing the part ${name}, of ${rows.length} rows`);
    const results = await compare(
      {...part, rows, contenders: Object.fromEntries(contenders)},
      rounds,
    );
    for (const [title, content] of Object.entries(part.report(results))) {
      if (!content) continue;
      if (!title.endsWith('.svg')) console.log(`\n${title}\n\n${content}`);
      if (options.docs) writeToDocs(title, content);
    }
  }
});
