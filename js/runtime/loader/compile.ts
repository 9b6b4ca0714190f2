// Turns a file's bytes, or its URL, into a compiled module.

const MAGIC = '\0asm';

/** Returns the bytes. Throws if they are something else, such as a server's error page. */
export function checkedWasm(bytes: Uint8Array<ArrayBuffer>): Uint8Array<ArrayBuffer> {
  const start = String.fromCharCode(...bytes.subarray(0, 24));
  if (start.startsWith(MAGIC)) return bytes;
  throw new Error(`it is not WebAssembly, but starts with ${JSON.stringify(start)}`);
}

export async function compileUrl(url: string): Promise<WebAssembly.Module> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  // Streaming lets a browser cache the compiled code, but refuses every other MIME type.
  return response.headers.get('content-type') === 'application/wasm'
    ? WebAssembly.compileStreaming(response)
    : WebAssembly.compile(checkedWasm(new Uint8Array(await response.arrayBuffer())));
}
