// Builds the module with ASan and UBSan, and runs tests/fuzz on it. It needs a current dist/.
//
//   --long       a million calls, the allocations of every case in the op table, and more programs
//   --calls N    about this many generated calls
//   --seed TEXT  other calls than the usual ones
//   --ops REGEX  only these kernels
//   --shipped    the calls only, on the best binary of dist/ with three threads
import {parseArgs} from 'node:util';

import {buildTargets} from './lib/native.mjs';
import {main, run} from './lib/process.mjs';
import {ensureToolchain} from './lib/toolchain.mjs';

await main(async () => {
  const flag = /** @type {const} */ ({type: 'boolean'});
  const text = /** @type {const} */ ({type: 'string'});
  const {long, calls, seed, ops, shipped} = parseArgs({
    options: {long: flag, calls: text, seed: text, ops: text, shipped: flag},
  }).values;
  const toolchain = await ensureToolchain();
  if (!shipped) await buildTargets(toolchain, 'sanitize', ['sanitized']);
  const env = {
    ...process.env,
    FUZZ_CALLS: calls ?? (long ? '1000000' : undefined),
    FUZZ_ALLOCATION_CALLS: long ? '50' : undefined,
    FUZZ_PROGRAMS: long ? '1200' : undefined,
    FUZZ_SEED: seed,
    OPS: ops,
    ...(shipped && {FUZZ_SHIPPED: 'true', WASMGRAD_TEST_THREADS: '3'}),
  };
  const files = (
    shipped ? ['calls'] : ['calls', 'allocations', 'dry-runs', 'programs', 'detection']
  ).map((name) => `tests/fuzz/${name}.test.mjs`);
  await run(toolchain.node, ['--test', '--test-concurrency=2', '--test-reporter=spec', ...files], {
    env,
    stdout: true,
  });
});
