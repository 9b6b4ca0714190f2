// Decides whether the thread pool shares jobs with its workers.
//
// When cores are busy or few, the calling thread stalls in two ways: a worker that it wakes takes
// over its core, or a worker is descheduled in the middle of a task. This is a token bucket that
// pays for those stalls. Once it is empty, jobs run on the calling thread alone, and so the workers
// stop spinning and sleep. Those jobs slowly refill it, and then sharing is tried again.
#pragma once

#include <algorithm>
#include <cstdint>

namespace wasmgrad {

// A shared job, as the calling thread saw it.
struct SharedJob {
  double start_ms;
  double awake_ms;  // The sleeping workers have been woken.
  double idle_ms;   // No task is left to take.
  double end_ms;
  uint32_t tasks;
  uint32_t own_tasks;
};

class StallBudget {
 public:
  bool allows_sharing() const { return sharing_; }

  void record_unshared(double job_ms) { add(kToleratedLoss * job_ms); }

  void record(const SharedJob& job) {
    const double working_ms = job.idle_ms - job.awake_ms;
    const double waiting_ms = job.end_ms - job.idle_ms;
    const double task_ms = working_ms / std::max(job.own_tasks, 1U);
    // A worker that keeps running finishes its last task about as quickly as the calling thread.
    const bool stalled = waiting_ms > kMinStallMs + 2 * task_ms;
    const double helped_ms = working_ms * (job.tasks - job.own_tasks) / job.tasks;
    add(kToleratedLoss * working_ms - (job.awake_ms - job.start_ms) +
        (stalled ? task_ms - waiting_ms : kTrustedGain * helped_ms));
  }

 private:
  // Threads that never help may cost this fraction of the time in jobs.
  static constexpr double kToleratedLoss = 1.0 / 16;
  // The workers' help counts only in part, because they may have run on the calling thread's core.
  static constexpr double kTrustedGain = 0.5;
  // A shorter wait is a cache miss or a step of the clock, not a turn of the system's scheduler.
  static constexpr double kMinStallMs = 0.1;
  // The credit covers a few stalls, as when the garbage collector borrows a core. Sharing resumes
  // only with full credit, since the scheduler takes a few turns to move a worker to a free core.
  static constexpr double kMaxCreditMs = 16;
  // One long stall, as in a debugger, must not keep the workers out for long.
  static constexpr double kMaxDebtMs = 4;

  void add(double ms) {
    balance_ms_ = std::clamp(balance_ms_ + ms, -kMaxDebtMs, kMaxCreditMs);
    sharing_ = balance_ms_ >= (sharing_ ? 0 : kMaxCreditMs);
  }

  double balance_ms_ = kMaxCreditMs;
  bool sharing_ = true;
};

}  // namespace wasmgrad
