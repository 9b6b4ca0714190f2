// Bounds what all jitted functions keep together. The least recently used entry goes first.
const MAX_ENTRIES = 256;
export const MAX_BYTES = 256 * 2 ** 20;

export interface Cached {
  readonly bytes: number;
  lastUse: number;
  /** Frees the entry, and calls `forget`. */
  dispose(): void;
}

const entries = new Set<Cached>();
let clock = 0;

export function touch(entry: Cached): void {
  entry.lastUse = ++clock;
}

export function forget(entry: Cached): void {
  entries.delete(entry);
}

/** Adds an entry, or takes note that it has grown. */
export function remember(entry: Cached): void {
  touch(entry);
  entries.add(entry);
  let bytes = 0;
  for (const other of entries) bytes += other.bytes;
  while (entries.size > MAX_ENTRIES || bytes > MAX_BYTES) {
    const oldest = [...entries].reduce((a, b) => (a.lastUse < b.lastUse ? a : b));
    bytes -= oldest.bytes;
    oldest.dispose();
  }
}
