#include "core/cache.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/memory.h"

namespace wasmgrad {
namespace {

// Keeps a lookup short, and bounds the entries that a changing bias leaves behind.
constexpr int kMaxEntriesPerBuffer = 8;
// More than an entry's own bytes, and the headers of its allocations.
constexpr size_t kEntryOverheadBytes = 1024;

size_t total_bytes = 0;
uint64_t use_count = 0;

// It is in two lists: its buffer's, newest first, and the list of all entries in the order of their
// last use. Neither allocates, so the allocator can drop entries at any time.
struct Entry final : Attachment {
  Entry(const void* kind, const CacheKey& key, std::shared_ptr<void> value)
      : kind(kind), key(key), value(std::move(value)) {
    next = std::exchange(key.weights->cache_record().entries, this);
    append();
  }
  Entry(const Entry&) = delete;

  ~Entry() override {
    Attachment** link = &key.weights->cache_record().entries;
    while (*link != this) link = &(*link)->next;
    *link = next;
    remove();
    total_bytes -= bytes;
  }

  void append() {
    last_use = use_count;
    newer = nullptr;
    older = std::exchange(newest, this);
    (older != nullptr ? older->newer : oldest) = this;
  }

  void remove() const {
    (older != nullptr ? older->newer : oldest) = newer;
    (newer != nullptr ? newer->older : newest) = older;
  }

  static inline Entry* oldest = nullptr;
  static inline Entry* newest = nullptr;

  const void* kind;
  CacheKey key;
  std::shared_ptr<void> value;
  size_t bytes = 0;
  uint64_t last_use;
  Entry* older;
  Entry* newer;
};

// Records a use of the weights. Returns whether they have ever repeated their first kind of use.
bool record_use(const void* kind, const CacheKey& key) {
  auto hash = static_cast<uint16_t>(reinterpret_cast<uintptr_t>(kind));
  for (const int parameter : key.parameters) hash = hash * 31 + static_cast<uint32_t>(parameter);
  CacheRecord& record = key.weights->cache_record();
  if (std::exchange(record.last_use, ++use_count) == 0) {
    record.first_use_hash = hash;
  } else if (hash == record.first_use_hash) {
    record.is_reused = true;
  }
  return record.is_reused;
}

bool has_room(uint64_t bytes) {
  const uint64_t budget =
      std::min<uint64_t>(kCacheBudgetBytes, (bytes_available() + total_bytes) / 2);
  return total_bytes + bytes <= budget;
}

// Evicts only entries that have been idle since the newcomer's previous use. So a model that is
// larger than the cache keeps the part that fits, where plain LRU would evict each entry just
// before its next use.
bool make_room(uint64_t bytes, uint64_t previous_use) {
  if (bytes > kCacheBudgetBytes) return false;
  while (!has_room(bytes)) {
    if (Entry::oldest == nullptr || Entry::oldest->last_use > previous_use) return false;
    delete Entry::oldest;
  }
  return true;
}

std::shared_ptr<void> admit(const void* kind, const CacheKey& key,
                            FunctionRef<std::shared_ptr<void>()> make) {
  const size_t cached_before = total_bytes;
  const size_t uncached_before = bytes_allocated() - cached_before;
  std::shared_ptr<void> value = make();
  auto* entry = new Entry(kind, key, value);
  // If an allocation has dropped the cache, the measure is wrong: it includes the dropped values
  // that a running kernel still holds.
  const bool was_dropped = total_bytes < cached_before;
  entry->bytes = bytes_allocated() - total_bytes - uncached_before;
  total_bytes += entry->bytes;
  if (was_dropped || total_bytes > kCacheBudgetBytes) delete entry;
  set_reclaimer(drop_caches);
  return value;
}

}  // namespace

std::shared_ptr<void> find_or_admit(const void* kind, const CacheKey& key, uint64_t bytes,
                                    FunctionRef<std::shared_ptr<void>()> make) {
  if (key.weights == nullptr) return nullptr;
  const CacheRecord& record = key.weights->cache_record();
  const uint64_t previous_use = record.last_use;
  if (!record_use(kind, key)) return nullptr;

  int count = 0;
  for (Attachment* link = record.entries; link != nullptr; link = link->next) {
    auto* entry = static_cast<Entry*>(link);
    if (entry->kind == kind && entry->key.parameters == key.parameters &&
        entry->key.bias_id == key.bias_id) {
      entry->remove();
      entry->append();
      return entry->value;
    }
    if (++count == kMaxEntriesPerBuffer) {
      delete entry;
      break;
    }
  }

  if (!make_room(bytes + kEntryOverheadBytes, previous_use)) return nullptr;
  try {
    return admit(kind, key, make);
  } catch (const Error&) {
    return nullptr;  // The heap is full, although the limit is not reached.
  }
}

void drop_caches() noexcept {
  while (Entry::oldest != nullptr) delete Entry::oldest;
}

size_t bytes_cached() { return total_bytes; }

}  // namespace wasmgrad
