// Running sums and products along an axis, and the recurrence that their derivatives are made of.
#include "kernels/reduction/scan.h"

#include <type_traits>

#include "core/kernel.h"
#include "ops/by_parts.h"
#include "ops/cast.h"

namespace wasmgrad {
namespace {

struct Scan {
  Lines lines;
  bool exclusive;
  bool reverse;

  Scan(const Tensor& x, const Call& call)
      : lines(Lines::along(x.shape(),
                           normalize_axis(call.attribute("axis").integer_or(0), x.rank()))),
        exclusive(call.attribute("exclusive").flag()),
        reverse(call.attribute("reverse").flag()) {}
};

// The running value for elements of type T. Floats run in double precision, so that a long line
// keeps its digits and its range. Integers are read as uint32_t, so that they wrap.
template <typename T>
using Running = std::conditional_t<std::is_same_v<T, float>, double, T>;

template <typename T, bool kProduct>
void accumulate(const T* x, T* y, const Scan& scan) {
  const bool exclusive = scan.exclusive;
  walk_lines(scan.lines, scan.reverse, Running<T>{kProduct}, [=](Running<T>& total, int i) {
    const Running<T> before = total;
    total = kProduct ? before * x[i] : before + x[i];
    y[i] = static_cast<T>(exclusive ? before : total);
  });
}

template <bool kProduct>
Tensor cumulative(const Tensor& input, const Call& call) {
  const Scan scan(input, call);
  const Tensor x = cast(input, promote(input.dtype(), DType::kInt32));
  Tensor y = Tensor::uninitialized(x.dtype(), x.shape());
  if (y.size() == 0) return y;
  if (x.dtype() == DType::kFloat32) {
    accumulate<float, kProduct>(x.data(), y.mutable_data(), scan);
  } else {
    accumulate<uint32_t, kProduct>(x.data<uint32_t>(), y.mutable_data<uint32_t>(), scan);
  }
  return y;
}

Tensor cumprod(const Call& call) { return cumulative<true>(call.input(0), call); }

Tensor cumsum(const Call& call) {
  return by_parts(call.input(0), [&](const Tensor& x) { return cumulative<false>(x, call); });
}

// The gradient of x[i] is the product of the factors before it, times a weight. The weight is the
// sum, over the outputs j that x[i] is a factor of, of dy[j] times the factors between i and j.
Tensor cumprod_gradient(const Call& call) {
  const Tensor gradient = as_float(call.input("dy"));
  Tensor factors = as_float(call.input("x"));
  require_shape(gradient, factors.shape(), "dy");
  const Scan scan(factors, call);
  if (factors.size() == 0) return factors;
  const Scratch<double> weights(factors.size());
  walk_lines(scan.lines, !scan.reverse, 0.0,
             [dy = gradient.data(), x = factors.data(), weight = weights.data(),
              exclusive = scan.exclusive](double& later, int i) {
               weight[i] = exclusive ? later : later + dy[i];
               later = exclusive ? later * x[i] + dy[i] : weight[i] * x[i];
             });
  return times_earlier_factors(weights.data(), factors, scan.lines, scan.reverse);
}

// y[0] = 0, and y[i + 1] = a[i] y[i] + b[i]. Its adjoint in b is itself in reverse, so it yields
// the derivatives of Cumprod to any order.
Tensor linear_recurrence(const Call& call) {
  const Tensor factors = as_float(call.input("a"));
  const Tensor terms = as_float(call.input("b"));
  require_shape(terms, factors.shape(), "b");
  const Scan scan(factors, call);
  Tensor result = Tensor::uninitialized(DType::kFloat32, factors.shape());
  if (result.size() == 0) return result;
  walk_lines(
      scan.lines, scan.reverse, 0.0,
      [a = factors.data(), b = terms.data(), y = result.mutable_data()](double& next, int i) {
        y[i] = static_cast<float>(next);
        next = next * a[i] + b[i];
      });
  return result;
}

constexpr Kernel kKernels[] = {
    {"Cumprod", {{"x", kRealOrBool}}, {"axis", "exclusive", "reverse"}, cumprod},
    {"CumprodGrad",
     {{"dy", kRealOrBool}, {"x", kRealOrBool}},
     {"axis", "exclusive", "reverse"},
     cumprod_gradient},
    {"Cumsum", {{"x", kNumeric}}, {"axis", "exclusive", "reverse"}, cumsum},
    {"LinearRecurrence",
     {{"a", kRealOrBool}, {"b", kRealOrBool}},
     {"axis", "reverse"},
     linear_recurrence},
};
const Registration registration(kKernels);

}  // namespace

Tensor times_earlier_factors(const double* weights, const Tensor& x, const Lines& lines,
                             bool reverse) {
  Tensor result = Tensor::uninitialized(DType::kFloat32, x.shape());
  walk_lines(lines, reverse, 1.0,
             [weights, factors = x.data(), y = result.mutable_data()](double& earlier, int i) {
               y[i] = static_cast<float>(earlier * weights[i]);
               earlier *= factors[i];
             });
  return result;
}

}  // namespace wasmgrad
