// Boolean and bitwise operations, and choosing by a condition.
#include "kernels/elementwise/dispatch.h"

namespace wasmgrad {
namespace {

// A whole block of bools fits one vector, so this loop does not widen them to 32-bit lanes.
template <auto kFunction, size_t... kInput>
void bool_blocks(const Stream* inputs, std::byte* output, int blocks) {
  static_assert(sizeof(ByteVec) == kBlock);
  const std::array streams = {inputs[kInput]...};
#pragma clang loop unroll(disable)
  for (int i = 0; i < blocks; ++i) {
    store(output + i * kBlock,
          kFunction(load<ByteVec>(streams[kInput].data + i * streams[kInput].step)...));
  }
}

template <auto kFunction, size_t... kInput>
Tensor logical(const Call& call) {
  return map({name_of<kFunction>(), bool_blocks<kFunction, kInput...>, DType::kBool, 2},
             {&call.input(kInput)...});
}

ByteVec both(ByteVec a, ByteVec b) { return a & b; }
ByteVec either(ByteVec a, ByteVec b) { return a | b; }
ByteVec differ(ByteVec a, ByteVec b) { return a ^ b; }
ByteVec invert(ByteVec x) { return x ^ 1; }

IVec common_bits(IVec a, IVec b) { return a & b; }

Tensor bitwise_and(const Call& call) {
  return map_as(DType::kInt32, kMapped<common_bits>, call.inputs());
}

IVec choose_words(Bools condition, IVec yes, IVec no) { return select(condition.mask, yes, no); }

Bools choose_bools(Bools condition, Bools yes, Bools no) {
  return {select(condition.mask, yes.mask, no.mask)};
}

ComplexVec choose_complexes(Bools condition, ComplexVec yes, ComplexVec no) {
  return {select(condition.mask, yes.re, no.re), select(condition.mask, yes.im, no.im)};
}

BlockLoop choosing_loop(DType dtype) {
  if (dtype == DType::kBool) return kMapped<choose_bools>.loop;
  return dtype == DType::kComplex64 ? kMapped<choose_complexes>.loop : kMapped<choose_words>.loop;
}

// All three inputs broadcast, except that a vector as long as the first axis chooses whole rows.
Tensor choose(const Call& call) {
  const DType dtype = promote(call.input("t").dtype(), call.input("e").dtype());
  const Tensor yes = cast(call.input("t"), dtype);
  const Tensor no = cast(call.input("e"), dtype);
  Tensor condition = call.input("condition");
  const Shape shape = broadcast_shapes(yes.shape(), no.shape());
  if (condition.rank() == 1 && shape.size() > 1 && condition.size() == shape[0]) {
    condition = condition.reshaped(condition.shape() + Dims::filled(shape.size() - 1, 1));
  }
  return map({"choose", choosing_loop(dtype), dtype, 12}, {&condition, &yes, &no});
}

constexpr Traits kDiscrete = kElementwise | kZeroGradient;

constexpr Kernel kKernels[] = {
    {"BitwiseAnd", {{"a", kInt}, {"b", kInt}}, {}, bitwise_and, kDiscrete},
    {"LogicalAnd", {{"a", kBool}, {"b", kBool}}, {}, logical<both, 0, 1>, kDiscrete},
    {"LogicalNot", {{"x", kBool}}, {}, logical<invert, 0>, kDiscrete},
    {"LogicalOr", {{"a", kBool}, {"b", kBool}}, {}, logical<either, 0, 1>, kDiscrete},
    {"LogicalXor", {{"a", kBool}, {"b", kBool}}, {}, logical<differ, 0, 1>, kDiscrete},
    {"Select", {{"condition", kBool}, {"t", kAny}, {"e", kAny}}, {}, choose, kElementwise},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
