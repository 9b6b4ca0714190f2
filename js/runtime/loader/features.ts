// What the WebAssembly engine can run, and what this build has binaries for.

/** Defined by scripts/lib/bundle.mjs. Only a quick build lacks a binary. */
declare const WASMGRAD_BUILT: {readonly relaxed: boolean; readonly threads: boolean};
export const BUILT = WASMGRAD_BUILT;

const HEADER = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
const ZERO_VECTOR = [0x41, 0, 0xfd, 0x0f]; // i32.const 0; i8x16.splat
const POPCOUNT = [0xfd, 0x62];
const RELAXED_MULTIPLY_ADD = [0xfd, 0x85, 0x02];
const TRY_CATCH_ALL = [0x06, 0x40, 0x19, 0x0b];
const NULL_FUNCTION = [0xd0, 0x70];

/** Validates a module whose one function computes a value and drops it. */
function accepts(...instructions: number[][]): boolean {
  const declarations = [1, 4, 1, 0x60, 0, 0, 3, 2, 1, 0];
  const body = [0, ...instructions.flat(), 0x1a, 0x0b];
  const code = [10, body.length + 2, 1, body.length, ...body];
  return (
    typeof WebAssembly === 'object' &&
    WebAssembly.validate(new Uint8Array([...HEADER, ...declarations, ...code]))
  );
}

export function hasSimd(): boolean {
  return accepts(ZERO_VECTOR, POPCOUNT);
}

export function hasRelaxedSimd(): boolean {
  return accepts(ZERO_VECTOR, ZERO_VECTOR, ZERO_VECTOR, RELAXED_MULTIPLY_ADD);
}

/** Throws if the engine lacks a feature that every binary needs. */
export function requireFeatures(): void {
  const features = {
    SIMD: hasSimd(),
    exceptions: accepts(TRY_CATCH_ALL, ZERO_VECTOR),
    'reference types': accepts(NULL_FUNCTION),
  };
  for (const [name, present] of Object.entries(features)) {
    if (present) continue;
    throw new Error(`tfjs-backend-wasmgrad needs WebAssembly ${name}, which this engine lacks`);
  }
}

/** False under a Content Security Policy that forbids it, and in Cloudflare Workers. */
export function mayCompile(): boolean {
  try {
    new WebAssembly.Module(new Uint8Array(HEADER));
    return true;
  } catch {
    return false;
  }
}
