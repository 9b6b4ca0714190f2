// `npm run demo`: installs what it needs, builds, and serves examples/demo. PORT chooses the port.
// `npm run sentences:page` does the same for examples/sentences.
import {buildDist} from './lib/dist.mjs';
import {main, SetupError} from './lib/process.mjs';

await main(async () => {
  await buildDist();
  // It imports esbuild, which may have been installed only just now.
  const {serveDemo, serveSentences} = await import('./lib/demo.mjs');
  const [servePage, script] =
    process.argv[2] === 'sentences' ? [serveSentences, 'sentences:page'] : [serveDemo, 'demo'];
  const port = Number(process.env.PORT ?? 8080);
  const {url} = await servePage(port).catch((/** @type {NodeJS.ErrnoException} */ error) => {
    if (error.code !== 'EADDRINUSE') throw error;
    throw new SetupError(
      `Port ${port} is in use. Choose another: PORT=${port + 1} npm run ${script}`,
    );
  });
  console.log(`Open ${url}/ in a browser. Ctrl-C stops the server.`);
});
