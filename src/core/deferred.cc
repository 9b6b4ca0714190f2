#include "core/deferred.h"

#include <algorithm>
#include <array>
#include <span>

#include "core/copy.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "core/runs.h"

namespace wasmgrad {
namespace {

constexpr int kMaxPending = 512;
constexpr int kMaxChain = 32;
// A chain's temporaries live in slots of one chunk each, which fit the first-level cache together.
constexpr int kChunk = 1024;
constexpr int kSlots = 6;
constexpr int kMaxElementBytes = 4;
constexpr int kNone = -1;

struct Operand {
  BufferRef buffer;
  int bytes;
  // After how many elements it repeats, or 0. Past 1, the buffer goes on for one more chunk.
  int period;
  int slot;
};

struct Step {
  MapFunction function;
  int size;
  int operand_count;
  std::array<Operand, kMaxOperands> operands;
  BufferRef output;
  int slot;

  std::span<Operand> inputs() { return {operands.data(), static_cast<size_t>(operand_count)}; }
};

[[clang::no_destroy]] std::array<Step, kMaxPending> steps;
int pending = 0;
int threshold = kMaxElements;
bool may_defer = false;
// Pending steps keep disposed tensors alive. They run before the heap's use passes this, which
// stays a quarter above the most that was ever needed with none pending.
uint64_t heap_allowance = 0;

// Gives a slot to each output that only the chain still refers to, from its step to its last use.
void assign_slots(std::span<Step> chain) {
  std::array<int, kSlots> busy_until;
  busy_until.fill(kNone);
  const int length = static_cast<int>(chain.size());
  for (int index = 0; index < length; ++index) {
    Step& step = chain[index];
    const auto for_each_use = [&](const auto& visit) {
      for (int later = index + 1; later < length; ++later) {
        for (Operand& operand : chain[later].inputs()) {
          if (operand.buffer.get() == step.output.get()) visit(later, operand);
        }
      }
    };
    int uses = 0;
    int last_use = index;
    for_each_use([&](int later, const Operand&) { ++uses, last_use = later; });
    const auto free = std::ranges::find_if(busy_until, [&](int until) { return until < index; });
    if (step.output->references() != uses + 1 || free == busy_until.end()) continue;
    *free = last_use;
    step.slot = static_cast<int>(free - busy_until.begin());
    for_each_use([&](int, Operand& operand) { operand.slot = step.slot; });
  }
}

using Slots = std::array<std::array<std::byte, kChunk * kMaxElementBytes>, kSlots>;

void run_chunk(Step& step, size_t position, int count, Slots& slots) {
  alignas(Vec) std::array<std::array<ByteVec, kBlockVectors>, kMaxOperands + 1> blocks;
  std::array<Stream, kMaxOperands> streams{};
  for (int i = 0; const Operand& operand : step.inputs()) {
    const std::byte* data = operand.buffer->data();
    if (operand.period == 1) {
      blocks[i].fill(pattern_of(data, operand.bytes));
      streams[i] = {reinterpret_cast<const std::byte*>(&blocks[i]), 0};
    } else {
      data += (operand.period > 0 ? position % operand.period : position) * operand.bytes;
      streams[i] = {operand.slot != kNone ? slots[operand.slot].data() : data,
                    kBlock * operand.bytes};
    }
    ++i;
  }
  if (step.slot != kNone) {
    return step.function.loop(streams.data(), slots[step.slot].data(), ceil_div(count, kBlock));
  }
  const size_t bytes = element_bytes(step.function.output);
  std::byte* output = step.output->data() + position * bytes;
  const int whole = count / kBlock;
  step.function.loop(streams.data(), output, whole);
  if (count % kBlock == 0) return;
  for (Stream& stream : streams) stream.data += whole * stream.step;
  auto* spare = reinterpret_cast<std::byte*>(&blocks.back());
  step.function.loop(streams.data(), spare, 1);
  copy_bytes(output + whole * kBlock * bytes, spare, count % kBlock * bytes);
}

// Steps of one size.
void run_chain(std::span<Step> chain) {
  assign_slots(chain);
  int cycles = 0;
  for (const Step& step : chain) cycles += step.function.cycles * (kChunk / kBlock);
  const int size = chain.front().size;
  parallel_for(ceil_div(size, kChunk), cycles, [&](int begin, int end) {
    alignas(Vec) Slots slots;
    for (int chunk = begin; chunk < end; ++chunk) {
      const int position = chunk * kChunk;
      for (Step& step : chain) run_chunk(step, position, std::min(kChunk, size - position), slots);
    }
  });
}

// The operand's period within the output, or kNone if a chunk of it is not one run.
int period_of(const Tensor& x, const Shape& shape, int size) {
  if (x.element_bytes() > kMaxElementBytes) return kNone;
  if (x.size() == 1) return 1;
  if (x.size() == size) return 0;
  int axes = 0;
  while (axes < x.rank() && x.dim(-1 - axes) == shape[shape.size() - 1 - axes]) ++axes;
  const bool is_row = shape.product(shape.size() - axes) == x.size();
  return is_row && x.size() < threshold ? x.size() : kNone;
}

BufferRef repeated_for_a_chunk(const Tensor& row) {
  const size_t bytes = row.buffer()->bytes();
  const int copies = ceil_div(kChunk, row.size()) + 1;
  BufferRef buffer = BufferRef::create(uint64_t{bytes} * copies);
  copy_runs(buffer->data(), row.data<std::byte>(), {bytes, copies, static_cast<ptrdiff_t>(bytes)});
  return buffer;
}

void make_room(uint64_t bytes) {
  if (pending < kMaxPending && bytes_allocated() + bytes <= heap_allowance) return;
  run_deferred();
  heap_allowance = std::max(heap_allowance, (bytes_allocated() + bytes) / 4 * 5);
}

}  // namespace

void set_fusion_threshold(int elements) {
  run_deferred();
  threshold = std::max(elements, 2);
}

void allow_deferring(bool allowed) {
  if (!allowed) run_deferred();
  may_defer = allowed;
}

Tensor try_to_defer(const MapFunction& function, std::initializer_list<const Tensor*> inputs,
                    const Shape& shape) {
  if (!may_defer) return {};
  const int size = checked_size(shape);
  // Such a map's inputs are smaller still, or it is empty and reads none.
  if (size < threshold) return {};
  const int bytes = element_bytes(function.output);
  const auto is_irregular = [&](const Tensor* x) { return period_of(*x, shape, size) == kNone; };
  if (bytes > kMaxElementBytes || std::ranges::any_of(inputs, is_irregular)) {
    run_deferred();
    return {};
  }

  make_room(uint64_t{1} * size * bytes);
  Tensor output = Tensor::uninitialized(function.output, shape);
  Step step{function, size, 0, {}, BufferRef::share(output.buffer()), kNone};
  for (const Tensor* x : inputs) {
    const int period = period_of(*x, shape, size);
    step.operands[step.operand_count++] = {
        period > 1 ? repeated_for_a_chunk(*x) : BufferRef::share(x->buffer()), x->element_bytes(),
        period, kNone};
  }
  steps[pending++] = std::move(step);
  return output;
}

bool run_deferred() {
  if (pending == 0) return false;
  struct Release {
    std::span<Step> all;
    ~Release() { std::ranges::fill(all, Step{}); }
  } const release{{steps.data(), static_cast<size_t>(std::exchange(pending, 0))}};
  for (std::span<Step> rest = release.all; !rest.empty();) {
    size_t length = 1;
    while (length < rest.size() && length < kMaxChain && rest[length].size == rest[0].size) {
      ++length;
    }
    run_chain(rest.first(length));
    rest = rest.subspan(length);
  }
  return true;
}

}  // namespace wasmgrad
