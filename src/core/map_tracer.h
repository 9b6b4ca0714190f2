// Shows which maps an elementwise kernel is made of, without running them. src/graph fuses them.
#pragma once

#include <initializer_list>

#include "core/tensor.h"

namespace wasmgrad {

struct MapFunction;

// While one exists, `map` offers it every call.
class MapTracer {
 public:
  MapTracer();
  MapTracer(const MapTracer&) = delete;

  // Returns a placeholder for the result, or no tensor if the map should run after all.
  virtual Tensor trace(const MapFunction& function, std::initializer_list<const Tensor*> inputs,
                       const Shape& shape) = 0;
  // Returns false if x is a placeholder. The kernel then stays a call, so that it sees the data.
  virtual bool request_data(const Tensor& x) = 0;

 protected:
  ~MapTracer();
};

// An elementwise kernel must ask this before it looks at a tensor's data itself. If the answer
// is no, its result is discarded.
bool request_data(const Tensor& x);

}  // namespace wasmgrad
