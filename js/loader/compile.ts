// From a file's bytes or its URL to a compiled module.

const MAGIC = '\0asm';

export function compileBytes(bytes: Uint8Array<ArrayBuffer>): Promise<WebAssembly.Module> {
  const start = String.fromCharCode(...bytes.subarray(0, 24));
  if (!start.startsWith(MAGIC)) {
    throw new Error(`it is not WebAssembly, but starts with ${JSON.stringify(start)}`);
  }
  return WebAssembly.compile(bytes);
}

export async function compileUrl(url: string): Promise<WebAssembly.Module> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  // Streaming lets a browser cache the compiled code, but refuses every other MIME type.
  return response.headers.get('content-type') === 'application/wasm'
    ? WebAssembly.compileStreaming(response)
    : compileBytes(new Uint8Array(await response.arrayBuffer()));
}
