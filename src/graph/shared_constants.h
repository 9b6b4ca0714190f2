// Lets programs keep one copy of equal constants. A model has a program for each input shape, and
// the passes fold the same weights for every one of them.
#pragma once

#include "graph/graph.h"

namespace wasmgrad::graph {

// While it exists, later graphs can share the large constants of this one.
class SharedConstants {
 public:
  // Replaces each large constant that another graph has too.
  explicit SharedConstants(Graph& graph);
  SharedConstants(const SharedConstants&) = delete;
  ~SharedConstants();

 private:
  Buffer* find_twin(const Buffer& buffer) const;

  SharedConstants* older_;
  std::vector<Buffer*> buffers_;
};

}  // namespace wasmgrad::graph
