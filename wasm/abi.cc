// The functions with which the glue runs kernels and holds buffers. js/runtime/module.ts is their
// other half.
//
// A request is a block of doubles:
//   input count; per input: buffer (0 if absent, 1 for any data), dtype, rank, dimensions
//   per declared attribute: form, value count, values
// A reply is a block of uint32: output count; per output: buffer, dtype, rank, dimensions. The glue
// owns one reference to each output's buffer.
#include <emscripten/em_macros.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/cache.h"
#include "core/compact.h"
#include "core/dry_run.h"
#include "core/kernel.h"
#include "core/limits.h"
#include "core/memory.h"
#include "linalg/winograd.h"
#include "message.h"

namespace wasmgrad {
namespace {

// In a dry run, this stands for a buffer whose data is not computed yet.
constexpr uintptr_t kAnyData = 1;

// Floats are left uninitialised, unless the kernel may refuse some. One that takes indices checks
// only those, and zeroing its table would cost more than the call itself.
Tensor placeholder(const Kernel& kernel, DType dtype, const Shape& shape) {
  const bool checks_floats =
      kernel.has(kChecksValues) && std::ranges::count(kernel.inputs, kInt, &Input::dtypes) == 0;
  return dtype == DType::kFloat32 && !checks_floats ? Tensor::uninitialized(dtype, shape)
                                                    : Tensor::zeros(dtype, shape);
}

Tensor read_input(RequestReader& reader, const Kernel& kernel, size_t index, uint32_t& donated) {
  Buffer* buffer = reader.buffer();
  const DType dtype = reader.dtype();
  const Shape shape = reader.shape();
  if (reinterpret_cast<uintptr_t>(buffer) == kAnyData) return placeholder(kernel, dtype, shape);
  if (buffer == nullptr) return {};
  if (buffer->compact() != nullptr && !kernel.reads_compact(index)) {
    if (DryRun::is_active()) return placeholder(kernel, dtype, shape);
    // The kernel gets a copy, to which the glue has no reference to give.
    if (index < kMaxNamedInputs) donated &= ~(1U << index);
  }
  return kernel.input_tensor(index, BufferRef::share(buffer), dtype, shape);
}

// Takes the glue's reference from some inputs for the time of a call. A kernel may overwrite an
// input of which the call holds the only reference.
class Donation {
 public:
  // The mask has a bit for each input.
  Donation(std::span<const Tensor> inputs, uint32_t mask) : inputs_(inputs), mask_(mask) {
    for_each(&Buffer::release);
  }
  Donation(const Donation&) = delete;
  ~Donation() { for_each(&Buffer::retain); }

 private:
  void for_each(void (Buffer::*action)()) const {
    for (uint32_t rest = mask_; rest != 0; rest &= rest - 1) {
      (inputs_[std::countr_zero(rest)].buffer()->*action)();
    }
  }

  std::span<const Tensor> inputs_;
  uint32_t mask_;
};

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

const uint32_t* run(const Kernel& kernel, uint32_t donated, bool is_dry) {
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
  std::optional<DryRun> dry_run;
  if (is_dry) dry_run.emplace();
  for (size_t i = 0; i < count; ++i) inputs[i] = read_input(reader, kernel, i, donated);

  const Donation donation(inputs, donated);
  const Call call(kernel, inputs, reader.attributes(kernel));
  if (kernel.body.multiple != nullptr) return write_reply(kernel.body.multiple(call));
  const Tensor output = kernel.body.single(call);
  return write_reply({&output, 1});
}

}  // namespace

extern "C" {

// `donated` has a bit for each input that the kernel may overwrite, if nothing else holds its
// buffer. A dry run gives outputs of the right shapes, whose values mean nothing.
EMSCRIPTEN_KEEPALIVE const uint32_t* run_kernel(uint32_t id, uint32_t donated, bool is_dry) {
  return guarded([&] { return run(*registered_kernels()[id], donated, is_dry); });
}

EMSCRIPTEN_KEEPALIVE void enable_winograd(bool enabled) { winograd::set_enabled(enabled); }

EMSCRIPTEN_KEEPALIVE Buffer* create_buffer(double bytes) {
  return guarded([&] { return Buffer::create(static_cast<uint64_t>(std::fmin(bytes, 0x1p62))); });
}

// Null if the buffer is compact.
EMSCRIPTEN_KEEPALIVE std::byte* buffer_data(const Buffer* buffer) {
  return buffer->compact() != nullptr ? nullptr : buffer->data();
}

// Up to kStaticMessageWords elements of a compact buffer, as float32 in the reply block. It
// allocates nothing, so it cannot fail.
EMSCRIPTEN_KEEPALIVE const float* widen_part(const Buffer* buffer, int first, int count) {
  auto* values = reinterpret_cast<float*>(reserve_reply(count));
  buffer->compact()->widen(first, count, values);
  return values;
}

EMSCRIPTEN_KEEPALIVE void retain_buffer(Buffer* buffer) { buffer->retain(); }

EMSCRIPTEN_KEEPALIVE void release_buffer(Buffer* buffer) { buffer->release(); }

EMSCRIPTEN_KEEPALIVE double allocated_bytes() { return bytes_allocated(); }

EMSCRIPTEN_KEEPALIVE double cached_bytes() { return bytes_cached(); }

EMSCRIPTEN_KEEPALIVE void limit_memory(double bytes) {
  set_memory_limit(static_cast<uint64_t>(std::fmin(bytes, 0x1p62)));
}

}  // extern "C"
}  // namespace wasmgrad
