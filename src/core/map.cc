#include "core/map.h"

#include <algorithm>
#include <cstdint>

#include "core/copy.h"
#include "core/deferred.h"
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

template <typename Element>
ByteVec splat(const std::byte* element) {
  using Lanes = Element __attribute__((ext_vector_type(sizeof(ByteVec) / sizeof(Element))));
  return std::bit_cast<ByteVec>(Lanes(load<Element>(element)));
}

// Packs rows that lie `step` bytes apart, and may write up to 15 bytes past the last. Each vector
// of a row is kRead(row + kAdvance * its offset).
template <ByteVec (*kRead)(const std::byte*), int kAdvance>
void pack_rows(std::byte* target, const std::byte* source, int step, int row_bytes, int rows) {
  if (row_bytes <= static_cast<int>(sizeof(ByteVec))) {
    for (; rows > 0; --rows, target += row_bytes, source += step) store(target, kRead(source));
    return;
  }
  for (; rows > 0; --rows, target += row_bytes, source += step) {
#pragma clang loop unroll(disable)
    for (int i = 0; i < row_bytes; i += sizeof(ByteVec)) {
      store(target + i, kRead(source + kAdvance * i));
    }
  }
}

ByteVec next_bytes(const std::byte* source) { return load<ByteVec>(source); }

[[gnu::always_inline]] inline void fill_block(Block& block, const std::byte* element, int bytes) {
  const auto fill = [&](ByteVec pattern, int vectors) {
    for (int i = 0; i < vectors; ++i) store(block.data() + i * sizeof(ByteVec), pattern);
  };
  if (bytes == 4) return fill(splat<uint32_t>(element), kBlockVectors);
  if (bytes == 8) return fill(splat<uint64_t>(element), 2 * kBlockVectors);
  fill(splat<uint8_t>(element), 1);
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
    for (int i = 0; i < operands_; ++i) {
      sources[i] = element(i, offsets[i]);
      streams[i] = {repeated[i].data(), columns_.strides[i] * kBlock * bytes_[i]};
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
      run_streams(streams, position, columns);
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

  // Copies an operand's rows, which may span planes, as they broadcast.
  void gather(std::byte* chunk, int operand, Cursor plane, int within, int count) const {
    const int bytes = bytes_[operand];
    auto* pack = pack_rows<next_bytes, 1>;
    if (columns_.strides[operand] == 0) {
      pack = bytes == 4 ? pack_rows<splat<uint32_t>, 0> : pack_rows<splat<uint64_t>, 0>;
      if (bytes == 1) pack = pack_rows<splat<uint8_t>, 0>;
    }
    const int stride = rows_.strides[operand];
    const int row_bytes = columns_.extent * bytes;
    for (; count > 0; plane.next(), within = 0) {
      const int rows = std::min(count, rows_.extent - within);
      pack(chunk, element(operand, plane.offset(operand) + within * stride), stride * bytes,
           row_bytes, rows);
      chunk += rows * row_bytes;
      count -= rows;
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
        gather(chunks[i].data(), i, plane, within, count);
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
  Axis rows_;
  Axis columns_;
};

}  // namespace

Tensor map(const MapFunction& function, std::initializer_list<const Tensor*> inputs) {
  Shape shape = (*inputs.begin())->shape();
  for (const Tensor* input : inputs) {
    if (input->shape() != shape) shape = broadcast_shapes(shape, input->shape());
  }
  if (Tensor deferred = try_to_defer(function, inputs, shape)) return deferred;
  Tensor output = Tensor::uninitialized(function.output, shape);
  if (output.size() > 0) Mapping(function, inputs, output).run(inputs, output);
  return output;
}

}  // namespace wasmgrad
