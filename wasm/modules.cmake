# The binaries. They are standalone: the glue in js/ loads them, with none of Emscripten's JavaScript.
add_library(abi OBJECT wasm/abi.cc wasm/allocation.cc wasm/manifest.cc wasm/message.cc
  wasm/programs.cc)
target_link_libraries(abi PUBLIC kernels)
set_source_files_properties(wasm/manifest.cc PROPERTIES
  COMPILE_DEFINITIONS WASMGRAD_VERSION="${package_version}")

set(WASMGRAD_LINK_FLAGS -g0 CACHE STRING "--profiling-funcs keeps names")

function(add_module name)
  add_executable(${name} wasm/heap_growth.cc wasm/tiles.cc wasm/variant.cc ${ARGN})
  target_link_libraries(${name} PRIVATE abi kernels)
  set_target_properties(${name} PROPERTIES SUFFIX .wasm)
  # js/runtime/loader/memory.ts creates the memory, with the same initial size.
  # Above -O1 the link runs wasm-opt, which saves 2% of the size and slows the GEMM by a third.
  # Node 20 and Safari 17 have only the legacy form of WebAssembly exceptions.
  target_link_options(${name} PRIVATE -O1 ${WASMGRAD_LINK_FLAGS} -sWASM_LEGACY_EXCEPTIONS=1
    --no-entry -sSTANDALONE_WASM -sIMPORTED_MEMORY -sASSERTIONS=0 -Wl,--wrap=emscripten_resize_heap
    -sINITIAL_MEMORY=2MB -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=256KB)
endfunction()

if(WASMGRAD_SANITIZE)
  # For tests/fuzz. The sanitizers' runtime needs Emscripten's JavaScript, so this one has it.
  add_executable(sanitized wasm/sanitized.cc)
  set_target_properties(sanitized PROPERTIES SUFFIX .cjs)
  target_link_libraries(sanitized PRIVATE abi kernels pthreadpool_serial)
  target_link_options(sanitized PRIVATE
    -O1 --no-entry -sMODULARIZE -sENVIRONMENT=node -sASSERTIONS=0 -sMAXIMUM_MEMORY=1GB
    -sSTACK_SIZE=1MB -sEXPORTED_RUNTIME_METHODS=HEAPU8,HEAPU32,HEAPF64
    -Wl,--wrap=malloc,--wrap=pthreadpool_get_threads_count
    -Wl,--wrap=pthreadpool_parallelize_1d_with_thread)
else()
  add_module(plain)
  target_link_libraries(plain PRIVATE pthreadpool_serial)

  # The same objects and the same single-threaded C library: thread_pool.cc says why that is safe.
  add_module(threaded wasm/thread_pool.cc)
  target_link_libraries(threaded PRIVATE pthreadpool_portable)
  target_link_options(threaded PRIVATE
    -Wl,--shared-memory,--no-check-features -sEXPORTED_FUNCTIONS=__emscripten_stack_restore)
endif()

add_executable(peak_flops EXCLUDE_FROM_ALL wasm/peak_flops.cc)
target_include_directories(peak_flops PRIVATE src)
target_link_libraries(peak_flops PRIVATE project_warnings)
set_target_properties(peak_flops PROPERTIES SUFFIX .wasm)
target_link_options(peak_flops PRIVATE -O1 --no-entry -sSTANDALONE_WASM)
