# Never add -ffast-math or -ffp-contract=fast: with relaxed SIMD, clang 21 then swaps the operands
# of a multiply-add.
add_compile_options(
  -msimd128 -fwasm-exceptions -ffp-contract=off -fno-math-errno -Wno-version-check
  $<$<COMPILE_LANGUAGE:CXX>:-fno-threadsafe-statics>)
add_link_options(-msimd128 -fwasm-exceptions -Wno-version-check -sALLOW_MEMORY_GROWTH)

if(WASMGRAD_RELAXED_SIMD)
  add_compile_options(-mrelaxed-simd)
  add_link_options(-mrelaxed-simd)
endif()

if(WASMGRAD_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options(-O1 ${sanitizers})
  add_link_options(${sanitizers} --profiling-funcs)
else()
  add_compile_options(-O2)
endif()

add_library(project_warnings INTERFACE)
target_compile_options(project_warnings INTERFACE
  -Wall -Wextra -Werror -Wno-missing-field-initializers -flax-vector-conversions=none)
if(WASMGRAD_SANITIZE)
  # A loop that asks to be vectorised cannot be, with checks in it.
  target_compile_options(project_warnings INTERFACE -Wno-pass-failed)
endif()
