// What the XNNPACK operators share. Only src/xnn includes this.
#pragma once

#include <xnnpack.h>

#include <memory>

namespace wasmgrad::xnn {

struct DeleteOperator {
  void operator()(xnn_operator_t op) const noexcept { xnn_delete_operator(op); }
};
using Operator = std::unique_ptr<xnn_operator, DeleteOperator>;

// Starts XNNPACK on our allocator, once. Call it before creating an operator.
void initialize();

// Throws unless the status is success, and all of XNNPACK's allocations were.
void check(xnn_status status);

}  // namespace wasmgrad::xnn
