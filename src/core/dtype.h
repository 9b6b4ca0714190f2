#pragma once

#include <array>

namespace wasmgrad {

// The manifest gives the glue this numbering. A bool is one byte, 0 or 1. A complex64 is two
// floats. A string is an int32 index into a table of the glue (js/runtime/strings.ts); index 0 is
// the empty string.
enum class DType : unsigned char { kFloat32, kInt32, kBool, kComplex64, kString };

inline constexpr std::array kDTypeNames = {"float32", "int32", "bool", "complex64", "string"};

constexpr const char* dtype_name(DType dtype) { return kDTypeNames[static_cast<int>(dtype)]; }

constexpr int element_bytes(DType dtype) {
  if (dtype == DType::kBool) return 1;
  return dtype == DType::kComplex64 ? 8 : 4;
}

// A set of dtypes, one bit each.
using DTypes = unsigned char;

constexpr DTypes only(DType dtype) { return 1U << static_cast<unsigned>(dtype); }

inline constexpr DTypes kFloat = only(DType::kFloat32);
inline constexpr DTypes kInt = only(DType::kInt32);
inline constexpr DTypes kBool = only(DType::kBool);
inline constexpr DTypes kComplex = only(DType::kComplex64);
inline constexpr DTypes kString = only(DType::kString);
inline constexpr DTypes kRealOrBool = kFloat | kInt | kBool;
inline constexpr DTypes kNumeric = kRealOrBool | kComplex;
inline constexpr DTypes kAny = kNumeric | kString;

// The dtype that holds both numeric dtypes: bool < int32 < float32 < complex64.
constexpr DType promote(DType a, DType b) {
  for (const DType wide : {DType::kComplex64, DType::kFloat32, DType::kInt32}) {
    if (a == wide || b == wide) return wide;
  }
  return a;
}

}  // namespace wasmgrad
