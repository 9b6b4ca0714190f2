// The functions that the glue calls. js/module.ts is their other half.
//
// A request is a block of doubles:
//   input count; per input: buffer (0 if absent), dtype, rank, dimensions
//   per declared attribute: form, value count, values
// A reply is a block of uint32: output count; per output: buffer, dtype, rank, dimensions. The glue
// owns one reference to each output's buffer.
//
// No exception crosses this boundary: a function that fails returns 0, and last_error() says why.
#include <emscripten/em_macros.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <exception>
#include <span>
#include <vector>

#include "core/cache.h"
#include "core/deferred.h"
#include "core/kernel.h"
#include "core/limits.h"
#include "core/memory.h"
#include "linalg/winograd.h"
#include "message.h"

namespace wasmgrad {
namespace {

// A block that is static for ordinary calls, and on the heap for one with very many tensors.
template <typename Word, size_t kUsualWords>
class MessageBlock {
 public:
  Word* data() { return large_.data() != nullptr ? large_.data() : usual_.data(); }

  // The contents are lost.
  Word* resize(size_t words) {
    large_ = {};
    if (words > kUsualWords) large_ = Scratch<Word>(words);
    return data();
  }

 private:
  std::array<Word, kUsualWords> usual_{};
  Scratch<Word> large_;
};

[[clang::no_destroy]] MessageBlock<double, kStaticMessageWords> request;
[[clang::no_destroy]] MessageBlock<uint32_t, kStaticMessageWords> reply;
const char* error_message = "";
bool error_is_verbatim = false;

template <typename Action>
auto guarded(const Action& action) noexcept -> decltype(action()) {
  try {
    try {
      return action();
    } catch (const std::exception&) {
      // Deferred work may hold the memory that was lacking.
      if (!run_deferred()) throw;
    }
    return action();
  } catch (const Error& error) {
    error_message = error.what();
    error_is_verbatim = error.is_verbatim();
  } catch (const std::exception&) {
    error_message = "out of memory: a container is above its size limit";
    error_is_verbatim = false;
  }
  return {};
}

class RequestReader {
 public:
  uint32_t next() { return static_cast<uint32_t>(*cursor_++); }

  Tensor tensor() {
    auto* buffer = reinterpret_cast<Buffer*>(next());  // NOLINT(performance-no-int-to-ptr)
    const auto dtype = static_cast<DType>(next());
    const uint32_t rank = next();
    if (buffer == nullptr) return {};
    Shape shape;
    for (uint32_t axis = 0; axis < rank; ++axis) {
      const double dimension = *cursor_++;
      require(dimension >= 0 && dimension <= kMaxElements && dimension == std::trunc(dimension),
              "an input has the invalid dimension {}", dimension);
      shape.push_back(static_cast<int>(dimension));
    }
    return {BufferRef::share(buffer), dtype, shape};
  }

  Attribute attribute(const char* name) {
    const auto form = static_cast<Attribute::Form>(next());
    const uint32_t count = next();
    cursor_ += count;
    return {name, form, {cursor_ - count, count}};
  }

 private:
  const double* cursor_ = request.data();
};

const uint32_t* write_reply(std::span<const Tensor> outputs) {
  size_t words = 1;
  for (const Tensor& output : outputs) words += 3 + output.rank();
  uint32_t* cursor = reply.resize(words);
  *cursor++ = outputs.size();
  for (const Tensor& output : outputs) {
    output.buffer()->retain();
    *cursor++ = reinterpret_cast<uint32_t>(output.buffer());
    *cursor++ = static_cast<uint32_t>(output.dtype());
    *cursor++ = output.rank();
#pragma clang loop vectorize(disable) unroll(disable)
    for (const int dimension : output.shape()) *cursor++ = dimension;
  }
  return reply.data();
}

const uint32_t* run(const Kernel& kernel) {
  // Kept between calls, so that the usual call allocates nothing but its outputs.
  [[clang::no_destroy]] static std::array<Tensor, kMaxNamedInputs> few_inputs;
  RequestReader reader;
  const size_t count = reader.next();
  require(count <= kMaxTensors, "{} inputs are above the limit of {}", count, kMaxTensors);
  Tensors many_inputs(count > few_inputs.size() ? count : 0);
  const std::span<Tensor> inputs(many_inputs.empty() ? few_inputs.data() : many_inputs.data(),
                                 count);
  struct Release {
    std::span<Tensor> tensors;
    // If this is inlined, the JavaScriptCore of Safari 18.0 to 18.3 miscompiles its unwinding.
    [[gnu::noinline]] ~Release() {
      for (Tensor& tensor : tensors) tensor.reset();
    }
  } const release{inputs};
  for (Tensor& input : inputs) input = reader.tensor();

  std::array<Attribute, kMaxAttributes> attributes;
  size_t declared = 0;
  for (; declared < kMaxAttributes && kernel.attributes[declared] != nullptr; ++declared) {
    attributes[declared] = reader.attribute(kernel.attributes[declared]);
  }

  const Call call(kernel, inputs, {attributes.data(), declared});
  if (kernel.body.multiple != nullptr) return write_reply(kernel.body.multiple(call));
  const Tensor output = kernel.body.single(call);
  return write_reply({&output, 1});
}

}  // namespace

extern "C" {

EMSCRIPTEN_KEEPALIVE const char* last_error() { return error_message; }

EMSCRIPTEN_KEEPALIVE bool last_error_is_verbatim() { return error_is_verbatim; }

// Room for a request of this many words, until the next call of this function.
EMSCRIPTEN_KEEPALIVE double* reserve_request(uint32_t words) {
  return guarded([&] { return request.resize(words); });
}

EMSCRIPTEN_KEEPALIVE const uint32_t* run_kernel(uint32_t id) {
  return guarded([&] {
    const Kernel& kernel = *registered_kernels()[id];
    allow_deferring(kernel.has(kElementwise));
    return run(kernel);
  });
}

// Before the glue reads a buffer, a clock or the heap's figures.
EMSCRIPTEN_KEEPALIVE bool finish_deferred() {
  return guarded([] { return run_deferred(), true; });
}

EMSCRIPTEN_KEEPALIVE void fuse_from(double elements) {
  set_fusion_threshold(static_cast<int>(std::fmin(std::fmax(elements, 0), kMaxElements)));
}

EMSCRIPTEN_KEEPALIVE void enable_winograd(bool enabled) { winograd::set_enabled(enabled); }

// Frees the heap blocks of a call with very many tensors, once the glue has read its reply.
EMSCRIPTEN_KEEPALIVE void finish_large_call() {
  request.resize(0);
  reply.resize(0);
}

EMSCRIPTEN_KEEPALIVE Buffer* create_buffer(double bytes) {
  return guarded([&] { return Buffer::create(static_cast<uint64_t>(std::fmin(bytes, 0x1p62))); });
}

EMSCRIPTEN_KEEPALIVE std::byte* buffer_data(const Buffer* buffer) { return buffer->data(); }

EMSCRIPTEN_KEEPALIVE void release_buffer(Buffer* buffer) { buffer->release(); }

EMSCRIPTEN_KEEPALIVE double allocated_bytes() { return bytes_allocated(); }

EMSCRIPTEN_KEEPALIVE double cached_bytes() { return bytes_cached(); }

EMSCRIPTEN_KEEPALIVE void limit_memory(double bytes) {
  set_memory_limit(static_cast<uint64_t>(std::fmin(bytes, 0x1p62)));
}

}  // extern "C"
}  // namespace wasmgrad
