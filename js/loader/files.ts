// The files that start-up loads, and the places that a user may give for them.

export type Variant = 'simd' | 'relaxed' | 'simd-threads' | 'relaxed-threads';
export type BinaryFile = `wasmgrad-${Variant}.wasm`;

export const WORKER_FILE = 'wasmgrad-worker.js';
export const FILES = [
  'wasmgrad-simd.wasm',
  'wasmgrad-relaxed.wasm',
  'wasmgrad-simd-threads.wasm',
  'wasmgrad-relaxed-threads.wasm',
  WORKER_FILE,
] as const;
export type PackageFile = (typeof FILES)[number];

/** The folder that holds the package's files, or the place of each file that has moved. */
export type WasmPaths = string | URL | Partial<Record<PackageFile, string | URL>>;
export type Places = Partial<Record<PackageFile, string>>;

export function isPackageFile(name: string): name is PackageFile {
  return (FILES as readonly string[]).includes(name);
}

const isPlace = (value: unknown): value is string | URL =>
  typeof value === 'string' || value instanceof URL;

export function placesOf(paths: WasmPaths): Places {
  if (isPlace(paths)) {
    const folder = String(paths).replace(/[^\\/]$/, '$&/');
    return Object.fromEntries(FILES.map((file) => [file, folder + file]));
  }
  if (typeof paths !== 'object' || paths === null) {
    throw new Error(`setWasmPaths takes a folder or a map of files, not ${String(paths)}`);
  }
  const places: Places = {};
  for (const [file, place] of Object.entries(paths)) {
    if (!isPackageFile(file)) {
      throw new Error(`setWasmPaths: there is no file ${file}. The files are ${FILES.join(', ')}`);
    }
    if (!isPlace(place)) throw new Error(`setWasmPaths: the place of ${file} is no string or URL`);
    places[file] = String(place);
  }
  return places;
}
