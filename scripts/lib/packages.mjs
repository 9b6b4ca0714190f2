// Installs the npm and Debian packages that the scripts need.
import fs from 'node:fs';
import path from 'node:path';

import {announce, findOnPath, root, run, SetupError} from './process.mjs';

/** @param {string} file */
const readJson = (file) => (fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, 'utf8')) : {});

/** Runs `npm ci` unless every development dependency has its locked version. */
export async function ensureNpmPackages() {
  const {packages} = readJson(path.join(root, 'package-lock.json'));
  const current = Object.keys(packages[''].devDependencies)
    .map((name) => `node_modules/${name}`)
    .every(
      (key) => readJson(path.join(root, key, 'package.json')).version === packages[key].version,
    );
  if (current) return;
  announce('Installing the npm packages');
  // With scripts, npm would start a build of its own.
  await run('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-dry-run', '--no-global']);
}

/**
 * @param {string[]} programs Each is also the name of its Debian package.
 */
export async function ensureDebianPrograms(programs) {
  const missing = programs.filter((program) => !findOnPath(program));
  if (missing.length === 0) return;
  const sudo = process.getuid?.() === 0 ? [] : ['sudo', '--non-interactive'];
  /** @param {string[]} args */
  const apt = (...args) => {
    const [program, ...rest] = [...sudo, 'env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get'];
    return run(program, [...rest, ...args], {quiet: true});
  };
  announce(`Installing ${missing.join(', ')} with apt-get`);
  try {
    await apt('update');
    await apt('install', '--yes', '--no-install-recommends', ...missing);
  } catch (error) {
    throw new SetupError(
      `${/** @type {Error} */ (error).message}\nThe tests need ${missing.join(', ')} on PATH. ` +
        `On Debian: sudo apt-get install ${missing.join(' ')}`,
    );
  }
}
