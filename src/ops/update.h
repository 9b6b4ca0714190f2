// An optimizer's update of one variable and its state, as a single loop. The kernels are declared
// in kernels/optimizers, and a program runs the same loops on the buffers that it may overwrite.
#pragma once

#include <array>
#include <string_view>

namespace wasmgrad {

// An update kernel takes the gradient and the settings first. The tensors that it changes follow:
// the variable, and then the optimizer's state. Its outputs are their new values.
inline constexpr int kFirstUpdated = 2;
inline constexpr int kMaxUpdated = 4;

struct UpdateOperands {
  const float* gradient;
  const float* settings;
  std::array<const float*, kMaxUpdated> old_values;
  // Each may be the same as its old value.
  std::array<float*, kMaxUpdated> new_values;
  int size;
};

struct Update {
  std::string_view kernel;
  int setting_count;
  void (*loop)(const UpdateOperands& operands, int begin, int end);
  // Whether a gradient of zero leaves an element and its state as they are.
  bool skips_zeros = false;

  // It allocates nothing, and cannot fail.
  void run(const UpdateOperands& operands) const;
};

// Null if the kernel is no update.
const Update* find_update(std::string_view kernel);

}  // namespace wasmgrad
