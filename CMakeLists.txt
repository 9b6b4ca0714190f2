# One build tree holds one instruction set. scripts/build.mjs installs the toolchain and the
# sources of the dependencies, and configures the trees.
cmake_minimum_required(VERSION 3.25)

file(READ package.json package)
string(JSON package_version GET ${package} version)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS package.json)
project(wasmgrad LANGUAGES C CXX)

if(NOT EMSCRIPTEN)
  message(FATAL_ERROR "wasmgrad builds with Emscripten only. Run `npm run build`.")
endif()

set(WASMGRAD_SOURCES "" CACHE PATH "Holds xnnpack, pthreadpool, fxdiv and catch2")
set(WASMGRAD_XSIMD "" CACHE PATH "Holds xsimd/xsimd.hpp")
set(WASMGRAD_EIGEN "" CACHE PATH "Holds Eigen/Core")
option(WASMGRAD_RELAXED_SIMD "Use fused multiply-add from relaxed SIMD" OFF)
option(WASMGRAD_SANITIZE "Build with ASan and UBSan, for tests" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(wasm/flags.cmake)
include(wasm/deps/eigen.cmake)
include(wasm/deps/pthreadpool.cmake)
include(wasm/deps/xnnpack.cmake)

# An object library, because kernels register themselves and nothing refers to them.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cc)
add_library(kernels OBJECT ${sources})
# This code runs once per program, so it is compiled for size.
file(GLOB run_once CONFIGURE_DEPENDS src/graph/*.cc src/graph/passes/*.cc)
set_source_files_properties(${run_once} wasm/programs.cc PROPERTIES COMPILE_OPTIONS -Oz)
# So is this, which leaves its long loops to Eigen.
file(GLOB around_eigen CONFIGURE_DEPENDS src/kernels/decomposition/*.cc src/eigen/*.cc)
list(FILTER around_eigen EXCLUDE REGEX "/(qr|matrices|factorizations)\\.cc$")
set_source_files_properties(${around_eigen} PROPERTIES COMPILE_OPTIONS -Os)
target_include_directories(kernels PUBLIC src)
target_include_directories(kernels SYSTEM PRIVATE ${WASMGRAD_XSIMD})
target_link_libraries(kernels PUBLIC project_warnings xnnpack)

include(wasm/modules.cmake)
add_subdirectory(tests/cpp EXCLUDE_FROM_ALL)
