// The one cache, for what kernels derive from weights: packed matrices and XNNPACK operators.
// An entry goes when a buffer that it came from is disposed, when the cache is over its budget
// (least recently used first), or when an allocation would otherwise fail.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/buffer.h"
#include "core/function_ref.h"

namespace wasmgrad {

inline constexpr size_t kCacheBudgetBytes = size_t{256} << 20;
inline constexpr size_t kCacheBudgetEntries = 1024;

// Every shape and attribute that an entry depends on.
using CacheParameters = std::array<int, 20>;

struct CacheKey {
  Buffer* weights;
  Buffer* bias;  // May be null.
  CacheParameters parameters;
};

std::shared_ptr<void> find_or_make(const void* kind, const CacheKey& key,
                                   FunctionRef<std::shared_ptr<void>()> make);

// True if these weights have been used before. Weights that change at every training step never
// are, and are not worth keeping.
inline bool is_reused(Buffer& weights) { return weights.watch(); }

// The T for this key, from the cache or else from `make`, which returns a std::shared_ptr<T>.
template <typename T>
std::shared_ptr<T> cached(const CacheKey& key, const auto& make) {
  static constexpr char kKind = 0;
  return std::static_pointer_cast<T>(
      find_or_make(&kKind, key, [&]() -> std::shared_ptr<void> { return make(); }));
}

void evict_from_cache(uint64_t buffer_id) noexcept;
void drop_caches() noexcept;
size_t bytes_cached();

}  // namespace wasmgrad
