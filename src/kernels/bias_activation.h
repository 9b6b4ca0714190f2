#pragma once

#include "core/kernel.h"
#include "linalg/epilogue.h"
#include "ops/fused_activation.h"

namespace wasmgrad {

// The bias, addend and activation of a fused matmul or convolution, which apply in this order. The
// product's epilogue takes what it can, and the rest follows in passes of its own. For a kernel
// that declares none of them, it does nothing.
class BiasActivation {
 public:
  // Throws on a bad activation, or an operand that does not broadcast to the output. Without
  // a product to carry an epilogue, `finish` does everything.
  BiasActivation(const Call& call, const Shape& output, bool channels_first = false,
                 bool has_product = true);

  const Epilogue& epilogue() const { return epilogue_; }
  // The buffer behind the epilogue's bias, or null.
  Buffer* bias_buffer() const { return epilogue_.bias != nullptr ? bias_.buffer() : nullptr; }

  // Applies what the epilogue did not.
  Tensor finish(Tensor y) const;

 private:
  Tensor bias_;
  Tensor slope_;
  Tensor addend_;
  const FusedActivation& activation_;
  Epilogue epilogue_;
};

}  // namespace wasmgrad
