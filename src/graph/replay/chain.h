// A fused chain of elementwise maps. It runs all its steps on one cache-sized chunk after another,
// so only the results that something else reads are ever stored.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/map.h"

namespace wasmgrad::graph {

class Chain {
 public:
  static constexpr int kMaxSteps = 32;
  static constexpr int kMaxInputs = 32;
  static constexpr int kMaxArguments = 4;
  static constexpr int kMaxElementBytes = 4;

  // An input is read at `strides` over `extents`, or whole if `strides` is null.
  struct Input {
    int element_bytes;
    const Dims* extents;
    const Dims* strides;
  };

  // The inputs are numbered first, and then the results of the steps.
  struct Step {
    MapFunction function;
    int argument_count;
    std::array<uint8_t, kMaxArguments> arguments;
    bool is_output;
  };

  Chain(int size, std::span<const Input> inputs, std::vector<Step> steps);

  std::span<const Step> steps() const { return steps_; }

  // Whether an output may be written over an input. Both are counted from 0.
  bool can_overwrite(int output, int input) const;

  // Says where the data is, for the next run.
  void bind_input(int input, std::byte* data) { registers_[input].data = data; }
  void bind_output(int output, std::byte* data) { registers_[outputs_[output]].data = data; }

  // It allocates nothing, and cannot fail.
  void run() const;

 private:
  // Where an input or a step's result lies while a chunk runs.
  enum class Place : unsigned char {
    kTensor,     // In its own tensor.
    kScalar,     // In one block that repeats it.
    kBroadcast,  // In a slot of the workspace, into which it is expanded.
    kTemporary,  // In a slot of the workspace.
  };

  struct Register {
    Place place;
    uint8_t element_bytes;
    uint8_t slot;
    // The step that writes this register, and the last that reads it.
    uint8_t writer;
    uint8_t last_reader;
    // After how many elements a broadcast input repeats.
    int period;
    const Dims* extents;
    const Dims* strides;
    std::byte* data;
  };

  class Runner;

  int assign_slots();
  int choose_chunk(int slots) const;

  int size_;
  int input_count_;
  int chunk_ = 0;
  int cycles_per_block_ = 0;
  std::vector<Step> steps_;
  std::vector<Register> registers_;
  std::vector<uint8_t> outputs_;
};

}  // namespace wasmgrad::graph
