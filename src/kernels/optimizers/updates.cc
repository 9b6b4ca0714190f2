// The optimizers' update kernels. ops/update.cc has their formulas.
#include <algorithm>

#include "core/kernel.h"
#include "ops/update.h"

namespace wasmgrad {
namespace {

Tensors apply_update(const Call& call, const Update& update) {
  const Tensor& gradient = call.input("gradient");
  const Tensor& settings = call.input("settings");
  require_shape(settings, {update.setting_count}, "settings");
  UpdateOperands operands{
      .gradient = gradient.data(), .settings = settings.data(), .size = gradient.size()};
  Tensors results;
  for (const Tensor& old : call.inputs().subspan(kFirstUpdated)) {
    require_shape(old, gradient.shape(), "each tensor to update");
    // The call holds the only reference if the caller has donated the buffer.
    const bool is_donated = old.buffer()->references() == 1;
    const size_t index = results.size();
    results.push_back(is_donated ? old : Tensor::uninitialized(DType::kFloat32, old.shape()));
    operands.old_values[index] = old.data();
    operands.new_values[index] = results.back().mutable_data();
  }
  // Nothing can fail from here on.
  for (const Tensor& result : results) result.buffer()->renew();
  update.run(operands);
  return results;
}

// It carries a kernel's name into the kernel's body.
template <size_t kLength>
struct Name {
  constexpr Name(const char (&name)[kLength]) { std::copy_n(name, kLength, text); }

  char text[kLength]{};
};

template <Name kName>
constexpr Kernel update_kernel(auto... state) {
  return {kName.text,
          {{"gradient", kFloat}, {"settings", kFloat}, {"x", kFloat}, {state, kFloat}...},
          {},
          +[](const Call& call) { return apply_update(call, *find_update(kName.text)); }};
}

// The state has the names under which tfjs saves it.
constexpr Kernel kKernels[] = {
    update_kernel<"AdadeltaUpdate">("accum_grad", "accum_var"),
    update_kernel<"AdagradUpdate">("accumulator"),
    update_kernel<"AdamUpdate">("m", "v"),
    update_kernel<"AdamWUpdate">("m", "v"),
    update_kernel<"AdamaxUpdate">("m", "v"),
    update_kernel<"CenteredRmsPropUpdate">("rms", "momentum", "mg"),
    update_kernel<"MomentumUpdate">("momentum"),
    update_kernel<"RmsPropUpdate">("rms", "momentum"),
    update_kernel<"SgdUpdate">(),
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
