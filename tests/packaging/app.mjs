// The installed app. `npm test` makes one for all files; a file that runs alone makes its own.
import fs from 'node:fs';
import {createRequire} from 'node:module';
import path from 'node:path';
import {pathToFileURL} from 'node:url';

import {installConsumer} from '../../scripts/lib/consumer.mjs';
import {temporaryFolder} from '../support/folder.mjs';

export {temporaryFolder};

export const app = process.env.WASMGRAD_TEST_CONSUMER ?? temporaryFolder();
if (!process.env.WASMGRAD_TEST_CONSUMER) await installConsumer(app);

export const tarball = path.join(app, 'package.tgz');
export const installed = path.join(app, 'node_modules/tfjs-backend-wasmgrad');

/** One of the app's own tools. */
export const importTool = (name) =>
  import(pathToFileURL(createRequire(path.join(app, 'package.json')).resolve(name)));

export function writePage(folder, name, script, type = 'text/javascript') {
  const tag = `<script type="${type}" src="${script}"></script>`;
  fs.writeFileSync(path.join(folder, name), `<!doctype html>${tag}`);
}

/** The one step that docs/deployment.md asks of esbuild's users. */
export function copyFilesTo(folder) {
  const dist = path.join(installed, 'dist');
  for (const file of fs.readdirSync(dist).filter((name) => name.startsWith('wasmgrad-'))) {
    fs.copyFileSync(path.join(dist, file), path.join(folder, file));
  }
}
