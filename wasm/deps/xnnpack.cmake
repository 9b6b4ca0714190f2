# XNNPACK's float32 convolution. Its own CMake project does not support Emscripten.
set(xnn ${WASMGRAD_SOURCES}/xnnpack)

set(instruction_sets scalar wasm wasmsimd)
if(WASMGRAD_RELAXED_SIMD)
  list(APPEND instruction_sets wasmrelaxedsimd)
endif()
foreach(instruction_set IN LISTS instruction_sets)
  include(${xnn}/cmake/gen/${instruction_set}_microkernels.cmake)
  string(TOUPPER ${instruction_set} upper)
  list(APPEND microkernels ${PROD_${upper}_MICROKERNEL_SRCS})
endforeach()
# The linker drops the functions that name any other microkernel.
list(FILTER microkernels INCLUDE REGEX
  "^src/(f32-(i?gemm|dwconv|vmulcaddc)/.*wasm(relaxed)?simd|x32-packw/)")
list(TRANSFORM microkernels PREPEND ${xnn}/)

set(support
  allocator.c cache.c datatype.c indirection.c init.c log.c memory.c microkernel-utils.c
  microparams-init.c mutex.c operator-delete.c operator-run.c operator-utils.c params.c
  configs/dwconv-config.c configs/gemm-config.c configs/hardware-config.c
  configs/vmulcaddc-config.c
  enums/microkernel-type.c enums/operator-type.c reference/packing.cc
  operators/convolution-nhwc.c)
list(TRANSFORM support PREPEND ${xnn}/src/)

add_library(xnnpack STATIC ${support} ${microkernels})
target_include_directories(xnnpack SYSTEM PUBLIC ${xnn}/include PRIVATE ${xnn}/src)
target_link_libraries(xnnpack PUBLIC pthreadpool_headers)
target_compile_definitions(xnnpack PRIVATE
  NDEBUG XNN_LOG_LEVEL=0 XNN_ENABLE_CPUINFO=0
  XNN_ENABLE_GEMM_M_SPECIALIZATION=1 XNN_ENABLE_DWCONV_MULTIPASS=0)
# One of its headers forgets math.h. It steps pointers through null, which UBSan would report.
target_compile_options(xnnpack PRIVATE -w "SHELL:-include math.h" -fno-sanitize=undefined)
set_source_files_properties(${support} PROPERTIES COMPILE_OPTIONS -Os)

set(clamping ${microkernels})
list(FILTER clamping EXCLUDE REGEX "x32-packw")
set_source_files_properties(${clamping} PROPERTIES
  COMPILE_OPTIONS "-include;${CMAKE_CURRENT_LIST_DIR}/keep_nan.h")
set_property(SOURCE ${xnn}/src/configs/gemm-config.c APPEND PROPERTY
  COMPILE_OPTIONS "-include;${CMAKE_CURRENT_LIST_DIR}/no_javascript.h")
