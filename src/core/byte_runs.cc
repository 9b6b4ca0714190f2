#include "core/byte_runs.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "core/parallel.h"

namespace wasmgrad {
namespace {

constexpr size_t kVector = sizeof(ByteVec);
// wasm's bulk copy and fill are calls into the engine, and pay off from here on.
constexpr size_t kBulkBytes = 1024;
// From this length on, one run is shared among threads.
constexpr size_t kSharedBytes = 128 << 10;

// A source is either memory or a repeated pattern.
struct Memory {
  const std::byte* data;

  template <typename Word>
  Word read(size_t offset) const {
    return load<Word>(data + offset);
  }
  void advance(ptrdiff_t bytes) { data += bytes; }
  void write_bulk(std::byte* target, size_t begin, size_t end) const {
    std::memcpy(target + begin, data + begin, end - begin);
  }
};

struct Repeated {
  ByteVec bytes;

  template <typename Word>
  Word read(size_t /*offset*/) const {
    return load<Word>(&bytes);
  }
  void advance(ptrdiff_t /*bytes*/) {}
  void write_bulk(std::byte* target, size_t begin, size_t end) const;
};

// Moves a run that is longer than two vectors. The last pair steps back to overlap its neighbour.
template <typename Source>
[[gnu::always_inline]] inline void move_vectors(std::byte* target, const Source& source,
                                                size_t bytes) {
  const auto move_pair = [&](size_t at) {
    const auto low = source.template read<ByteVec>(at);
    const auto high = source.template read<ByteVec>(at + kVector);
    store(target + at, low);
    store(target + at + kVector, high);
  };
  const size_t last = bytes - 2 * kVector;
#pragma clang loop unroll(disable)
  for (size_t at = 0; at < last; at += 2 * kVector) {
    move_pair(at);
    asm volatile("");  // Keeps the compiler from turning this loop into a bulk copy.
  }
  move_pair(last);
}

void Repeated::write_bulk(std::byte* target, size_t begin, size_t end) const {
  target += begin;
  const size_t length = end - begin;
  if (!any(std::bit_cast<IVec>(bytes) != 0)) {
    std::memset(target, 0, length);
    return;
  }
  // The engine copies with wider vectors than wasm has, so a first piece is repeated.
  constexpr size_t kPiece = 4096;
  move_vectors(target, Repeated(*this), std::min(length, kPiece));
  for (size_t done = kPiece; done < length;) {
    const size_t step = std::min({done, length - done, size_t{kBlockBytes}});
    std::memcpy(target + done, target, step);
    done += step;
  }
}

template <typename Source>
void move_bulk(std::byte* target, const Source& source, size_t bytes) {
  if (bytes < kSharedBytes) return source.write_bulk(target, 0, bytes);
  const auto blocks = static_cast<int>(bytes / kBlockBytes);
  parallel_for(blocks, kBlockBytes / 8, [&](int begin, int end) {
    source.write_bulk(target, size_t{kBlockBytes} * begin,
                      end == blocks ? bytes : size_t{kBlockBytes} * end);
  });
}

template <typename Source>
[[gnu::always_inline]] inline void move_runs(std::byte* target, Source source,
                                             const ByteRuns runs) {
  const size_t bytes = runs.bytes;
  const auto each_run = [&](const auto& move) __attribute__((always_inline)) {
#pragma clang loop unroll(disable) vectorize(disable)
    for (int left = runs.count; move(), left > 1; --left) {
      target += runs.target_step;
      source.advance(runs.source_step);
    }
  };
  // Moves each run as one word, or else as two that may overlap.
  const auto by_words = [&]<typename Word>(Word) __attribute__((always_inline)) {
    const size_t last = bytes - sizeof(Word);
    if (last == 0) return each_run([&] { store(target, source.template read<Word>(0)); });
    each_run([&] {
      store(target, source.template read<Word>(0));
      store(target + last, source.template read<Word>(last));
    });
  };

  if (runs.count <= 0 || bytes == 0) return;
  if (bytes >= kBulkBytes) return each_run([&] { move_bulk(target, Source(source), bytes); });
  if (bytes > 2 * kVector) return each_run([&] { move_vectors(target, source, bytes); });
  if (bytes >= kVector) return by_words(ByteVec{});
  if (bytes >= 8) return by_words(uint64_t{});
  if (bytes >= 4) return by_words(uint32_t{});
  if (bytes >= 2) return by_words(uint16_t{});
  by_words(uint8_t{});
}

}  // namespace

void copy_runs(std::byte* target, const std::byte* source, const ByteRuns& runs) {
  move_runs(target, Memory{source}, runs);
}

void copy_bytes(std::byte* target, const std::byte* source, size_t bytes) {
  move_runs(target, Memory{source}, {bytes});
}

Pattern pattern_of(const void* element, size_t bytes) {
  const auto* data = static_cast<const std::byte*>(element);
  if (bytes == 8) return std::bit_cast<Pattern>(splat<uint64_t>(data));
  if (bytes == 4) return std::bit_cast<Pattern>(splat<uint32_t>(data));
  return std::bit_cast<Pattern>(bytes == 2 ? splat<uint16_t>(data) : splat<uint8_t>(data));
}

void fill_runs(std::byte* target, const Pattern& pattern, const ByteRuns& runs) {
  move_runs(target, Repeated{pattern.vector()}, runs);
}

}  // namespace wasmgrad
