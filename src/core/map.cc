#include "core/map.h"

#include <algorithm>
#include <cstdint>

#include "core/byte_runs.h"
#include "core/copy.h"
#include "core/expand.h"
#include "core/map_tracer.h"
#include "core/parallel.h"

namespace wasmgrad {
namespace {

using Axis = Iteration::Axis;
using Streams = std::array<Stream, kMaxOperands>;

constexpr int kMaxElementBytes = 8;
using Block = std::array<std::byte, kBlock * kMaxElementBytes>;

// Short rows are gathered, many at a time, into chunks that stay in L1.
constexpr int kChunk = 1024;
constexpr int kShortRow = 96;
// A row that repeats is gathered only once, so that pays for longer rows too.
constexpr int kShortRepeatedRow = kChunk / 2;

MapTracer* tracer = nullptr;

[[gnu::always_inline]] inline void fill_block(Block& block, const std::byte* element, int bytes) {
  const ByteVec pattern = bytes == 4 ? std::bit_cast<ByteVec>(UVec(load<uint32_t>(element)))
                                     : pattern_of(element, bytes).vector();
  for (int i = 0; i < kBlockVectors; ++i) store(block.data() + i * sizeof(ByteVec), pattern);
  if (bytes <= 4) return;
  for (int i = kBlockVectors; i < 2 * kBlockVectors; ++i)
    store(block.data() + i * sizeof(ByteVec), pattern);
}

// One call of map, as planes of rows of columns. The output is contiguous.
class Mapping {
 public:
  Mapping(const MapFunction& function, std::initializer_list<const Tensor*> inputs,
          const Tensor& output)
      : function_(function),
        operands_(static_cast<int>(inputs.size())),
        output_(output.mutable_data<std::byte>()),
        output_bytes_(output.element_bytes()) {
    for (int i = 0; const Tensor* input : inputs) {
      data_[i] = input->data<std::byte>();
      bytes_[i++] = input->element_bytes();
    }
  }

  void run(std::initializer_list<const Tensor*> inputs, const Tensor& output) {
    bool flat = true;
    for (int i = 0; const Tensor* input : inputs) {
      whole_[i] = input->size() == output.size();
      columns_.strides[i] = whole_[i] ? 1 : 0;
      flat &= whole_[i++] || input->size() == 1;
    }
    columns_.extent = output.size();
    if (flat) return run_flat();

    Iteration elements{.extents = output.shape()};
    for (const Tensor* input : inputs) {
      elements.add_operand(broadcast_strides(input->shape(), output.shape()));
    }
    elements.collapse();
    elements_ = &elements;
    Iteration planes = elements;
    columns_ = planes.remove_last();
    rows_ = planes.remove_last();
    run_planes(planes);
  }

 private:
  using Offsets = std::array<int, kMaxOperands>;
  using Chunk = std::array<std::byte, (kChunk + kBlock) * kMaxElementBytes>;

  const std::byte* element(int operand, int offset) const {
    return data_[operand] + static_cast<size_t>(offset) * bytes_[operand];
  }

  void run_part_of_block(Streams streams, std::byte* output, int count) const {
    alignas(Vec) std::array<Block, kMaxOperands> copies;
    for (int i = 0; i < operands_; ++i) {
      // A block of complex numbers is longer than what may be read past a buffer.
      if (streams[i].step <= kOverreadBytes) continue;
      copy_bytes(copies[i].data(), streams[i].data, count * bytes_[i]);
      streams[i].data = copies[i].data();
    }
    alignas(Vec) Block spare;
    function_.loop(streams.data(), spare.data(), 1);
    copy_bytes(output, spare.data(), count * output_bytes_);
  }

  // A ragged end is done as one more block, which overlaps the one before.
  [[gnu::always_inline]] void run_streams(const Streams& streams, int position, int count) const {
    std::byte* output = output_ + static_cast<size_t>(position) * output_bytes_;
    if (count < kBlock) return run_part_of_block(streams, output, count);
    function_.loop(streams.data(), output, count / kBlock);
    if (count % kBlock == 0) return;
    const size_t last = count - kBlock;
    Streams ends = streams;
    for (Stream& end : ends) end.data += last * (static_cast<size_t>(end.step) / kBlock);
    function_.loop(ends.data(), output + last * output_bytes_, 1);
  }

  // Runs `rows` rows of one plane, or one part of a row, straight from the inputs.
  void run_rows(const Offsets& offsets, int position, int columns, int rows) const {
    alignas(Vec) std::array<Block, kMaxOperands> repeated;
    std::array<const std::byte*, kMaxOperands> sources;
    Streams streams{};
    bool can_overrun = columns >= kBlock;
    for (int i = 0; i < operands_; ++i) {
      sources[i] = element(i, offsets[i]);
      streams[i] = {repeated[i].data(), columns_.strides[i] * kBlock * bytes_[i]};
      can_overrun &= streams[i].step <= kOverreadBytes;
    }
    for (; rows > 0; --rows, position += columns) {
      for (int i = 0; i < operands_; ++i) {
        if (streams[i].step == 0) {
          fill_block(repeated[i], sources[i], bytes_[i]);
        } else {
          streams[i].data = sources[i];
        }
        sources[i] += static_cast<size_t>(rows_.strides[i]) * bytes_[i];
      }
      // A row's last block may run on into the next row, which then overwrites that part.
      if (rows > 1 && can_overrun) {
        function_.loop(streams.data(), output_ + static_cast<size_t>(position) * output_bytes_,
                       ceil_div(columns, kBlock));
      } else {
        run_streams(streams, position, columns);
      }
    }
  }

