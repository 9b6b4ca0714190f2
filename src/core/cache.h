// The one cache, for what kernels derive from weights: packed matrices and XNNPACK operators. No
// result depends on it, and no call needs it.
//
// Weights enter it once they are used a second time in the same way, which those of a plain
// training step never are. An entry goes with the contents of its buffer, when an allocation would
// otherwise fail, or when the cache is full and other weights are used more often.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/buffer.h"
#include "core/function_ref.h"

namespace wasmgrad {

// Under a memory limit, the cache also takes at most half of the room that tensors leave.
inline constexpr size_t kCacheBudgetBytes = size_t{256} << 20;

struct CacheKey {
  Buffer* weights;  // If null, nothing is cached.
  // Every shape and attribute that the entry depends on.
  std::array<int, 14> parameters;
  // The id of a second buffer that the entry depends on, if any.
  uint64_t bias_id = 0;
};

// The untyped form of `cached`. The address `kind` stands for the type.
std::shared_ptr<void> find_or_admit(const void* kind, const CacheKey& key, uint64_t bytes,
                                    FunctionRef<std::shared_ptr<void>()> make);

// The T for this key, or null if it is not worth keeping or there is no room for it. `make` returns
// a std::shared_ptr<T> that holds about `bytes`. Each call counts as one use of the weights.
template <typename T>
std::shared_ptr<T> cached(const CacheKey& key, uint64_t bytes, const auto& make) {
  static constexpr char kKind = 0;
  return std::static_pointer_cast<T>(
      find_or_admit(&kKind, key, bytes, [&]() -> std::shared_ptr<void> { return make(); }));
}

// The same for a caller that needs the T in any case.
template <typename T>
std::shared_ptr<T> cached_or_made(const CacheKey& key, uint64_t bytes, const auto& make) {
  const std::shared_ptr<T> value = cached<T>(key, bytes, make);
  return value != nullptr ? value : make();
}

void drop_caches() noexcept;
size_t bytes_cached();

}  // namespace wasmgrad
