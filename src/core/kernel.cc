#include "core/kernel.h"

#include <cstring>
#include <string>
#include <utility>

namespace wasmgrad {
namespace {

constexpr size_t kMaxKernels = 512;
std::array<const Kernel*, kMaxKernels> registry;
size_t kernel_count = 0;

void insert_sorted(const Kernel& kernel) {
  // The build runs this to write the manifest, so a full registry stops the build.
  if (kernel_count == kMaxKernels) __builtin_trap();
  size_t slot = kernel_count++;
  for (; slot > 0 && std::strcmp(registry[slot - 1]->name, kernel.name) > 0; --slot) {
    registry[slot] = registry[slot - 1];
  }
  registry[slot] = &kernel;
}

// The linker merges equal string literals, so comparing the pointers nearly always finds a match.
bool same_name(const char* a, const char* b) {
  return a == b || (a != nullptr && a[0] == b[0] && std::strcmp(a, b) == 0);
}

void check_input(const Input& declared, const Tensor& tensor) {
  if (!tensor) {
    return require(declared.arity == Arity::kOptional, "the input {} is missing", declared.name);
  }
  if ((only(tensor.dtype()) & declared.dtypes) != 0) return;
  std::string allowed;
  for (size_t i = 0; i < kDTypeNames.size(); ++i) {
    if ((only(static_cast<DType>(i)) & declared.dtypes) == 0) continue;
    if (!allowed.empty()) allowed += " or ";
    allowed += kDTypeNames[i];
  }
  fail("{} must be {}, but is {}", declared.name, allowed.c_str(), tensor.dtype());
}

}  // namespace

Tensor Kernel::input_tensor(size_t input, BufferRef buffer, DType dtype, const Shape& shape) const {
  if (reads_compact(input)) return Tensor::as_stored(std::move(buffer), dtype, shape);
  return {std::move(buffer), dtype, shape};
}

Call::Call(const Kernel& kernel, std::span<const Tensor> inputs,
           std::span<const Attribute> attributes)
    : kernel_(kernel), inputs_(inputs), attributes_(attributes) {
  const bool is_list = kernel.inputs[0].arity == Arity::kList;
  require(!is_list || !inputs.empty(), "at least one input is needed");
  for (size_t i = 0; i < inputs.size(); ++i) check_input(kernel.inputs[is_list ? 0 : i], inputs[i]);
}

const Tensor& Call::input(const char* name) const {
  for (size_t i = 0; i < inputs_.size() && i < kMaxNamedInputs; ++i) {
    if (same_name(kernel_.inputs[i].name, name)) return inputs_[i];
  }
  fail("the kernel does not declare an input {}", name);
}

const Attribute& Call::attribute(const char* name) const {
  for (const Attribute& attribute : attributes_) {
    if (same_name(attribute.name(), name)) return attribute;
  }
  static constexpr Attribute kUndeclared;
  return kUndeclared;
}

Registration::Registration(std::span<const Kernel> kernels) noexcept {
  for (const Kernel& kernel : kernels) insert_sorted(kernel);
}

Registration::Registration(std::span<const KernelWithGradient> pairs) noexcept {
  for (const auto& [forward, gradient] : pairs) {
    insert_sorted(forward);
    insert_sorted(gradient);
  }
}

std::span<const Kernel* const> registered_kernels() { return {registry.data(), kernel_count}; }

}  // namespace wasmgrad
