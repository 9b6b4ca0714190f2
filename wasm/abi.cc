// The functions with which the glue runs kernels and holds buffers. js/module.ts is their other
// half.
//
// A request is a block of doubles:
//   input count; per input: buffer (0 if absent), dtype, rank, dimensions
//   per declared attribute: form, value count, values
// A reply is a block of uint32: output count; per output: buffer, dtype, rank, dimensions. The glue
// owns one reference to each output's buffer.
#include <emscripten/em_macros.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "core/cache.h"
#include "core/kernel.h"
#include "core/limits.h"
#include "core/memory.h"
#include "linalg/winograd.h"
#include "message.h"

namespace wasmgrad {
namespace {

Tensor read_tensor(RequestReader& reader) {
  Buffer* buffer = reader.buffer();
  const DType dtype = reader.dtype();
  const Shape shape = reader.shape();
  return buffer != nullptr ? Tensor(BufferRef::share(buffer), dtype, shape) : Tensor();
}

const uint32_t* write_reply(std::span<const Tensor> outputs) {
  size_t words = 1;
  for (const Tensor& output : outputs) words += 3 + output.rank();
  uint32_t* const reply = reserve_reply(words);
  uint32_t* cursor = reply;
  *cursor++ = outputs.size();
  for (const Tensor& output : outputs) {
    output.buffer()->retain();
    *cursor++ = reinterpret_cast<uint32_t>(output.buffer());
    *cursor++ = static_cast<uint32_t>(output.dtype());
    *cursor++ = output.rank();
#pragma clang loop vectorize(disable) unroll(disable)
    for (const int dimension : output.shape()) *cursor++ = dimension;
  }
  return reply;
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
  for (Tensor& input : inputs) input = read_tensor(reader);

  const Call call(kernel, inputs, reader.attributes(kernel));
  if (kernel.body.multiple != nullptr) return write_reply(kernel.body.multiple(call));
  const Tensor output = kernel.body.single(call);
  return write_reply({&output, 1});
}

}  // namespace

extern "C" {

EMSCRIPTEN_KEEPALIVE const uint32_t* run_kernel(uint32_t id) {
  return guarded([&] { return run(*registered_kernels()[id]); });
}

EMSCRIPTEN_KEEPALIVE void enable_winograd(bool enabled) { winograd::set_enabled(enabled); }

EMSCRIPTEN_KEEPALIVE Buffer* create_buffer(double bytes) {
  return guarded([&] { return Buffer::create(static_cast<uint64_t>(std::fmin(bytes, 0x1p62))); });
}

EMSCRIPTEN_KEEPALIVE std::byte* buffer_data(const Buffer* buffer) { return buffer->data(); }

EMSCRIPTEN_KEEPALIVE void retain_buffer(Buffer* buffer) { buffer->retain(); }

EMSCRIPTEN_KEEPALIVE void release_buffer(Buffer* buffer) { buffer->release(); }

EMSCRIPTEN_KEEPALIVE double allocated_bytes() { return bytes_allocated(); }

EMSCRIPTEN_KEEPALIVE double cached_bytes() { return bytes_cached(); }

EMSCRIPTEN_KEEPALIVE void limit_memory(double bytes) {
  set_memory_limit(static_cast<uint64_t>(std::fmin(bytes, 0x1p62)));
}

}  // extern "C"
}  // namespace wasmgrad
