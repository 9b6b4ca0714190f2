// `npm start`: installs what it needs, builds, and trains the digit CNN. Arguments go to the example.
import {buildDist} from './lib/dist.mjs';
import {announce, main, run} from './lib/process.mjs';

await main(async () => {
  await buildDist();
  announce('Running examples/mnist/train.mjs');
  await run(process.execPath, ['examples/mnist/train.mjs', ...process.argv.slice(2)], {
    stdout: true,
  });
});
