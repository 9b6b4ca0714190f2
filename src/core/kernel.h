// What a kernel declares about itself, and what it is called with.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "core/attribute.h"
#include "core/dtype.h"
#include "core/error.h"
#include "core/tensor.h"

namespace wasmgrad {

inline constexpr int kMaxNamedInputs = 6;
inline constexpr int kMaxAttributes = 8;

class Call;
using Tensors = std::vector<Tensor>;

enum class Arity : unsigned char {
  kOne,
  kOptional,
  kList,  // One or more tensors, passed as an array. It must be the kernel's only input.
};

struct Input {
  const char* name = nullptr;
  DTypes dtypes = 0;
  Arity arity = Arity::kOne;
};

// A kernel returns one tensor, or an array of them.
struct KernelBody {
  constexpr KernelBody(Tensor (*body)(const Call&)) : single(body) {}
  constexpr KernelBody(Tensors (*body)(const Call&)) : multiple(body) {}

  Tensor (*single)(const Call&) = nullptr;
  Tensors (*multiple)(const Call&) = nullptr;
};

// Names are tfjs's. The body runs only once its inputs are present and of the declared dtypes.
struct Kernel {
  const char* name;
  Input inputs[kMaxNamedInputs];
  const char* attributes[kMaxAttributes];
  KernelBody body;
};

class Call {
 public:
  // Inputs and attributes are in the declared order. Throws if an input breaks its declaration.
  Call(const Kernel& kernel, std::span<const Tensor> inputs, std::span<const Attribute> attributes);

  std::span<const Tensor> inputs() const { return inputs_; }
  // An optional input that was left out converts to false.
  const Tensor& input(int index) const { return inputs_[index]; }
  const Tensor& input(const char* name) const;
  // A name that the kernel does not declare reads as absent, so kernels can share a parser.
  const Attribute& attribute(const char* name) const;

 private:
  const Kernel& kernel_;
  std::span<const Tensor> inputs_;
  std::span<const Attribute> attributes_;
};

// How kernels read their inputs. Those that read any but a scalar through `map` alone are fused:
// see deferred.h.
enum class Reading : bool { kDirect, kThroughMap };

// Adds a file's kernels to the registry at start-up:
//   constexpr Kernel kKernels[] = {{"Slice", {{"x", kAny}}, {"begin", "size"}, slice}};
//   const Registration registration(kKernels);
struct Registration {
  explicit Registration(std::span<const Kernel> kernels,
                        Reading reading = Reading::kDirect) noexcept;
};

// Sorted by name. A kernel's id is its index.
std::span<const Kernel* const> registered_kernels();
Reading reading_of(size_t id);

}  // namespace wasmgrad
