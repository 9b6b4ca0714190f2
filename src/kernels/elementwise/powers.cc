#include "kernels/elementwise/unary.h"

namespace wasmgrad {
namespace {

struct Reciprocal {
  static constexpr int kCycles = 16;
  static Vec value(Vec x) { return 1 / x; }
  // Two divisions, because x * x leaves the range of float32 long before the result does.
  static Vec gradient(Vec dy, Vec x) { return -(dy / x) / x; }
};

constexpr Kernel kKernels[] = {
    unary<Reciprocal>("Reciprocal"),
    unary_gradient<Reciprocal>("ReciprocalGrad"),
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
