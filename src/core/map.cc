#include "core/map.h"

#include <algorithm>
#include <cstdint>

#include "core/copy.h"
#include "core/parallel.h"

namespace wasmgrad {
namespace {

using Axis = Iteration::Axis;
using Streams = std::array<Stream, kMaxOperands>;

constexpr int kMaxElementBytes = 8;
using Block = std::array<std::byte, kBlock * kMaxElementBytes>;

// Rows shorter than this are gathered, many at a time, into chunks that stay in L1.
constexpr int kShortRow = 96;
constexpr int kChunk = 1024;

// Writes up to 15 bytes more than `count` elements.
void repeat(std::byte* target, const std::byte* element, int bytes, int count) {
  using Pair = uint64_t __attribute__((ext_vector_type(2)));
  ByteVec pattern = load<uint8_t>(element);
  if (bytes == 4) pattern = std::bit_cast<ByteVec>(UVec(load<uint32_t>(element)));
  if (bytes == 8) pattern = std::bit_cast<ByteVec>(Pair(load<uint64_t>(element)));
#pragma clang loop unroll(disable)
  for (int i = 0; i < count * bytes; i += sizeof(ByteVec)) store(target + i, pattern);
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
      columns_.strides[i++] = input->size() == output.size() ? 1 : 0;
      flat &= input->size() == output.size() || input->size() == 1;
    }
    columns_.extent = output.size();
    if (flat) return run_flat();

    Iteration planes{.extents = output.shape()};
    for (const Tensor* input : inputs) {
      planes.add_operand(broadcast_strides(input->shape(), output.shape()));
    }
    planes.collapse();
    columns_ = planes.remove_last();
    rows_ = planes.remove_last();
    run_planes(planes);
  }

 private:
  using Offsets = std::array<int, kMaxOperands>;

  const std::byte* element(int operand, int offset) const {
    return data_[operand] + static_cast<size_t>(offset) * bytes_[operand];
  }

  // Whole blocks go straight to the output, and the ragged end through a spare block.
  void run_streams(Streams& streams, int position, int count) const {
    std::byte* output = output_ + static_cast<size_t>(position) * output_bytes_;
    const size_t blocks = count / kBlock;
    if (blocks > 0) function_.loop(streams.data(), output, static_cast<int>(blocks));
    if (count % kBlock == 0) return;
    for (int i = 0; i < operands_; ++i) streams[i].data += blocks * streams[i].step;
    alignas(Vec) Block spare;
    function_.loop(streams.data(), spare.data(), 1);
    copy_bytes(output + blocks * kBlock * output_bytes_, spare.data(),
               count % kBlock * output_bytes_);
  }

  void run_row(const Offsets& offsets, int position, int count) const {
    alignas(Vec) std::array<Block, kMaxOperands> repeated;
    Streams streams;
    for (int i = 0; i < operands_; ++i) {
      streams[i] = {element(i, offsets[i]), kBlock * bytes_[i]};
      if (columns_.strides[i] != 0) continue;
      repeat(repeated[i].data(), streams[i].data, bytes_[i], kBlock);
      streams[i] = {repeated[i].data(), 0};
    }
    run_streams(streams, position, count);
  }

  void run_flat() const {
    parallel_for(ceil_div(columns_.extent, kBlock), function_.cycles, [&](int begin, int end) {
      const int first = begin * kBlock;
      const auto last = static_cast<int>(std::min<int64_t>(int64_t{end} * kBlock, columns_.extent));
      Offsets offsets{};
      for (int i = 0; i < operands_; ++i) offsets[i] = first * columns_.strides[i];
      run_row(offsets, first, last - first);
    });
  }

  void run_long_rows(Offsets offsets, int position, int row_count) const {
    for (int row = 0; row < row_count; ++row) {
      run_row(offsets, position + row * columns_.extent, columns_.extent);
      for (int i = 0; i < operands_; ++i) offsets[i] += rows_.strides[i];
    }
  }

  void gather_rows(std::byte* chunk, int operand, int offset, int row_count) const {
    const int bytes = bytes_[operand];
    for (int row = 0; row < row_count; ++row, chunk += columns_.extent * bytes) {
      const std::byte* source = element(operand, offset + row * rows_.strides[operand]);
      if (columns_.strides[operand] == 0) {
        repeat(chunk, source, bytes, columns_.extent);
      } else {
        copy_bytes(chunk, source, columns_.extent * bytes);
      }
    }
  }

  void run_short_rows(const Offsets& offsets, int position, int row_count) const {
    using Chunk = std::array<std::byte, (kChunk + kBlock) * kMaxElementBytes>;
    alignas(Vec) std::array<Chunk, kMaxOperands> chunks;
    const int chunk_rows = kChunk / columns_.extent / 8 * 8;  // Mostly whole blocks.
    for (int row = 0; row < row_count; row += std::min(chunk_rows, row_count - row)) {
      const int count = std::min(chunk_rows, row_count - row);
      Streams streams;
      for (int i = 0; i < operands_; ++i) {
        const int offset = offsets[i] + row * rows_.strides[i];
        const bool contiguous = columns_.strides[i] == 1 && rows_.strides[i] == columns_.extent;
        const bool gathered_already = row > 0 && rows_.strides[i] == 0;
        if (!contiguous && !gathered_already) gather_rows(chunks[i].data(), i, offset, count);
        streams[i] = {contiguous ? element(i, offset) : chunks[i].data(), kBlock * bytes_[i]};
      }
      run_streams(streams, position + row * columns_.extent, count * columns_.extent);
    }
  }

  void run_planes(const Iteration& planes) const {
    const int64_t row_cycles = int64_t{columns_.extent} * function_.cycles / kBlock + 2;
    parallel_for(planes.size() * rows_.extent, row_cycles, [&](int begin, int end) {
      Cursor plane(planes, begin / rows_.extent);
      for (int row = begin; row < end; plane.next()) {
        const int first = row % rows_.extent;
        const int count = std::min(end - row, rows_.extent - first);
        Offsets offsets{};
        for (int i = 0; i < operands_; ++i) offsets[i] = plane.offset(i) + first * rows_.strides[i];
        if (columns_.extent < kShortRow) {
          run_short_rows(offsets, row * columns_.extent, count);
        } else {
          run_long_rows(offsets, row * columns_.extent, count);
        }
        row += count;
      }
    });
  }

  const MapFunction& function_;
  int operands_;
  std::byte* output_;
  int output_bytes_;
  std::array<const std::byte*, kMaxOperands> data_{};
  std::array<int, kMaxOperands> bytes_{};
  Axis rows_;
  Axis columns_;
};

}  // namespace

Tensor map(const MapFunction& function, std::initializer_list<const Tensor*> inputs) {
  Shape shape = (*inputs.begin())->shape();
  for (const Tensor* input : inputs) {
    if (input->shape() != shape) shape = broadcast_shapes(shape, input->shape());
  }
  Tensor output = Tensor::uninitialized(function.output, shape);
  if (output.size() > 0) Mapping(function, inputs, output).run(inputs, output);
  return output;
}

}  // namespace wasmgrad
