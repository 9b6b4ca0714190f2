// Runs a function in a new process, for tests of what importing the package does.
import {execFileSync} from 'node:child_process';
import {fileURLToPath} from 'node:url';

const root = fileURLToPath(new URL('../..', import.meta.url));

/**
 * Calls body(require, ...args), and returns its result through JSON. The body travels as text, so
 * it sees no outer variable, except for the `helpers`, which are functions that travel with it.
 */
export function inNewProcess(body, {args = [], helpers = []} = {}) {
  const script = `${helpers.join('\n')}
    Promise.resolve((${body})(require, ...${JSON.stringify(args)}))
      .then((result) => process.stdout.write(JSON.stringify(result)));`;
  const options = {cwd: root, encoding: 'utf8', stdio: 'pipe', timeout: 300_000};
  return JSON.parse(
    execFileSync(process.execPath, ['--input-type=commonjs', '-e', script], options),
  );
}
