// Runs a kernel only for its checks and for the shapes of its outputs.
#pragma once

namespace wasmgrad {

// While one exists, parallel_for and XNNPACK do nothing, so the outputs hold arbitrary values.
class DryRun {
 public:
  DryRun() { exists = true; }
  DryRun(const DryRun&) = delete;
  ~DryRun() { exists = false; }

  static bool is_active() { return exists; }

 private:
  static inline bool exists = false;
};

}  // namespace wasmgrad
