/// <reference types="@jsquash/jpeg/emscripten-types.d.ts" />

// scripts/lib/bundle.mjs puts such a file into the bundle, as Base64 text.
declare module '*.wasm' {
  const base64: string;
  export default base64;
}
