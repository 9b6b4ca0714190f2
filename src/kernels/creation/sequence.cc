// Evenly spaced numbers. Each is start + i * step in double precision, so no error builds up.
#include <algorithm>
#include <cmath>

#include "core/kernel.h"
#include "core/parallel.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

double finite_number(const Attribute& attribute) {
  const double value = attribute.number();
  require(std::isfinite(value), "{} must be finite, but is {}", attribute.name(), value);
  return value;
}

Tensor sequence(DType dtype, int count, double start, double step) {
  using Doubles = double __attribute__((ext_vector_type(kLanes)));
  Tensor y = Tensor::uninitialized(dtype, {count});
  parallel_for(ceil_div(count, kLanes), 4, [&](int begin, int end) {
    for (int group = begin; group < end; ++group) {
      const int i = group * kLanes;
      const Doubles values = start + (Doubles{0, 1, 2, 3} + static_cast<double>(i)) * step;
      if (dtype == DType::kInt32) {
        IVec integers{};
        for (int lane = 0; lane < kLanes; ++lane) {
          integers[lane] = saturate_to_int(values[lane]);
        }
        store_first(y.mutable_data<int>() + i, integers, count - i);
      } else {
        store_first(y.mutable_data() + i, __builtin_convertvector(values, Vec), count - i);
      }
    }
  });
  return y;
}

Tensor range(const Call& call) {
  const double start = finite_number(call.attribute("start"));
  const double stop = finite_number(call.attribute("stop"));
  double step = call.attribute("step").present() ? finite_number(call.attribute("step")) : 1;
  const DType dtype = call.attribute("dtype").dtype_or(DType::kFloat32);
  require(step != 0, "step must not be zero");
  require(dtype == DType::kFloat32 || dtype == DType::kInt32,
          "dtype must be float32 or int32, but is {}", dtype);
  // tfjs cannot tell a step of 1 from the default, which counts towards `stop`.
  if (step == 1 && stop < start) step = -1;
  const double count = std::max(std::ceil((stop - start) / step), 0.0);
  require(count <= kMaxElements, "a range of {} values is above the limit of {} elements", count,
          kMaxElements);
  return sequence(dtype, static_cast<int>(count), start, step);
}

Tensor lin_space(const Call& call) {
  const double start = finite_number(call.attribute("start"));
  const double stop = finite_number(call.attribute("stop"));
  const int count = call.attribute("num").integer();
  require(count > 0, "num must be positive, but is {}", count);
  if (count == 1) return sequence(DType::kFloat32, 1, start, 0);
  Tensor y = sequence(DType::kFloat32, count, start, (stop - start) / (count - 1));
  y.mutable_data()[count - 1] = static_cast<float>(stop);
  return y;
}

constexpr Kernel kKernels[] = {
    {"LinSpace", {}, {"start", "stop", "num"}, lin_space},
    {"Range", {}, {"start", "stop", "step", "dtype"}, range},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
