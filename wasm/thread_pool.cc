// pthreadpool's platform layer for WebAssembly workers, in place of its pthreads one.
//
// The glue starts each worker on this module and the shared memory, and the worker then stays in
// serve_pool. Workers neither allocate nor throw, so the C library needs no locks and no
// thread-local storage. pthreadpool's threads steal each other's items, so the calling thread can
// finish any job alone: it waits only for workers that have joined, never for one that is asleep,
// late or gone.
#include <emscripten/em_macros.h>
#include <pthreadpool.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "core/error.h"
#include "core/memory.h"
#include "core/parallel.h"

extern "C" {
#include <threadpool-object.h>

// JavaScript's Atomics.wait. Node 20's baseline compiler gets memory.atomic.wait32 wrong: it spills
// the address as 64 bits, over a local of the calling function.
[[clang::import_module("pool"), clang::import_name("sleep_while")]] void sleep_while(
    const std::atomic<uint32_t>* word, uint32_t value);
}

namespace {

constexpr size_t kWorkerStackBytes = 128 << 10;
// Some tenths of a millisecond: longer than the JavaScript between two kernels of one model.
constexpr int kSpinsBeforeSleep = 80'000;

constexpr uint32_t kOpen = 1U << 31;

// Each on a cache line of its own, since workers spin on the first.
alignas(64) std::atomic<uint32_t> job_number;
alignas(64) std::atomic<uint32_t> gate;  // kOpen while workers may join, plus how many have.
alignas(64) std::atomic<uint32_t> sleepers;
std::atomic<bool> stopping;
std::atomic<bool> worker_failed;
std::atomic<size_t> heap_pages;

pthreadpool* pool = nullptr;
std::byte* stacks = nullptr;

void announce() {
  ++job_number;
  if (sleepers > 0) __builtin_wasm_memory_atomic_notify(reinterpret_cast<int*>(&job_number), ~0U);
}

// Wasm has no pause instruction. A chain of square roots waits too, and leaves the core's other
// hardware thread its turn.
void pause(double& delay) {
  delay = __builtin_sqrt(delay) + 1;
  asm volatile("" : "+r"(delay));
}

uint32_t await_job_after(uint32_t seen) {
  double delay = 1;
  for (int spin = 0; spin < kSpinsBeforeSleep && job_number == seen; ++spin) pause(delay);
  while (job_number == seen) {
    ++sleepers;
    sleep_while(&job_number, seen);
    --sleepers;
  }
  return job_number;
}

bool try_join() {
  for (uint32_t state = gate; (state & kOpen) != 0;) {
    if (gate.compare_exchange_weak(state, state + 1)) return true;
  }
  return false;
}

void work(size_t thread) {
  const auto function =
      reinterpret_cast<thread_function_t>(pthreadpool_load_relaxed_void_p(&pool->thread_function));
  function(pool, &pool->threads[thread]);
}

void share_out(size_t items) {
  const uint64_t threads = pool->threads_count.value;
  for (size_t thread = 0; thread < threads; ++thread) {
    const auto begin = static_cast<size_t>(uint64_t{items} * thread / threads);
    const auto end = static_cast<size_t>(uint64_t{items} * (thread + 1) / threads);
    pthreadpool_store_relaxed_size_t(&pool->threads[thread].range_start, begin);
    pthreadpool_store_relaxed_size_t(&pool->threads[thread].range_end, end);
    pthreadpool_store_relaxed_size_t(&pool->threads[thread].range_length, end - begin);
  }
}

}  // namespace

extern "C" {

void pthreadpool_parallelize(pthreadpool*, thread_function_t thread_function, const void* params,
                             size_t params_size, void* task, void* context, size_t linear_range,
                             uint32_t) {
  pthreadpool_store_relaxed_void_p(&pool->thread_function,
                                   reinterpret_cast<void*>(thread_function));
  pthreadpool_store_relaxed_void_p(&pool->task, task);
  pthreadpool_store_relaxed_void_p(&pool->argument, context);
  if (params_size != 0) std::memcpy(&pool->params, params, params_size);
  share_out(linear_range);
  heap_pages = __builtin_wasm_memory_size(0);

  gate = kOpen;
  announce();
  work(0);
  gate &= ~kOpen;
  while (gate != 0) {  // A browser's main thread may not sleep.
  }
  wasmgrad::require(!worker_failed.exchange(false), "a worker thread failed");
}

// Once, before any worker starts. False if there is no memory for it.
EMSCRIPTEN_KEEPALIVE bool create_pool(size_t threads) {
  stacks =
      static_cast<std::byte*>(wasmgrad::try_allocate(uint64_t{threads - 1} * kWorkerStackBytes));
  pool = stacks != nullptr ? pthreadpool_allocate(threads) : nullptr;
  if (pool == nullptr) return false;
  pool->threads_count = fxdiv_init_size_t(threads);
  for (size_t thread = 0; thread < threads; ++thread) pool->threads[thread].thread_number = thread;
  wasmgrad::set_thread_pool(pool);
  return true;
}

// The stack pointer that worker `thread`, from 1 up, sets before it calls serve_pool.
EMSCRIPTEN_KEEPALIVE uintptr_t worker_stack(size_t thread) {
  return reinterpret_cast<uintptr_t>(stacks + thread * kWorkerStackBytes) / 16 * 16;
}

// Returns after stop_pool.
EMSCRIPTEN_KEEPALIVE void serve_pool(size_t thread) {
  for (uint32_t seen = job_number; !stopping; seen = await_job_after(seen)) {
    if (!try_join()) continue;
    // An engine may learn late that another thread grew the heap; growing by nothing tells it.
    if (__builtin_wasm_memory_size(0) < heap_pages) __builtin_wasm_memory_grow(0, 0);
    work(thread);
    --gate;
  }
}

// For a worker whose serve_pool threw: fails the job that it was in, and lets the caller go on.
EMSCRIPTEN_KEEPALIVE void abandon_job() {
  worker_failed = true;
  --gate;
}

// Sends the workers home. Later kernels run on the calling thread.
EMSCRIPTEN_KEEPALIVE void stop_pool() {
  wasmgrad::set_thread_pool(nullptr);
  stopping = true;
  announce();
}

}  // extern "C"
