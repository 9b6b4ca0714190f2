// Describes the registry. The build turns the description into the glue's kernel list, and the glue
// compares fingerprints at start-up, since kernel ids mean nothing across builds.
#include <emscripten/em_macros.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "core/function_ref.h"
#include "core/kernel.h"

namespace wasmgrad {
namespace {

// The version, then a line per kernel: "name;input:dtypes:arity ...;attribute ...;multiple".
// The set of dtypes is the letter at that offset from 'A'.
void describe(FunctionRef<void(char)> put) {
  const auto put_text = [&](std::string_view text, char after) {
    for (const char c : text) put(c);
    put(after);
  };
  put_text(WASMGRAD_VERSION, '\n');
  for (const Kernel* kernel : registered_kernels()) {
    put_text(kernel->name, ';');
    for (const Input& input : kernel->inputs) {
      if (input.name == nullptr) break;
      put_text(input.name, ':');
      put(static_cast<char>('A' + input.dtypes));
      put(':');
      put(static_cast<char>('0' + static_cast<int>(input.arity)));
      put(' ');
    }
    put(';');
    for (const char* attribute : kernel->attributes) {
      if (attribute != nullptr) put_text(attribute, ' ');
    }
    put_text(kernel->body.multiple != nullptr ? ";1" : ";0", '\n');
  }
}

}  // namespace

extern "C" {

EMSCRIPTEN_KEEPALIVE const char* describe_kernels() {
  [[clang::no_destroy]] static std::string description;
  description.clear();
  describe([](char c) { description.push_back(c); });
  return description.c_str();
}

// FNV-1a of the description.
EMSCRIPTEN_KEEPALIVE uint32_t fingerprint() {
  uint32_t hash = 0x811c9dc5;
  describe([&](char c) { hash = (hash ^ static_cast<uint8_t>(c)) * 0x01000193; });
  return hash;
}

}  // extern "C"
}  // namespace wasmgrad
