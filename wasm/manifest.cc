// Describes the kernels, and the constants that the glue shares with them, as JSON. The build
// generates the glue's tables from it: scripts/lib/manifest.mjs has the types. At start-up the glue
// compares fingerprints of this text, since a kernel's id means nothing in another build.
#include <emscripten/em_macros.h>

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <utility>

#include "core/function_ref.h"
#include "core/kernel.h"
#include "core/limits.h"
#include "core/parallel.h"
#include "graph/passes.h"
#include "message.h"
#include "ops/defaults.h"
#include "ops/fused_activation.h"

namespace wasmgrad {
namespace {

constexpr std::pair<const char*, double> kConstants[] = {
    {"MAX_RANK", kMaxRank},
    {"MAX_ELEMENTS", kMaxElements},
    {"MAX_TENSORS", kMaxTensors},
    {"MAX_STRINGS", kMaxStrings},
    {"MAX_THREADS", kMaxThreads},
    {"STATIC_MESSAGE_WORDS", kStaticMessageWords},
    {"DEFAULT_LEAKY_RELU_ALPHA", kDefaultLeakyReluAlpha},
    {"DEFAULT_BATCH_NORM_EPSILON", kDefaultBatchNormEpsilon},
    {"RECORD_INPUT", static_cast<int>(Record::kInput)},
    {"RECORD_CONSTANT", static_cast<int>(Record::kConstant)},
    {"RECORD_CALL", static_cast<int>(Record::kCall)},
    {"RECORD_OUTPUT", static_cast<int>(Record::kOutput)},
    {"FORM_ABSENT", static_cast<int>(Attribute::Form::kAbsent)},
    {"FORM_NUMBER", static_cast<int>(Attribute::Form::kNumber)},
    {"FORM_LIST", static_cast<int>(Attribute::Form::kList)},
    {"FORM_TEXT", static_cast<int>(Attribute::Form::kText)},
};

class ManifestWriter {
 public:
  explicit ManifestWriter(FunctionRef<void(char)> put) : put_(put) {}

  void write_manifest() {
    write(R"({"version":"{}","constants":{)", {WASMGRAD_VERSION});
    for (const char* comma = ""; const auto& [name, value] : kConstants) {
      write(R"({}"{}":{})", {std::exchange(comma, ","), name, value});
    }
    write(R"(},"activationKernels":{)");
    for (const char* comma = ""; const FusedActivation& activation : fused_activations()) {
      if (activation.kernel == nullptr) continue;
      write(R"({}"{}":"{}")", {std::exchange(comma, ","), activation.name, activation.kernel});
    }
    write(R"(},"dtypes":)");
    write_names(kDTypeNames);
    write(R"(,"passes":)");
    write_names(graph::pass_names());
    write(R"(,"kernels":[)");
    for (const char* comma = ""; const Kernel* kernel : registered_kernels()) {
      write(std::exchange(comma, ","));
      write_kernel(*kernel);
    }
    write("]}");
  }

 private:
  static const char* boolean(bool value) { return value ? "true" : "false"; }

  [[gnu::noinline, clang::minsize]] void write(const char* format,
                                               std::initializer_list<MessagePart> parts = {}) {
    for (const char c : format_message(format, parts)) put_(c);
  }

  // Null pointers are left out.
  [[gnu::noinline, clang::minsize]] void write_names(std::span<const char* const> names) {
    write("[");
    for (const char* comma = ""; const char* name : names) {
      if (name != nullptr) write(R"({}"{}")", {std::exchange(comma, ","), name});
    }
    write("]");
  }

  void write_input(const Input& input, const Gradient& gradient) {
    static constexpr std::array kArityNames = {"one", "optional", "list"};
    write(R"({"name":"{}","arity":"{}","dtypes":)",
          {input.name, kArityNames[static_cast<int>(input.arity)]});
    auto dtypes = kDTypeNames;
    for (size_t i = 0; i < dtypes.size(); ++i) {
      if ((input.dtypes & only(static_cast<DType>(i))) == 0) dtypes[i] = nullptr;
    }
    write_names(dtypes);
    if (gradient.kernel != nullptr) {
      write(R"(,"gradient":{"kernel":"{}","reads":)", {gradient.kernel});
      write_names(gradient.reads);
      write("}");
    }
    write("}");
  }

  void write_kernel(const Kernel& kernel) {
    write(R"({"name":"{}","multiple":{},"traits":{"elementwise":{},"random":{},)"
          R"("dataDependentShape":{},"zeroGradient":{},"checksValues":{},)"
          R"("partialWrite":{}},"attributes":)",
          {kernel.name, boolean(kernel.body.multiple != nullptr), boolean(kernel.has(kElementwise)),
           boolean(kernel.has(kRandom)), boolean(kernel.has(kDataDependentShape)),
           boolean(kernel.has(kZeroGradient)), boolean(kernel.has(kChecksValues)),
           boolean(kernel.partial_write != nullptr)});
    write_names(kernel.attributes);
    write(R"(,"inputs":[)");
    for (size_t i = 0; i < kMaxNamedInputs && kernel.inputs[i].name != nullptr; ++i) {
      if (i > 0) write(",");
      write_input(kernel.inputs[i],
                  i < std::size(kernel.gradients) ? kernel.gradients[i] : Gradient{});
    }
    write("]}");
  }

  FunctionRef<void(char)> put_;
};

[[gnu::noinline, clang::minsize]] void write_manifest(FunctionRef<void(char)> put) {
  ManifestWriter(put).write_manifest();
}

}  // namespace

extern "C" {

EMSCRIPTEN_KEEPALIVE const char* manifest() {
  [[clang::no_destroy]] static std::string text;
  text.clear();
  write_manifest([](char c) { text.push_back(c); });
  return text.c_str();
}

// The FNV-1a hash of the manifest.
EMSCRIPTEN_KEEPALIVE uint32_t fingerprint() {
  uint32_t hash = 0x811c9dc5;
  write_manifest([&](char c) { hash = (hash ^ static_cast<uint8_t>(c)) * 0x01000193; });
  return hash;
}

}  // extern "C"
}  // namespace wasmgrad
