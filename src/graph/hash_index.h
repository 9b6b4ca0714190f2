// Finds equal items in a list that the caller keeps.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "core/function_ref.h"

namespace wasmgrad::graph {

// One step of the FNV-1a hash, on a whole word.
constexpr uint32_t mix(uint32_t hash, uint32_t word) { return (hash ^ word) * 0x01000193; }
inline uint32_t mix(uint32_t hash, const void* pointer) {
  return mix(hash, reinterpret_cast<uintptr_t>(pointer));
}

class HashIndex {
 public:
  // The slot that holds the position of an equal item. If there is none, a new one with `position`.
  [[gnu::noinline]] int& find_or_add(uint32_t hash, int position, FunctionRef<bool(int)> is_equal) {
    for (auto [match, end] = positions_.equal_range(hash); match != end; ++match) {
      if (is_equal(match->second)) return match->second;
    }
    return positions_.emplace(hash, position)->second;
  }

 private:
  std::unordered_multimap<uint32_t, int> positions_;
};

}  // namespace wasmgrad::graph
