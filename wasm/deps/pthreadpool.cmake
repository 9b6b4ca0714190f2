set(pthreadpool ${WASMGRAD_SOURCES}/pthreadpool)

add_library(pthreadpool_headers INTERFACE)
target_include_directories(pthreadpool_headers SYSTEM INTERFACE
  ${pthreadpool}/include ${WASMGRAD_SOURCES}/fxdiv/include)

# Runs every job on the calling thread.
add_library(pthreadpool_serial STATIC ${pthreadpool}/src/shim.c)
target_link_libraries(pthreadpool_serial PUBLIC pthreadpool_headers)

# The portable half of the real pool; thread_pool.cc is its platform half.
add_library(pthreadpool_portable STATIC
  ${pthreadpool}/src/portable-api.c ${pthreadpool}/src/memory.c)
target_include_directories(pthreadpool_portable SYSTEM PUBLIC ${pthreadpool}/src)
target_compile_options(pthreadpool_portable PUBLIC -matomics)
target_link_libraries(pthreadpool_portable PUBLIC pthreadpool_headers)

foreach(target pthreadpool_serial pthreadpool_portable)
  target_compile_options(${target} PRIVATE -w -Os -DNDEBUG)
endforeach()
