// The one elementwise loop: applies a function of vectors to broadcast tensors.
#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <utility>

#include "core/iteration.h"
#include "core/name_of.h"
#include "core/tensor.h"
#include "simd/complex.h"
#include "simd/vec.h"

namespace wasmgrad {

// Four lanes of a bool tensor, as a comparison's mask.
struct Bools {
  IVec mask;
};

inline constexpr int kBlockVectors = 4;
inline constexpr int kBlock = kBlockVectors * kLanes;

// An operand's next block, and the bytes to the one after: zero for a repeated value.
struct Stream {
  const std::byte* data;
  int step;

  // In a chain, a stream may also name where a result goes.
  std::byte* target() const { return const_cast<std::byte*>(data); }
};

// Writes `blocks` whole blocks of kBlock elements. This is the only code instantiated per function.
using BlockLoop = void (*)(const Stream* inputs, std::byte* output, int blocks);

struct MapFunction {
  // The passes match maps by it, and `jit.explain` prints it.
  const char* name;
  BlockLoop loop;
  DType output;
  int cycles;  // Roughly, per block.
};

// Broadcasts the inputs, which already have the dtypes that the function reads.
Tensor map(const MapFunction& function, std::initializer_list<const Tensor*> inputs);

namespace map_detail {

template <typename V>
inline V load_lanes(const std::byte* block, int vector) {
  if constexpr (std::is_same_v<V, Bools>) {
    using FourBytes = uint8_t __attribute__((ext_vector_type(kLanes)));
    return {-__builtin_convertvector(load<FourBytes>(block + vector * kLanes), IVec)};
  } else {
    return load<V>(block + vector * sizeof(V));
  }
}

inline ByteVec pack_bools(const std::array<Bools, kBlockVectors>& lanes) {
  return mask_bytes(lanes[0].mask, lanes[1].mask, lanes[2].mask, lanes[3].mask);
}

template <auto kFunction, typename Result, typename... Args, size_t... kIndex>
inline void run_blocks(Result (*)(Args...), std::index_sequence<kIndex...>, const Stream* inputs,
                       std::byte* output, int blocks) {
  std::array<Stream, sizeof...(Args)> streams = {inputs[kIndex]...};
#pragma clang loop unroll(disable)
  for (; blocks > 0; --blocks) {
    std::array<Result, kBlockVectors> results;
#pragma clang loop unroll(full)
    for (int v = 0; v < kBlockVectors; ++v) {
      [[clang::always_inline]] results[v] = kFunction(load_lanes<Args>(streams[kIndex].data, v)...);
      if constexpr (!std::is_same_v<Result, Bools>) store(output + v * sizeof(Result), results[v]);
    }
    if constexpr (std::is_same_v<Result, Bools>) store(output, pack_bools(results));
    output += std::is_same_v<Result, Bools> ? kBlock : sizeof(results);
    ((streams[kIndex].data += streams[kIndex].step), ...);
  }
}

template <auto kFunction, typename Result, typename... Args>
constexpr MapFunction describe(Result (*)(Args...), int cycles) {
  constexpr BlockLoop kLoop = [](const Stream* inputs, std::byte* output, int blocks) {
    run_blocks<kFunction>(kFunction, std::index_sequence_for<Args...>(), inputs, output, blocks);
  };
  DType output = std::is_same_v<Result, Vec> ? DType::kFloat32 : DType::kInt32;
  if (std::is_same_v<Result, Bools>) output = DType::kBool;
  if (sizeof(Result) == sizeof(ComplexVec)) output = DType::kComplex64;
  return {name_of<kFunction>(), kLoop, output, cycles};
}

}  // namespace map_detail

// The MapFunction of a function whose arguments and result are each a Vec, IVec, ComplexVec or
// Bools:
//   map(kMapped<multiply>, {&a, &b})
// Lanes past the end of a tensor hold arbitrary bits, on which the function must not trap or hang.
template <auto kFunction, int kCyclesPerBlock = 8>
inline constexpr MapFunction kMapped = map_detail::describe<kFunction>(kFunction, kCyclesPerBlock);

}  // namespace wasmgrad
