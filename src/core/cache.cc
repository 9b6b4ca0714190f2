#include "core/cache.h"

#include <utility>

#include "core/memory.h"

namespace wasmgrad {
namespace {

struct Entry {
  const void* kind;
  uint64_t weights_id;
  uint64_t bias_id;
  CacheParameters parameters;
  std::shared_ptr<void> value;
  size_t bytes;
  uint64_t last_use;
  std::unique_ptr<Entry> next;
};

// Chained by the weights' id. No container here: one that grew could re-enter drop_caches.
constexpr size_t kBuckets = 256;
[[clang::no_destroy]] std::array<std::unique_ptr<Entry>, kBuckets> buckets;
size_t entry_count = 0;
size_t total_bytes = 0;
uint64_t use_count = 0;

void evict_if(FunctionRef<bool(const Entry&)> condition) {
  if (entry_count == 0) return;
  for (std::unique_ptr<Entry>& bucket : buckets) {
    for (std::unique_ptr<Entry>* link = &bucket; *link != nullptr;) {
      if (!condition(**link)) {
        link = &(*link)->next;
        continue;
      }
      const std::unique_ptr<Entry> entry = std::move(*link);
      *link = std::move(entry->next);
      --entry_count;
      total_bytes -= entry->bytes;
    }
  }
}

void evict_least_recently_used() {
  uint64_t oldest = use_count;
  for (const std::unique_ptr<Entry>& bucket : buckets) {
    for (const Entry* entry = bucket.get(); entry != nullptr; entry = entry->next.get()) {
      if (entry->last_use < oldest) oldest = entry->last_use;
    }
  }
  evict_if([&](const Entry& entry) { return entry.last_use == oldest; });
}

}  // namespace

std::shared_ptr<void> find_or_make(const void* kind, const CacheKey& key,
                                   FunctionRef<std::shared_ptr<void>()> make) {
  const uint64_t weights_id = key.weights->id();
  const uint64_t bias_id = key.bias != nullptr ? key.bias->id() : 0;
  std::unique_ptr<Entry>& bucket = buckets[weights_id % kBuckets];
  for (Entry* entry = bucket.get(); entry != nullptr; entry = entry->next.get()) {
    if (entry->weights_id == weights_id && entry->bias_id == bias_id && entry->kind == kind &&
        entry->parameters == key.parameters) {
      entry->last_use = ++use_count;
      return entry->value;
    }
  }

  // Measured apart from the cache's own bytes, which an allocation in `make` may drop.
  const size_t uncached_before = bytes_allocated() - total_bytes;
  std::shared_ptr<void> value = make();
  auto entry = std::make_unique<Entry>(kind, weights_id, bias_id, key.parameters, value);
  entry->bytes = bytes_allocated() - total_bytes - uncached_before;
  if (entry->bytes > kCacheBudgetBytes) return value;

  while (total_bytes + entry->bytes > kCacheBudgetBytes || entry_count >= kCacheBudgetEntries) {
    evict_least_recently_used();
  }
  key.weights->watch();
  if (key.bias != nullptr) key.bias->watch();
  ++entry_count;
  total_bytes += entry->bytes;
  entry->last_use = ++use_count;
  entry->next = std::move(bucket);
  bucket = std::move(entry);
  return value;
}

void evict_from_cache(uint64_t buffer_id) noexcept {
  evict_if([&](const Entry& entry) {
    return entry.weights_id == buffer_id || entry.bias_id == buffer_id;
  });
}

void drop_caches() noexcept {
  evict_if([](const Entry&) { return true; });
}

size_t bytes_cached() { return total_bytes; }

}  // namespace wasmgrad
