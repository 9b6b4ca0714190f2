// pthreadpool's platform layer for WebAssembly workers, in place of its pthreads one.
//
// The glue starts each worker on this module and the shared memory, and the worker then stays in
// serve_pool. Workers neither allocate nor throw, so the C library needs no locks and no
// thread-local storage.
//
// A job is cut into tasks, and each thread gets a queue of them. A thread takes tasks from the
// front of its own queue, and then steals from the back of the others. The calling thread can
// therefore finish any job alone. It waits only for tasks that a worker has taken, never for a
// worker that is asleep, late or gone.
#include <emscripten/em_macros.h>
#include <pthreadpool.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>

#include "clock.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "stall_budget.h"

extern "C" {
#include <threadpool-object.h>

// JavaScript's Atomics.wait. Node 20's baseline compiler gets memory.atomic.wait32 wrong: it spills
// the address as 64 bits, over a local of the calling function.
[[clang::import_module("pool"), clang::import_name("sleep_while")]] void sleep_while(
    const std::atomic<uint32_t>* word, uint32_t value);
}

namespace {

constexpr size_t kMaxTasksPerThread = 16;
constexpr size_t kWorkerStackBytes = 128 << 10;
constexpr size_t kCacheLineBytes = 64;
// Some tenths of a millisecond: longer than the JavaScript between two kernels of one model.
constexpr int kSpinsBeforeSleep = 25'000;

// The tasks [begin, end) of one job, in one word. The job's number keeps a late worker from taking
// a task of the next job before it has checked its view of the heap.
struct alignas(8) TaskRange {
  uint32_t job;
  uint16_t begin;
  uint16_t end;
};

struct alignas(kCacheLineBytes) ThreadState {
  std::atomic<TaskRange> queue;
  // The tasks that this thread has taken and not yet reported as finished.
  uint32_t taken;
};

// Only a thread that holds a task may read the fields that are not atomic.
struct alignas(kCacheLineBytes) Job {
  std::atomic<uint32_t> number;  // Workers spin on this.
  std::atomic<size_t> heap_pages;
  thread_function_t function;
  size_t items;
  uint32_t tasks;
};

Job job;
std::array<ThreadState, wasmgrad::kMaxThreads> threads;
alignas(kCacheLineBytes) std::atomic<uint32_t> finished_tasks;  // Of all jobs so far.
alignas(kCacheLineBytes) std::atomic<uint32_t> sleepers;
std::atomic<bool> stopping;
std::atomic<bool> worker_failed;
pthreadpool* pool = nullptr;
size_t thread_count = 1;
std::byte* stacks = nullptr;

// Only the calling thread uses these.
alignas(kCacheLineBytes) wasmgrad::StallBudget budget;
uint32_t issued_tasks = 0;

// Where the index-th of `parts` equal parts of [0, count) begins.
size_t part_begin(size_t count, size_t index, size_t parts) {
  return static_cast<size_t>(uint64_t{count} * index / parts);
}

// pthreadpool's own function maps each item to the arguments of its loop. It also looks for items
// to steal in pool->threads, which stay empty.
void run_items(thread_function_t function, size_t thread, size_t begin, size_t end) {
  thread_info range{
      .range_start = begin, .range_end = end, .range_length = end - begin, .thread_number = thread};
  function(pool, &range);
}

std::optional<uint32_t> take_task(uint32_t job_number, size_t owner, bool from_front) {
  std::atomic<TaskRange>& queue = threads[owner].queue;
  for (TaskRange range = queue; range.job == job_number && range.begin < range.end;) {
    TaskRange rest = range;
    const uint32_t task = from_front ? rest.begin++ : --rest.end;
    if (queue.compare_exchange_weak(range, rest)) return task;
  }
  return std::nullopt;
}

// Runs tasks of the job until none is left to take. Returns how many it ran. An engine optimises a
// function only between calls, so this must not be inlined into serve_pool, which never returns.
[[gnu::noinline]] uint32_t run_tasks(uint32_t job_number, size_t thread) {
  uint32_t& taken = threads[thread].taken;
  for (size_t step = 0; step < thread_count; ++step) {
    const size_t owner = (thread + step) % thread_count;
    while (const auto task = take_task(job_number, owner, owner == thread)) {
      ++taken;
      run_items(job.function, thread, part_begin(job.items, *task, job.tasks),
                part_begin(job.items, *task + 1, job.tasks));
    }
  }
  if (taken > 0) finished_tasks += taken;
  return std::exchange(taken, 0);
}

void wake_workers() {
  __builtin_wasm_memory_atomic_notify(reinterpret_cast<int*>(&job.number), ~0U);
}

// Fills the queues, and shows the job to the workers that are spinning. Returns its number.
uint32_t publish_job(thread_function_t function, size_t items) {
  const uint32_t number = job.number + 1;
  const auto tasks = static_cast<uint32_t>(std::min(items, thread_count * kMaxTasksPerThread));
  for (size_t thread = 0; thread < thread_count; ++thread) {
    threads[thread].queue = {number, static_cast<uint16_t>(part_begin(tasks, thread, thread_count)),
                             static_cast<uint16_t>(part_begin(tasks, thread + 1, thread_count))};
  }
  issued_tasks += tasks;
  job.function = function;
  job.items = items;
  job.tasks = tasks;
  if (job.heap_pages != __builtin_wasm_memory_size(0)) {
    job.heap_pages = __builtin_wasm_memory_size(0);
  }
  job.number = number;
  return number;
}

void run_shared(thread_function_t function, size_t items) {
  wasmgrad::SharedJob timing{.start_ms = now_ms()};
  const uint32_t number = publish_job(function, items);
  timing.tasks = job.tasks;
  timing.awake_ms = timing.start_ms;
  if (sleepers > 0) {
    wake_workers();
    timing.awake_ms = now_ms();
  }
  timing.own_tasks = run_tasks(number, 0);
  timing.idle_ms = timing.end_ms = now_ms();
  if (finished_tasks != issued_tasks) {
    while (finished_tasks != issued_tasks) {  // A browser's main thread may not sleep.
    }
    timing.end_ms = now_ms();
  }
  budget.record(timing);
}

void run_alone(thread_function_t function, size_t items) {
  const double start_ms = now_ms();
  run_items(function, 0, 0, items);
  budget.record_unshared(now_ms() - start_ms);
}

// Wasm has no pause instruction. A chain of square roots waits too, and leaves the core's other
// hardware thread its turn. The engine would drop a chain whose result is not stored.
void pause(volatile double& delay) { delay = __builtin_sqrt(delay) + 1; }

uint32_t await_job_after(uint32_t seen) {
  volatile double delay = 1;
  for (int spin = 0; spin < kSpinsBeforeSleep && job.number == seen; ++spin) pause(delay);
  while (job.number == seen) {
    ++sleepers;
    sleep_while(&job.number, seen);
    --sleepers;
  }
  return job.number;
}

// An engine may learn late that another thread has grown the heap. Growing it by nothing tells
// most.
bool sees_whole_heap() {
  const size_t pages = job.heap_pages;
  if (__builtin_wasm_memory_size(0) < pages) __builtin_wasm_memory_grow(0, 0);
  return __builtin_wasm_memory_size(0) >= pages;
}

}  // namespace

