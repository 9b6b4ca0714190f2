#include "graph/shared_constants.h"

#include <cstring>

namespace wasmgrad::graph {
namespace {

constexpr int64_t kSmallBytes = 4 << 10;

// The first of the list of all that exist.
SharedConstants* newest = nullptr;

}  // namespace

SharedConstants::SharedConstants(Graph& graph) : older_(newest) {
  for (Value& value : graph.values) {
    // A constant that has another owner costs the program nothing.
    if (!value.is_constant() || value.bytes() <= kSmallBytes || value.constant->references() > 1) {
      continue;
    }
    if (Buffer* twin = find_twin(*value.constant.get())) value.constant = BufferRef::share(twin);
    buffers_.push_back(value.constant.get());
  }
  newest = this;
}

SharedConstants::~SharedConstants() {
  SharedConstants** link = &newest;
  while (*link != this) link = &(*link)->older_;
  *link = older_;
}

Buffer* SharedConstants::find_twin(const Buffer& buffer) const {
  for (const SharedConstants* other = older_; other != nullptr; other = other->older_) {
    for (Buffer* candidate : other->buffers_) {
      const bool is_twin = candidate->bytes() == buffer.bytes() &&
                           std::memcmp(candidate->data(), buffer.data(), buffer.bytes()) == 0;
      if (is_twin) return candidate;
    }
  }
  return nullptr;
}

}  // namespace wasmgrad::graph
