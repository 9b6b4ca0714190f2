// Loops along one row. They take two adjacent vectors at a time, and load both before they store
// either, so that V8 can run each pair as one 256-bit operation.
#pragma once

#include <algorithm>

#include "simd/fold_row.h"
#include "simd/vec.h"

namespace wasmgrad {

inline constexpr int kVectorPair = 2 * kLanes;

// Writes value(i) to the vector at y[i], for the whole row.
[[gnu::always_inline]] inline void write_row(float* y, int length, const auto& value) {
  int i = 0;
#pragma clang loop unroll(disable)
  for (; i + kVectorPair <= length; i += kVectorPair) {
    [[clang::always_inline]] {
      const Vec low = value(i);
      const Vec high = value(i + kLanes);
      store(y + i, low);
      store(y + i + kLanes, high);
    }
  }
#pragma clang loop unroll(disable)
  for (; i < length; i += kLanes) [[clang::always_inline]]
    store_first(y + i, value(i), length - i);
}

// The factors of one term of the two sums that every norm and every norm's gradient needs.
struct Factors {
  Vec a;
  Vec b;
};

struct Sums {
  Vec plain = 0;     // Of a.
  Vec products = 0;  // Of a * b.

  void add(Factors term) {
    plain += term.a;
    products = madd(term.a, term.b, products);
  }
};

// The sums of term(i) over a row, in every lane.
[[gnu::always_inline]] inline Sums row_sums(int length, const auto& term) {
  // Each stretch of this length is summed on its own, so that a long sum keeps its digits.
  constexpr int kStretch = 1024;
  const int whole = length / kVectorPair * kVectorPair;
  Sums total;
  for (int i = 0; i < whole;) {
    Sums low, high;
#pragma clang loop unroll(disable)
    for (const int end = std::min(whole, i + kStretch); i < end; i += kVectorPair) {
      low.add(term(i));
      high.add(term(i + kLanes));
    }
    total = {total.plain + (low.plain + high.plain),
             total.products + (low.products + high.products)};
  }
#pragma clang loop unroll(disable)
  for (int i = whole; i < length; i += kLanes) {
    const IVec inside = first_lanes(length - i);
    const auto [a, b] = term(i);
    total.add({keep(inside, a), keep(inside, b)});
  }
  const auto plus = [](Vec a, Vec b) { return a + b; };
  return {fold_lanes(total.plain, plus), fold_lanes(total.products, plus)};
}

}  // namespace wasmgrad
