// What the sanitized module adds for tests: allocations that fail on demand, pretended threads,
// and the verifier of the passes. The linker sends calls of each wrapped function to its __wrap_
// twin.
#include <emscripten/em_macros.h>
#include <pthreadpool.h>

#include <cstddef>

#include "core/parallel.h"
#include "graph/passes.h"
#include "graph/verify.h"

namespace {

int successes_left = 0;
int failures_left = 0;
size_t threads = 1;

[[gnu::constructor]] void verify_every_pass() {
  wasmgrad::graph::after_each_pass = wasmgrad::graph::verify;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

void* __real_malloc(size_t bytes);

void* __wrap_malloc(size_t bytes) {
  if (failures_left == 0 || successes_left-- > 0) return __real_malloc(bytes);
  --failures_left;
  return nullptr;
}

size_t __wrap_pthreadpool_get_threads_count(pthreadpool_t pool) {
  return pool != nullptr ? threads : 1;
}

// Backwards and on every thread's scratch, which shows up tasks that depend on one another.
void __wrap_pthreadpool_parallelize_1d_with_thread(pthreadpool_t pool,
                                                   pthreadpool_task_1d_with_thread_t task,
                                                   void* context, size_t range, uint32_t) {
  for (size_t i = range; i-- > 0;) task(context, i % __wrap_pthreadpool_get_threads_count(pool), i);
}

// Recording a stack at each allocation would take most of the time.
const char* __asan_default_options() {
  return "malloc_context_size=0:quarantine_size_mb=16:allocator_may_return_null=1";
}

const char* __ubsan_default_options() { return "print_stacktrace=1"; }
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

// After `successes` more calls, malloc fails `failures` times. Returns how many failures of the
// last such plan did not come about.
EMSCRIPTEN_KEEPALIVE int fail_allocations(int successes, int failures) {
  const int unused = failures_left;
  successes_left = successes;
  failures_left = failures;
  return unused;
}

// Kernels split their work as for this many threads. The serial pthreadpool never reads the pool.
EMSCRIPTEN_KEEPALIVE void pretend_threads(size_t count) {
  threads = count;
  wasmgrad::set_thread_pool(count > 1 ? reinterpret_cast<pthreadpool*>(&threads) : nullptr);
}

}  // extern "C"
