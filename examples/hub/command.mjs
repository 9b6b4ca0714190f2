// What the commands of examples/gpt2 and examples/sentences share.
import fs from 'node:fs';

/** Node's own message does not always name the file. @param {string} file */
export function readFile(file) {
  try {
    return fs.readFileSync(file);
  } catch (cause) {
    throw new Error(`Cannot read ${file}: ${/** @type {Error} */ (cause).message}`, {cause});
  }
}

/**
 * @param {string} option
 * @param {string} text
 * @param {{least?: number, whole?: boolean}} [limits]
 */
export function numberOf(option, text, {least = 0, whole = true} = {}) {
  const value = text.trim() ? Number(text) : NaN;
  if (value >= least && (whole ? Number.isSafeInteger(value) : value < Infinity)) return value;
  const kind = whole ? 'whole number' : 'number';
  throw new Error(`--${option} needs a ${kind} of at least ${least}, and not "${text}"`);
}

/** Runs a command, and prints its error in one line. @param {() => Promise<void>} command */
export async function runCommand(command) {
  try {
    await command();
  } catch (error) {
    console.error(`error: ${/** @type {Error} */ (error).message}`);
    process.exitCode = 1;
  }
}
