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
  virtual bool is_placeholder(const Tensor& x) const = 0;

 protected:
  ~MapTracer();
};

// An elementwise kernel must ask this before it looks at a tensor's data itself.
bool has_data(const Tensor& x);

}  // namespace wasmgrad
