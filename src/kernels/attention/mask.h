#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "simd/byte_mask.h"

namespace wasmgrad::attention {

// The [queries, keys] part of the bool mask that belongs to one head.
struct Mask {
  static constexpr int kWordBits = 32;

  const uint8_t* data;
  int query_stride;
  int key_stride;  // 0 or 1.

  // Bit i is set if the query sees key + i. The bits past the last key are arbitrary.
  uint32_t word(int query, int key) const {
    const uint8_t* row = data + query * query_stride;
    if (key_stride == 0) return *row != 0 ? ~0U : 0;
    return nonzero_bits(load<ByteVec>(row + key)) |
           nonzero_bits(load<ByteVec>(row + key + sizeof(ByteVec))) << sizeof(ByteVec);
  }

  // The first key in [key, end) that is visible, or that is hidden. It is `end` if there is none.
  int find(bool visible, int query, int key, int end) const {
    for (; key < end; key += kWordBits) {
      const uint32_t found = visible ? word(query, key) : ~word(query, key);
      if (found != 0) return std::min(end, key + std::countr_zero(found));
    }
    return end;
  }
};

}  // namespace wasmgrad::attention
