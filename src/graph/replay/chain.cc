#include "graph/replay/chain.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "core/byte_runs.h"
#include "core/copy.h"
#include "core/expand.h"
#include "core/parallel.h"

namespace wasmgrad::graph {
namespace {

constexpr int kMaxRegisters = Chain::kMaxInputs + Chain::kMaxSteps;
constexpr int kBlockBytes = kBlock * Chain::kMaxElementBytes;
// A chunk of each input, output and temporary should fit the first-level cache together.
constexpr int kChunk = 768;
// It lies on the stack. A chain with many slots gets shorter chunks.
constexpr int kWorkspaceBytes = 32 << 10;

// One more block leaves room for what `expand` writes past its end.
constexpr int slot_bytes(int chunk) { return chunk * Chain::kMaxElementBytes + kBlockBytes; }

}  // namespace

Chain::Chain(int size, std::span<const Input> inputs, std::vector<Step> steps)
    : size_(size), input_count_(static_cast<int>(inputs.size())), steps_(std::move(steps)) {
  registers_.reserve(inputs.size() + steps_.size());
  for (const auto& [element_bytes, extents, strides] : inputs) {
    Register input{.place = Place::kTensor,
                   .element_bytes = static_cast<uint8_t>(element_bytes),
                   .extents = extents,
                   .strides = strides};
    if (strides != nullptr) {
      input.period = extents->product(!strides->empty() && (*strides)[0] == 0 ? 1 : 0);
      input.place = input.period == 1 ? Place::kScalar : Place::kBroadcast;
    }
    registers_.push_back(input);
  }
  for (uint8_t i = 0; const Step& step : steps_) {
    for (int k = 0; k < step.argument_count; ++k) registers_[step.arguments[k]].last_reader = i;
    if (step.is_output) outputs_.push_back(registers_.size());
    registers_.push_back(
        {.place = step.is_output ? Place::kTensor : Place::kTemporary,
         .element_bytes = static_cast<uint8_t>(element_bytes(step.function.output)),
         .writer = i,
         .last_reader = i});
    cycles_per_block_ += step.function.cycles;
    ++i;
  }
  chunk_ = choose_chunk(assign_slots());
}

// A broadcast input keeps its slot, because it may serve the next chunk too. A temporary's slot is
// free once its last reader has run. Returns the number of slots.
int Chain::assign_slots() {
  uint64_t taken = 0;
  int count = 0;
  for (int i = 0; i < static_cast<int>(registers_.size()); ++i) {
    Register& own = registers_[i];
    if (own.place == Place::kBroadcast || own.place == Place::kTemporary) {
      own.slot = std::countr_one(taken);
      taken |= uint64_t{1} << own.slot;
      count = std::max(count, own.slot + 1);
    }
    for (int earlier = input_count_; earlier <= i; ++earlier) {
      const Register& other = registers_[earlier];
      if (other.place == Place::kTemporary && other.last_reader == own.writer) {
        taken &= ~(uint64_t{1} << other.slot);
      }
    }
  }
  return count;
}

// If a chunk is a whole number of an input's periods, that input is expanded only once.
int Chain::choose_chunk(int slots) const {
  const int room = (kWorkspaceBytes / std::max(slots, 1) - kBlockBytes) / kMaxElementBytes;
  int unit = kBlock;
  for (const Register& input : registers_) {
    if (input.place != Place::kBroadcast || input.period == size_) continue;
    const int64_t common = std::lcm(int64_t{unit}, int64_t{input.period});
    if (common <= std::min(room, 2 * kChunk)) unit = static_cast<int>(common);
  }
  return std::max(std::min(room, kChunk) / unit, 1) * unit;
}

bool Chain::can_overwrite(int output, int input) const {
  const Register& source = registers_[input];
  const Register& result = registers_[outputs_[output]];
  return source.place == Place::kTensor && source.last_reader <= result.writer &&
         source.element_bytes == result.element_bytes;
}

// One thread's part of a run.
class Chain::Runner {
 public:
  explicit Runner(const Chain& chain) : chain_(chain) {
    for (int i = 0; const Register& own : chain.registers_) {
      streams_[i] = {workspace_.data() + own.slot * slot_bytes(chain.chunk_),
                     kBlock * own.element_bytes};
      if (own.place == Place::kScalar) {
        blocks_[i].fill(pattern_of(own.data, own.element_bytes).vector());
        streams_[i] = {block(i), 0};
      }
      expanded_from_[i++] = -1;
    }
  }

  void run(int begin, int end) {
    const int whole_end = end - (end - begin) % kBlock;
    for (int position = begin; position < whole_end;) {
      const int count = std::min(chain_.chunk_, whole_end - position);
      locate(position, count);
      run_steps(count / kBlock);
      position += count;
    }
    if (whole_end < end) run_part_of_block(whole_end, end - whole_end);
  }

 private:
  std::byte* block(int index) { return reinterpret_cast<std::byte*>(&blocks_[index]); }

  // Points the registers at the elements from `position` on. The first call has the largest count.
  void locate(int position, int count) {
    for (int i = 0; const Register& own : chain_.registers_) {
      if (own.place == Place::kTensor) {
        streams_[i].data = own.data + static_cast<size_t>(position) * own.element_bytes;
      } else if (own.place == Place::kBroadcast && expanded_from_[i] != position % own.period) {
        expand(streams_[i].target(), {own.data, own.element_bytes, *own.extents, *own.strides},
               position, count);
        expanded_from_[i] = position % own.period;
      }
      ++i;
    }
  }

  void run_steps(int blocks) const {
    for (int result = chain_.input_count_; const Step& step : chain_.steps_) {
      std::array<Stream, kMaxArguments> streams;
#pragma clang loop unroll(disable)
      for (int k = 0; k < step.argument_count; ++k) streams[k] = streams_[step.arguments[k]];
      step.function.loop(streams.data(), streams_[result++].target(), blocks);
    }
  }

  // The loops write whole blocks, so at a ragged end the outputs go to spare blocks first.
  void run_part_of_block(int position, int count) {
    locate(position, count);
    for (const int output : chain_.outputs_) streams_[output].data = block(output);
    run_steps(1);
    for (const int output : chain_.outputs_) {
      const Register& own = chain_.registers_[output];
      copy_bytes(own.data + static_cast<size_t>(position) * own.element_bytes, block(output),
                 count * own.element_bytes);
    }
  }

  const Chain& chain_;
  std::array<Stream, kMaxRegisters> streams_;
  // For a broadcast input, the position within its period at which its slot begins.
  std::array<int, kMaxRegisters> expanded_from_;
  std::array<std::array<ByteVec, kBlockVectors>, kMaxRegisters> blocks_;
  alignas(Vec) std::array<std::byte, kWorkspaceBytes> workspace_;
};

void Chain::run() const {
  const int64_t cycles = int64_t{cycles_per_block_} * (chunk_ / kBlock);
  parallel_for(ceil_div(size_, chunk_), cycles, [&](int begin, int end) {
    Runner(*this).run(begin * chunk_,
                      static_cast<int>(std::min<int64_t>(int64_t{end} * chunk_, size_)));
  });
}

}  // namespace wasmgrad::graph
