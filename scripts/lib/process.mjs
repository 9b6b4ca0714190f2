// Running other programs, and reporting progress.
import {spawn} from 'node:child_process';
import {once} from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import {fileURLToPath} from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url)).replace(/[\\/]$/, '');

/** Holds the toolchain, third-party sources and compiled objects, for every clone. */
export const cacheFolder =
  process.env.WASMGRAD_CACHE ??
  path.join(process.env.XDG_CACHE_HOME ?? path.join(os.homedir(), '.cache'), 'wasmgrad');

/** How many compilers, linters or test files run at once. */
export const jobs = Number(process.env.WASMGRAD_JOBS ?? os.availableParallelism());

/** @param {string} name A program of a development dependency. */
export const npmTool = (name) => path.join(root, 'node_modules/.bin', name);

/** A failure that the user can mend from its message alone. */
export class SetupError extends Error {}

/**
 * Progress goes to stderr, because `npm pack --json` owns stdout.
 * @param {string} text
 */
export function announce(text) {
  console.error(`==> ${text}`);
}

/**
 * @param {string} program
 * @returns {string | undefined}
 */
export function findOnPath(program) {
  return (process.env.PATH ?? '')
    .split(path.delimiter)
    .map((folder) => path.join(folder, program))
    .find((file) => fs.existsSync(file));
}

/**
 * Runs a program with its output shown, or with `quiet` only if it fails. Unless `stdout` is set,
 * all of the output goes to stderr.
 * @param {string} program
 * @param {string[]} args
 * @param {{env?: NodeJS.ProcessEnv, cwd?: string, quiet?: boolean, stdout?: boolean}} [options]
 * @returns {Promise<string>} With `quiet`, what it printed.
 */
export async function run(program, args, {env = process.env, cwd = root, quiet, stdout} = {}) {
  const child = spawn(program, args, {
    env,
    cwd,
    stdio: quiet ? ['ignore', 'pipe', 'pipe'] : ['ignore', stdout ? 1 : 2, 2],
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream?.on('data', (/** @type {Buffer} */ data) => (output += data.toString()));
  }
  await once(child, 'close').catch((/** @type {Error} */ error) => {
    throw new SetupError(`Could not run ${program}: ${error.message}`);
  });
  if (child.exitCode !== 0) {
    throw new SetupError(`${output}${[program, ...args].join(' ')} failed`);
  }
  return output;
}

/**
 * Fills a folder once. An interrupted attempt is started over.
 * @param {string} folder
 * @param {() => Promise<unknown>} fill
 */
export async function ensureFolder(folder, fill) {
  const stamp = path.join(folder, '.complete');
  if (!fs.existsSync(stamp)) {
    fs.rmSync(folder, {recursive: true, force: true});
    fs.mkdirSync(path.dirname(folder), {recursive: true});
    await fill();
    fs.writeFileSync(stamp, '');
  }
  return folder;
}

/**
 * Prints an error, a SetupError without its stack, and makes the script fail.
 * @param {unknown} error
 */
export function report(error) {
  console.error(error instanceof SetupError ? `error: ${error.message}` : error);
  process.exitCode = 1;
}

/**
 * Prints a measured figure, and makes the script fail if it misses its goal.
 * @param {string} line
 * @param {boolean} met
 */
export function verdict(line, met) {
  console.log(`${met ? 'ok    ' : 'MISSED'} ${line}`);
  if (!met) process.exitCode = 1;
}

/**
 * Runs a script's body.
 * @param {() => Promise<unknown>} body
 */
export async function main(body) {
  await body().catch(report);
}
