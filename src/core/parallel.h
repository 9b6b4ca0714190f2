// Splits loops over the one thread pool, which XNNPACK shares.
#pragma once

#include <concepts>
#include <cstdint>

#include "core/function_ref.h"

struct pthreadpool;

namespace wasmgrad {

inline constexpr int kMaxThreads = 64;

// Null means one thread.
void set_thread_pool(pthreadpool* pool);
int thread_count();

// The pool, or null if work of about this many CPU cycles is quicker on the calling thread.
pthreadpool* thread_pool_for(int64_t cycles);

// Calls body(begin, end, thread) on disjoint ranges that cover [0, count). `cycles_per_item` is a
// rough cost, which keeps small loops on the calling thread.
//
// The body must not throw, allocate, or copy a Tensor: validate first, and reserve thread_count()
// pieces of scratch. The ranges vary with the thread count, so an item's result must not depend on
// the range that it falls in. A parallel_for inside a body runs in place, with thread 0.
void parallel_for(int count, int64_t cycles_per_item, FunctionRef<void(int, int, int)> body);

// The same, for a body(begin, end) that needs no scratch.
void parallel_for(int count, int64_t cycles_per_item, const std::invocable<int, int> auto& body) {
  parallel_for(count, cycles_per_item, [&](int begin, int end, int) { body(begin, end); });
}

}  // namespace wasmgrad
