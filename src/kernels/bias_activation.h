#pragma once

#include "core/kernel.h"
#include "linalg/epilogue.h"

namespace wasmgrad {

// The bias and activation of a fused matmul or convolution. What has one value per channel goes
// into the product's epilogue; the rest follows in a pass of its own. A call that declares neither
// fuses nothing.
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
  enum class Activation : unsigned char {
    kLinear,
    kRelu,
    kRelu6,
    kPrelu,
    kLeakyRelu,
    kElu,
    kSigmoid,
  };

  Tensor bias_;
  Tensor slope_;
  Activation pending_;
  Epilogue epilogue_;
};

}  // namespace wasmgrad
