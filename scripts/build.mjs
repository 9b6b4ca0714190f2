// Installs what the build needs, and builds dist/.
//
//   --quick    for the edit-and-test loop: the plain SIMD binary, with function names, and no types
//   --relaxed  with --quick, the relaxed SIMD binaries too
//   --threads  with --quick, the threaded binaries too
//   --profile  keep function names in the binaries
import {parseArgs} from 'node:util';

import {buildDist} from './lib/dist.mjs';
import {main} from './lib/process.mjs';

const flag = /** @type {const} */ ({type: 'boolean'});
await main(() =>
  buildDist(
    parseArgs({options: {quick: flag, relaxed: flag, threads: flag, profile: flag}}).values,
  ),
);
