// `npm run demo`: installs what it needs, builds, and serves examples/demo. PORT chooses the port.
import {buildDist} from './lib/dist.mjs';
import {main, SetupError} from './lib/process.mjs';

await main(async () => {
  await buildDist();
  // It imports esbuild, which may have been installed only just now.
  const {serveDemo} = await import('./lib/demo.mjs');
  const port = Number(process.env.PORT ?? 8080);
  const {url} = await serveDemo(port).catch((/** @type {NodeJS.ErrnoException} */ error) => {
    if (error.code !== 'EADDRINUSE') throw error;
    throw new SetupError(`Port ${port} is in use. Choose another: PORT=${port + 1} npm run demo`);
  });
  console.log(`Open ${url}/ in a browser. Ctrl-C stops the server.`);
});