extern "C" {

void pthreadpool_parallelize(pthreadpool*, thread_function_t function, const void* params,
                             size_t params_size, void* task, void* context, size_t items,
                             uint32_t) {
  pthreadpool_store_relaxed_void_p(&pool->task, task);
  pthreadpool_store_relaxed_void_p(&pool->argument, context);
  if (params_size != 0) std::memcpy(&pool->params, params, params_size);
  if (!budget.allows_sharing()) return run_alone(function, items);

  run_shared(function, items);
  if (!worker_failed) return;
  worker_failed = false;
  wasmgrad::fail("a worker thread failed");
}

// Called once, before any worker starts. Returns false if there is no memory for the pool.
EMSCRIPTEN_KEEPALIVE bool create_pool(size_t count) {
  stacks = static_cast<std::byte*>(wasmgrad::try_allocate(uint64_t{count - 1} * kWorkerStackBytes));
  pool = stacks != nullptr ? pthreadpool_allocate(count) : nullptr;
  if (pool == nullptr) return false;
  thread_count = count;
  pool->threads_count = fxdiv_init_size_t(count);
  wasmgrad::set_thread_pool(pool);
  return true;
}

// The stack pointer that worker `thread`, from 1 up, sets before it calls serve_pool.
EMSCRIPTEN_KEEPALIVE uintptr_t worker_stack(size_t thread) {
  return reinterpret_cast<uintptr_t>(stacks + thread * kWorkerStackBytes) / 16 * 16;
}

// Runs a worker. Returns true after stop_pool. Returns false if this instance cannot see all of the
// heap, which happens in JavaScriptCore. The worker must then call again on a new instance.
EMSCRIPTEN_KEEPALIVE bool serve_pool(size_t thread) {
  for (uint32_t number = job.number; !stopping; number = await_job_after(number)) {
    if (!sees_whole_heap()) return false;
    run_tasks(number, thread);
  }
  return true;
}

// For a worker whose serve_pool threw. Fails the job that it was in, so that the caller can go on.
EMSCRIPTEN_KEEPALIVE void abandon_job(size_t thread) {
  if (threads[thread].taken == 0) return;
  worker_failed = true;
  finished_tasks += std::exchange(threads[thread].taken, 0);
}

// How many jobs have been offered to the workers, for tests and benchmarks.
EMSCRIPTEN_KEEPALIVE uint32_t shared_jobs() { return job.number; }

// Makes every worker return from serve_pool. Later kernels run on the calling thread.
EMSCRIPTEN_KEEPALIVE void stop_pool() {
  wasmgrad::set_thread_pool(nullptr);
  stopping = true;
  ++job.number;
  wake_workers();
}

}  // extern "C"
