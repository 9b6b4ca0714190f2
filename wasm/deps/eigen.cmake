# Eigen, which is only headers. One source file includes it, and no other gets these settings.
set(eigen_settings
  NDEBUG
  EIGEN_NO_IO
  # See src/eigen/allocation.h.
  EIGEN_MALLOC_ALREADY_ALIGNED=1
  # Larger temporaries go to the heap, since the stack has only 256 KB.
  EIGEN_STACK_ALLOCATION_LIMIT=16384
  # With 32-bit pointers Eigen assumes 8, and halves the tile of its products.
  EIGEN_ARCH_DEFAULT_NUMBER_OF_REGISTERS=16
  # Otherwise every product gets a second form for tiny matrices, which adds to the binary.
  EIGEN_GEMM_TO_COEFFBASED_THRESHOLD=0)
set(eigen_options
  -isystem ${WASMGRAD_EIGEN}
  # Eigen has no code for WebAssembly's SIMD, but Emscripten translates its SSE2.
  -msse2 -flax-vector-conversions=all
  # Many of its templates give the same code.
  -Os -Xclang -fmerge-functions
  # See src/eigen/allocation.cc.
  -fignore-exceptions)
set_source_files_properties(src/eigen/factorizations.cc PROPERTIES
  COMPILE_OPTIONS "${eigen_options}"
  COMPILE_DEFINITIONS "${eigen_settings}")
