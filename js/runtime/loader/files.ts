// The files that the package loads at run time, and the places that a user may give for them.

export type Variant = 'simd' | 'relaxed' | 'simd-threads' | 'relaxed-threads';
export type BinaryFile = `wasmgrad-${Variant}.wasm`;

export const WORKER_FILE = 'wasmgrad-worker.js';
export const READER_FILE = 'wasmgrad-keras.js';
/** The files whose place a platform can tell. */
export type LocatedFile = BinaryFile | typeof READER_FILE;
export const FILES = [
  'wasmgrad-simd.wasm',
  'wasmgrad-relaxed.wasm',
  'wasmgrad-simd-threads.wasm',
  'wasmgrad-relaxed-threads.wasm',
  WORKER_FILE,
  READER_FILE,
] as const;
export type PackageFile = (typeof FILES)[number];

/**
 * The folder that holds the package's files, or the place of each file that has moved. Where a host
 * compiles binaries ahead of time, a WebAssembly.Module stands for its file, in the map or alone.
 * The type of a module is empty, so it already fits the map's.
 */
export type WasmPaths =
  string | URL | Partial<Record<PackageFile, string | URL | WebAssembly.Module>>;

/** What setWasmPaths was given, file by file. */
export type Places = Partial<
  Record<BinaryFile, string | WebAssembly.Module> &
    Record<typeof WORKER_FILE | typeof READER_FILE, string>
>;

export function isPackageFile(name: string): name is PackageFile {
  return (FILES as readonly string[]).includes(name);
}

export function variantOf(relaxed: boolean, threads: boolean): Variant {
  return `${relaxed ? 'relaxed' : 'simd'}${threads ? '-threads' : ''}`;
}

export function binaryFile(variant: Variant): BinaryFile {
  return `wasmgrad-${variant}.wasm`;
}

const isPlace = (value: unknown): value is string | URL =>
  typeof value === 'string' || value instanceof URL;

const isModule = (value: unknown): boolean => value instanceof WebAssembly.Module;

/** Recognises a compiled binary by its exports: see wasm/variant.cc. */
function fileOf(compiled: WebAssembly.Module): BinaryFile {
  const names = WebAssembly.Module.exports(compiled).map(({name}) => name);
  return binaryFile(variantOf(names.includes('uses_relaxed_simd'), names.includes('serve_pool')));
}

export function placesOf(paths: WasmPaths): Places {
  if (isPlace(paths)) {
    const folder = String(paths).replace(/[^\\/]$/, '$&/');
    return Object.fromEntries(FILES.map((file) => [file, folder + file]));
  }
  if (typeof paths !== 'object' || paths === null) {
    throw new Error(`setWasmPaths takes a folder or a map of files, not ${String(paths)}`);
  }
  if (isModule(paths)) return {[fileOf(paths)]: paths};
  const places: Places = {};
  for (const [file, place] of Object.entries(paths)) {
    if (!isPackageFile(file)) {
      throw new Error(`setWasmPaths: there is no file ${file}. The files are ${FILES.join(', ')}`);
    }
    if (isPlace(place)) places[file] = String(place);
    else if (isModule(place)) Object.assign(places, placesOf(place));
    else throw new Error(`setWasmPaths: the place of ${file} is no string or URL, nor a module`);
  }
  return places;
}
