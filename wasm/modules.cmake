# The binaries. They are standalone: the glue in js/ loads them, with none of Emscripten's JavaScript.
add_library(abi OBJECT wasm/abi.cc wasm/allocation.cc wasm/manifest.cc)
target_link_libraries(abi PUBLIC kernels)
set_source_files_properties(wasm/manifest.cc PROPERTIES
  COMPILE_DEFINITIONS WASMGRAD_VERSION="${package_version}")

set(WASMGRAD_LINK_FLAGS -O3 CACHE STRING "-O1 links at once; --profiling-funcs keeps names")

function(add_module name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE abi kernels)
  set_target_properties(${name} PROPERTIES SUFFIX .wasm)
  # js/loader/memory.ts creates the memory, with the same initial size.
  target_link_options(${name} PRIVATE ${WASMGRAD_LINK_FLAGS}
    --no-entry -sSTANDALONE_WASM -sIMPORTED_MEMORY -sASSERTIONS=0
    -sINITIAL_MEMORY=2MB -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=256KB)
endfunction()

if(NOT WASMGRAD_SANITIZE)
  add_module(plain)
  target_link_libraries(plain PRIVATE pthreadpool_serial)

  # The same objects and the same single-threaded C library: thread_pool.cc says why that is safe.
  add_module(threaded wasm/thread_pool.cc)
  target_link_libraries(threaded PRIVATE pthreadpool_portable)
  target_link_options(threaded PRIVATE
    -Wl,--shared-memory,--no-check-features -sEXPORTED_FUNCTIONS=__emscripten_stack_restore)
endif()
