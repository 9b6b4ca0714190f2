// The exact GELU, and its approximation by tanh.
#include "ops/gelu.h"

#include "kernels/elementwise/declare.h"

namespace wasmgrad {
namespace {

using namespace functor;

constexpr KernelWithGradient kPairs[] = {
    differentiable<Gelu>("Gelu", "GeluGrad"),
    differentiable<GeluTanh>("GeluTanh", "GeluTanhGrad"),
};
const Registration registration(kPairs);

}  // namespace
}  // namespace wasmgrad
