#include "eigen/allocation.h"

#include <algorithm>
#include <array>

#include "core/buffer.h"
#include "core/error.h"

namespace {

// The SVD holds the most blocks at once, and their number does not grow with the matrix.
constexpr int kMaxBlocks = 128;

// Eigen does not survive an exception: a matrix that fails to grow frees its old block twice. So
// it is compiled to run no destructors after one, and this table frees its memory instead.
[[clang::no_destroy]] std::array<wasmgrad::BufferRef, kMaxBlocks> blocks;

}  // namespace

void* Eigen::internal::std::malloc(size_t bytes) {
  try {
    const auto slot = ranges::find(blocks, nullptr, &wasmgrad::BufferRef::get);
    wasmgrad::require(slot != blocks.end(), "Eigen needs more than {} blocks", kMaxBlocks);
    *slot = wasmgrad::BufferRef::create(bytes);
    return (*slot)->data();
  } catch (...) {
    blocks.fill({});
    throw;
  }
}

void Eigen::internal::std::free(void* block) noexcept {
  for (wasmgrad::BufferRef& slot : blocks) {
    if (slot.get() == nullptr || slot->data() != block) continue;
    slot = {};
    return;
  }
}
