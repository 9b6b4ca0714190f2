// Bounds what all programs keep together. The least recently used entry goes first.
const MAX_ENTRIES = 256;
export const MAX_BYTES = 256 * 2 ** 20;

export interface CacheEntry {
  /** Of the heap. */
  readonly bytes: number;
  lastUse: number;
  /** Frees the entry, and calls `forget`. */
  dispose(): void;
}

const entries = new Set<CacheEntry>();
let clock = 0;

export function touch(entry: CacheEntry): void {
  entry.lastUse = ++clock;
}

export function forget(entry: CacheEntry): void {
  entries.delete(entry);
}

export function leastRecentlyUsed<T extends CacheEntry>(among: Iterable<T>): T {
  return [...among].reduce((a, b) => (a.lastUse < b.lastUse ? a : b));
}

/** Adds an entry, or takes note that it has grown. */
export function remember(entry: CacheEntry): void {
  touch(entry);
  entries.add(entry);
  let bytes = 0;
  for (const other of entries) bytes += other.bytes;
  while (entries.size > MAX_ENTRIES || bytes > MAX_BYTES) {
    const oldest = leastRecentlyUsed(entries);
    bytes -= oldest.bytes;
    oldest.dispose();
  }
}

/** Frees every program, because memory is short. Returns whether there was any. */
export function dropPrograms(): boolean {
  const holding = [...entries].filter(({bytes}) => bytes > 0);
  for (const entry of holding) entry.dispose();
  return holding.length > 0;
}