  void run_flat() const {
    parallel_for(ceil_div(columns_.extent, kBlock), function_.cycles, [&](int begin, int end) {
      const int first = begin * kBlock;
      const auto last = static_cast<int>(std::min<int64_t>(int64_t{end} * kBlock, columns_.extent));
      Offsets offsets{};
      for (int i = 0; i < operands_; ++i) offsets[i] = first * columns_.strides[i];
      run_rows(offsets, first, last - first, 1);
    });
  }

  void run_long_rows(const Iteration& planes, int begin, int end) const {
    Cursor plane(planes, begin / rows_.extent);
    for (int row = begin; row < end; plane.next()) {
      const int within = row % rows_.extent;
      const int count = std::min(end - row, rows_.extent - within);
      Offsets offsets{};
      for (int i = 0; i < operands_; ++i) offsets[i] = plane.offset(i) + within * rows_.strides[i];
      run_rows(offsets, row * columns_.extent, columns_.extent, count);
      row += count;
    }
  }

  void run_short_rows(const Iteration& planes, int begin, int end) const {
    alignas(Vec) std::array<Chunk, kMaxOperands> chunks;
    // Where the row lies that fills each chunk, if one does.
    Offsets repeated;
    repeated.fill(-1);
    const int chunk_rows = kChunk / columns_.extent;
    const bool spans_planes = rows_.extent < chunk_rows / 2;
    for (int row = begin, count = 0; row < end; row += count) {
      const Cursor plane(planes, row / rows_.extent);
      const int within = row % rows_.extent;
      count = std::min({chunk_rows, end - row, spans_planes ? chunk_rows : rows_.extent - within});
      Streams streams{};
      for (int i = 0; i < operands_; ++i) {
        const int offset = plane.offset(i) + within * rows_.strides[i];
        const bool contiguous = columns_.strides[i] == 1 && rows_.strides[i] == columns_.extent;
        const bool in_place = whole_[i] || (contiguous && !spans_planes);
        streams[i] = {in_place ? element(i, offset) : chunks[i].data(), kBlock * bytes_[i]};
        if (in_place || repeated[i] == offset) continue;
        expand(chunks[i].data(), {data_[i], bytes_[i], elements_->extents, elements_->strides[i]},
               row * columns_.extent, count * columns_.extent);
        const bool fills = rows_.strides[i] == 0 && !spans_planes && count == chunk_rows;
        repeated[i] = fills ? offset : -1;
      }
      run_streams(streams, row * columns_.extent, count * columns_.extent);
    }
  }

  bool has_short_rows() const {
    if (columns_.extent < kShortRow) return true;
    // Only a row that repeats over several chunks earns back its copies.
    if (columns_.extent > kShortRepeatedRow || rows_.extent * columns_.extent < 8 * kChunk) {
      return false;
    }
    for (int i = 0; i < operands_; ++i) {
      if (!whole_[i] && rows_.strides[i] != 0) return false;
    }
    return true;
  }

  void run_planes(const Iteration& planes) const {
    const int64_t row_cycles = int64_t{columns_.extent} * function_.cycles / kBlock + 2;
    const auto rows = has_short_rows() ? &Mapping::run_short_rows : &Mapping::run_long_rows;
    parallel_for(planes.size() * rows_.extent, row_cycles,
                 [&](int begin, int end) { (this->*rows)(planes, begin, end); });
  }

  const MapFunction& function_;
  int operands_;
  std::byte* output_;
  int output_bytes_;
  std::array<const std::byte*, kMaxOperands> data_{};
  std::array<int, kMaxOperands> bytes_{};
  std::array<bool, kMaxOperands> whole_{};  // Not broadcast along any axis.
  const Iteration* elements_ = nullptr;
  Axis rows_;
  Axis columns_;
};

}  // namespace

MapTracer::MapTracer() { tracer = this; }

MapTracer::~MapTracer() { tracer = nullptr; }

bool request_data(const Tensor& x) { return tracer == nullptr || tracer->request_data(x); }

Tensor map(const MapFunction& function, std::initializer_list<const Tensor*> inputs) {
  Shape shape = (*inputs.begin())->shape();
  for (const Tensor* input : inputs) {
    if (input->shape() != shape) shape = broadcast_shapes(shape, input->shape());
  }
  if (tracer != nullptr) {
    if (Tensor placeholder = tracer->trace(function, inputs, shape)) return placeholder;
  }
  Tensor output = Tensor::uninitialized(function.output, shape);
  if (output.size() > 0) Mapping(function, inputs, output).run(inputs, output);
  return output;
}

}  // namespace wasmgrad
