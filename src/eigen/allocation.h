// Sends Eigen's allocations through our allocator, so that they are counted, keep the user's limit
// and fail with our error. Include this before Eigen.
#pragma once

#include <cstddef>
#include <cstdlib>

// Eigen has no setting for its allocator. It calls std::malloc from Eigen::internal, where this
// namespace hides the real one, and passes every other name through.
namespace Eigen::internal::std {

using namespace ::std;

// The block is aligned to 16 bytes.
void* malloc(size_t bytes);
void free(void* block) noexcept;
// It is not defined, so that code which needs it fails to link.
void* realloc(void* block, size_t bytes);

}  // namespace Eigen::internal::std
