// Marks the binaries that use relaxed SIMD, so that the loader can recognise a compiled module by
// its exports. It recognises the threaded ones by serve_pool.
#include <emscripten/em_macros.h>

#ifdef __wasm_relaxed_simd__
extern "C" EMSCRIPTEN_KEEPALIVE void uses_relaxed_simd() {}
#endif
