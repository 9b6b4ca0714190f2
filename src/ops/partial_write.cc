#include "ops/partial_write.h"

#include "ops/fill.h"

namespace wasmgrad {

Tensor write_part_of_copy(const Call& call) {
  const PartialWrite& partial = *call.kernel().partial_write;
  partial.read(call);
  Tensors inputs(call.inputs().begin(), call.inputs().end());
  inputs[0] = writable_copy(inputs[0], inputs[0].shape());
  partial.write({call.kernel(), inputs, call.attributes()});
  return inputs[0];
}

}  // namespace wasmgrad
