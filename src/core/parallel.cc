#include "core/parallel.h"

#include <pthreadpool.h>

#include <algorithm>

#include "core/dry_run.h"

namespace wasmgrad {
namespace {

// Handing a job to a spinning worker, and its data to that core's cache, takes a few microseconds.
constexpr int64_t kMinTaskCycles = 5'000;
// Spare tasks let a fast thread take over from a slow or late one.
constexpr int kTasksPerThread = 8;

pthreadpool* shared_pool = nullptr;
bool inside_parallel_for = false;

struct Job {
  FunctionRef<void(int, int, int)> body;
  int64_t count;
  int64_t tasks;
};

void run_task(void* context, size_t thread, size_t task) {
  const Job& job = *static_cast<const Job*>(context);
  job.body(static_cast<int>(job.count * task / job.tasks),
           static_cast<int>(job.count * (task + 1) / job.tasks), static_cast<int>(thread));
}

}  // namespace

void set_thread_pool(pthreadpool* pool) { shared_pool = pool; }

int thread_count() { return static_cast<int>(pthreadpool_get_threads_count(shared_pool)); }

pthreadpool* thread_pool_for(int64_t cycles) {
  return cycles < 2 * kMinTaskCycles || inside_parallel_for ? nullptr : shared_pool;
}

void parallel_for(int count, int64_t cycles_per_item, FunctionRef<void(int, int, int)> body) {
  if (count <= 0 || DryRun::is_active()) return;
  const int64_t cycles = count * std::min(cycles_per_item, kMinTaskCycles);
  pthreadpool* pool = thread_pool_for(cycles);
  if (pool == nullptr) return body(0, count, 0);

  Job job{body, count,
          std::min<int64_t>(cycles / kMinTaskCycles, thread_count() * kTasksPerThread)};
  struct Mark {
    Mark() { inside_parallel_for = true; }
    Mark(const Mark&) = delete;
    ~Mark() { inside_parallel_for = false; }
  } const mark;
  pthreadpool_parallelize_1d_with_thread(pool, run_task, &job, static_cast<size_t>(job.tasks), 0);
}

}  // namespace wasmgrad
