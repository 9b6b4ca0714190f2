// Comparisons and tests of class, which give bools. Strings compare by their bytes.
#include "kernels/elementwise/declare.h"

namespace wasmgrad {
namespace {

using namespace functor;

template <typename Op>
constexpr Kernel comparison(const char* name) {
  constexpr DTypes kOrdered = kRealOrBool | kString;
  return {
      name, {{"a", kOrdered}, {"b", kOrdered}}, {}, value_body<Op>, kElementwise | kZeroGradient};
}

constexpr Kernel kKernels[] = {
    comparison<Equal>("Equal"),
    comparison<Greater>("Greater"),
    comparison<GreaterEqual>("GreaterEqual"),
    comparison<Less>("Less"),
    comparison<LessEqual>("LessEqual"),
    comparison<NotEqual>("NotEqual"),
    with_zero_gradient(unary<IsFinite>("IsFinite")),
    with_zero_gradient(unary<IsInf>("IsInf")),
    with_zero_gradient(unary<IsNan>("IsNan")),
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
