#include "core/kernel.h"
#include "ops/cast.h"
#include "ops/softmax.h"

namespace wasmgrad {
namespace {

// tfjs calls the axis `dim` in Softmax, and `axis` in LogSoftmax.
int axis_of(const Call& call) {
  return call.attribute("dim").integer_or(call.attribute("axis").integer_or(-1));
}

template <auto kFunction>
Tensor forward(const Call& call) {
  return kFunction(as_float(call.input(0)), axis_of(call));
}

template <auto kGradient>
Tensor backward(const Call& call) {
  require_shape(call.input(0), call.input(1).shape(), "dy");
  return kGradient(as_float(call.input(0)), call.input(1), axis_of(call));
}

constexpr Kernel kKernels[] = {
    {"LogSoftmax", {{"logits", kRealOrBool}}, {"axis"}, forward<log_softmax>},
    {"LogSoftmaxGrad",
     {{"dy", kRealOrBool}, {"y", kFloat}},
     {"axis"},
     backward<log_softmax_gradient>},
    {"Softmax", {{"logits", kRealOrBool}}, {"dim"}, forward<softmax>},
    {"SoftmaxGrad", {{"dy", kRealOrBool}, {"y", kFloat}}, {"dim"}, backward<softmax_gradient>},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
