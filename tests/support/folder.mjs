import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

/** Removed when the process ends. */
export function temporaryFolder() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'wasmgrad-'));
  if (folders.push(folder) === 1) process.once('exit', removeAll);
  return folder;
}

const folders = [];

function removeAll() {
  for (const folder of folders) fs.rmSync(folder, {recursive: true, force: true});
}
