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
inline constexpr int kMaxAttributes = 9;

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
  bool reads_compact = false;
};

// For Input::reads_compact. The kernel gets a compact buffer as it is, and not a float32 copy of
// it.
inline constexpr bool kReadsCompact = true;

// A kernel returns one tensor, or an array of them.
struct KernelBody {
  constexpr KernelBody(Tensor (*body)(const Call&)) : single(body) {}
  constexpr KernelBody(Tensors (*body)(const Call&)) : multiple(body) {}

  Tensor (*single)(const Call&) = nullptr;
  Tensors (*multiple)(const Call&) = nullptr;
};

// What the rest of the backend may assume about a kernel. Combine them with `|`.
using Traits = unsigned char;
// The output has the broadcast shape of the inputs, and the kernel reads tensor data only through
// `map`. So it can be fused with its neighbours.
inline constexpr Traits kElementwise = 1;
// Two equal calls may give different results.
inline constexpr Traits kRandom = 2;
// The shape of an output depends on the values of an input.
inline constexpr Traits kDataDependentShape = 4;
// The kernel is piecewise constant, so its gradient is zero.
inline constexpr Traits kZeroGradient = 8;
// The kernel can refuse the values of an input, as a gather refuses an index that is out of range.
// A program runs it even if nothing uses its result, so that the error is not lost.
inline constexpr Traits kChecksValues = 16;

// Names of tensors that a gradient kernel reads: inputs of the forward kernel, or "y" for its
// output.
using SavedNames = std::array<const char*, 2>;

// The gradient of one input, where a single kernel computes it. That kernel gets dy and then the
// saved tensors, in this order, and the forward call's attributes. The glue sums its result over
// the axes along which the input was broadcast. For example, {"AcoshGrad", {"x"}}.
struct Gradient {
  const char* kernel = nullptr;
  SavedNames reads{};
};

// For a kernel that returns its first input, with one part replaced by its second input. A program
// writes that part in place, and puts the old part back if it fails later.
struct PartialWrite {
  // Checks the call, and returns the part that it would replace.
  Tensor (*read)(const Call&);
  // Writes the second input into the buffer of the first. It cannot fail once `read` has returned.
  void (*write)(const Call&);
};

// Names are tfjs's. The body runs only once its inputs are present and of the declared dtypes.
struct Kernel {
  const char* name;
  Input inputs[kMaxNamedInputs];
  const char* attributes[kMaxAttributes];
  KernelBody body;
  Traits traits = 0;
  // Of the first two inputs. If there is one, an input without one gets zeros. If there is none,
  // the kernel's gradient rule is written in TypeScript.
  Gradient gradients[2]{};
  const PartialWrite* partial_write = nullptr;

  constexpr bool has(Traits trait) const { return (traits & trait) != 0; }
  bool reads_compact(size_t input) const {
    return input < kMaxNamedInputs && inputs[input].reads_compact;
  }
  // The tensor that the body gets for an input.
  Tensor input_tensor(size_t input, BufferRef buffer, DType dtype, const Shape& shape) const;
};

struct KernelWithGradient {
  Kernel forward;
  Kernel gradient;
};

class Call {
 public:
  // Inputs and attributes are in the declared order. Throws if an input breaks its declaration.
  Call(const Kernel& kernel, std::span<const Tensor> inputs, std::span<const Attribute> attributes);

  const Kernel& kernel() const { return kernel_; }
  std::span<const Attribute> attributes() const { return attributes_; }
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

// Adds a file's kernels to the registry at start-up:
//   constexpr Kernel kKernels[] = {{"Slice", {{"x", kAny}}, {"begin", "size"}, slice}};
//   const Registration registration(kKernels);
struct Registration {
  explicit Registration(std::span<const Kernel> kernels) noexcept;
  explicit Registration(std::span<const KernelWithGradient> pairs) noexcept;
};

// Sorted by name. A kernel's id is its index.
std::span<const Kernel* const> registered_kernels();

}  // namespace wasmgrad
