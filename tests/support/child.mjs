// Runs a Node program of its own, which must end by itself.
import assert from 'node:assert/strict';
import {execFile} from 'node:child_process';
import {promisify} from 'node:util';

import {root} from '../../scripts/lib/process.mjs';
import {parseOutcome} from './outcome.mjs';

/** Resolves to what the program printed. */
export async function runNode(args, {node = process.execPath, cwd = root, env} = {}) {
  // With this variable, a nested test runner would report to ours in binary.
  const variables = {...process.env, NODE_TEST_CONTEXT: undefined, ...env};
  const options = {cwd, env: variables, timeout: 300_000, maxBuffer: 2 ** 26};
  try {
    return (await promisify(execFile)(node, args, options)).stdout;
  } catch (error) {
    assert.fail(
      `${error.killed ? 'It did not end. ' : ''}${error.message}${error.stdout.slice(-8000)}`,
    );
  }
}

/** Resolves to what the program published: see exercise.mjs. */
export async function outcomeOfNode(args, options) {
  const output = await runNode(args, options);
  return parseOutcome(output) ?? assert.fail(`There is no outcome in: ${output}`);
}

/** The same, for the source of an ES module that runs in the checkout. */
export const outcomeOfSource = (source, flags = []) =>
  outcomeOfNode([...flags, '--input-type=module', '--eval', source]);
