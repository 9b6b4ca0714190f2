// Installs what an example needs, builds, and runs it: node scripts/example.mjs SCRIPT [ARGUMENT...]
import path from 'node:path';

import {buildDist} from './lib/dist.mjs';
import {announce, main, root, run} from './lib/process.mjs';

await main(async () => {
  const [script, ...args] = process.argv.slice(2);
  await buildDist();
  announce(`Running ${script}`);
  // npm has changed the folder, and a path among the arguments starts at the user's own.
  const cwd = process.env.INIT_CWD ?? process.cwd();
  await run(process.execPath, [path.join(root, script), ...args], {cwd, stdout: true});
});
