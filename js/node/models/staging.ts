// Lets one save at a time change a model's folder, among all processes, with no lock to go stale.
//
// A save makes a staging folder inside the model's, and changes the model only by renames into and
// out of it. Before it starts, it removes every other staging folder. The owner of such a folder may
// be dead or only slow: either way, it can change nothing from then on.
import {randomInt} from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';

const PREFIX = '.saving-';
/** A save whose staging folder has not changed for this long is no longer waited for. */
const PATIENCE_MS = 10_000;
const MOST_PAUSE_MS = 50;

export const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;

function removeStaging(staging: string): Promise<void> {
  return fs.promises.rm(staging, {recursive: true, force: true, maxRetries: 5});
}

/** This only decides whether to wait. It can be wrong, as about a process in another container. */
function seemsBusy(staging: string): boolean {
  const changed = fs.statSync(staging, {throwIfNoEntry: false})?.mtimeMs ?? 0;
  if (Math.abs(Date.now() - changed) > PATIENCE_MS) return false;
  try {
    // The signal 0 does nothing, but fails if there is no such process.
    return process.kill(parseInt(path.basename(staging).slice(PREFIX.length)), 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

async function listStagings(folder: string): Promise<string[]> {
  const names = await fs.promises.readdir(folder);
  return names.filter((name) => name.startsWith(PREFIX)).map((name) => path.join(folder, name));
}

/** Runs `action` with the folder's only staging folder, and removes that afterwards. */
export async function withStaging(
  folder: string,
  action: (staging: string) => Promise<void>,
): Promise<void> {
  for (;;) {
    const staging = await fs.promises.mkdtemp(path.join(folder, `${PREFIX}${process.pid}-`));
    try {
      // Of two saves that start together, at least one sees the other here.
      const others = (await listStagings(folder)).filter((other) => other !== staging);
      if (!others.some(seemsBusy)) {
        for (const other of others) await removeStaging(other);
        return await action(staging);
      }
    } catch (cause) {
      if (fs.existsSync(staging)) throw cause;
      throw new Error('another process has saved to the folder meanwhile, or removed it', {cause});
    } finally {
      // What cannot be removed now is left to the next save.
      await removeStaging(staging).catch(() => undefined);
    }
    await sleep(randomInt(MOST_PAUSE_MS));
  }
}
