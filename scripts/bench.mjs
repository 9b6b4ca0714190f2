// Times the package in turns beside its peers, and checks that the results agree.
//
//   --jobs --hosts --networks --models --footprint --sweep --products --compiling --overheads
//   --memory --crowding --decoding --linalg
//                    the parts to run, as bench/parts.mjs describes them; by default all
//   --only REGEX     some rows
//   --without LIST   leave out these contenders, as bench/parts.mjs names them
//   --rounds N       in place of each part's own number
//   --docs           store the results in bench/results, and write docs/performance.md again
//   --docs-only      write that page from the stored results, and time nothing
//   --no-build       use dist/ as it is
//
// WASMGRAD_PYTHON may name a Python that has PyTorch, and WASMGRAD_KERAS_PYTHON one that has
// tensorflow and tf-keras. Otherwise they are installed.
import {parseArgs} from 'node:util';

import {compare} from './bench/compare.mjs';
import {store, writeDocs} from './bench/docs.mjs';
import {PARTS} from './bench/parts.mjs';
import {buildDist} from './lib/dist.mjs';
import {announce, main, SetupError} from './lib/process.mjs';

function readOptions() {
  const {values} = parseArgs({
    options: {
      ...Object.fromEntries(Object.keys(PARTS).map((name) => [name, {type: 'boolean'}])),
      only: {type: 'string', default: ''},
      without: {type: 'string'},
      rounds: {type: 'string'},
      docs: {type: 'boolean'},
      'docs-only': {type: 'boolean'},
      'no-build': {type: 'boolean'},
    },
  });
  if (values.rounds !== undefined && !/^[1-9]\d*$/.test(values.rounds)) {
    throw new SetupError('--rounds takes 1 or more');
  }
  if (values.docs && values.only) {
    throw new SetupError('--docs writes whole tables, so it cannot be used with --only');
  }
  const named = Object.keys(PARTS).filter((name) => name in values);
  const parts = named.length > 0 ? named : Object.keys(PARTS);
  const contenders = new Set(parts.flatMap((name) => Object.keys(PARTS[name].contenders)));
  const without = values.without?.split(',') ?? [];
  if (!without.every((name) => contenders.has(name))) {
    throw new SetupError(`--without takes some of ${[...contenders].join(', ')}`);
  }
  return {...values, parts, without};
}

/**
 * @param {string} name
 * @param {ReturnType<typeof readOptions>} options
 */
async function runPart(name, options) {
  const part = PARTS[name];
  const rows = (await part.rows()).filter((row) => new RegExp(options.only).test(row));
  if (rows.length === 0) return;
  const rounds = Number(options.rounds ?? part.rounds);
  const contenders = Object.fromEntries(
    Object.entries(part.contenders).filter(([contender]) => !options.without.includes(contender)),
  );
  announce(`Timing the part ${name}: ${rows.length} rows, ${rounds} rounds`);
  const start = performance.now();
  const results = await compare({...part, contenders, rounds}, rows);
  const seconds = Math.round((performance.now() - start) / 1000);
  for (const [title, content] of Object.entries(part.tables(results))) {
    if (content) console.log(`\n${title}\n\n${content}`);
  }
  announce(`The part ${name} took ${seconds} s`);
  if (!options.docs) return;
  store(name, {rounds, seconds, results});
  writeDocs();
}

await main(async () => {
  const options = readOptions();
  if (options['docs-only']) return writeDocs();
  if (!options['no-build']) await buildDist();
  for (const name of options.parts) await runPart(name, options);
});
