// Makes the apps that the packaging tests use: a folder of tests/packaging, with the packed package.
import fs from 'node:fs';
import path from 'node:path';

import {announce, root, run} from './process.mjs';

/** The variables of a user's shell, without the settings that `npm test` hands down. */
export function userEnvironment() {
  const inherited =
    /^(INIT_CWD|NODE_TEST_CONTEXT|npm_(package|lifecycle|command|config_local_prefix))/;
  return Object.fromEntries(Object.entries(process.env).filter(([key]) => !inherited.test(key)));
}

/**
 * @param {string} cwd
 * @param {string[]} args
 */
export function npm(cwd, ...args) {
  const options = {cwd, env: userEnvironment(), quiet: true};
  return run('npm', [...args, '--prefer-offline', '--no-audit'], options);
}

/**
 * Packs dist/ as it is. The tarball stays in the folder, as package.tgz.
 * @param {string} folder Empty, and outside the checkout, so that nothing resolves by accident.
 * @param {'consumer' | 'hosts'} [template]
 */
export async function installConsumer(folder, template = 'consumer') {
  announce(`Installing the packed package in ${folder}`);
  await npm(root, 'pack', '--ignore-scripts', '--pack-destination', folder);
  fs.renameSync(path.join(folder, fs.readdirSync(folder)[0]), path.join(folder, 'package.tgz'));
  fs.cpSync(path.join(root, 'tests/packaging', template), folder, {recursive: true});
  fs.cpSync(path.join(root, 'tests/support/exercise.mjs'), path.join(folder, 'exercise.mjs'));
  await npm(folder, 'install', '--ignore-scripts', './package.tgz');
}
