#pragma once

#include <cstddef>

namespace wasmgrad {

// A request or a reply of up to this many words uses a static block, and a longer one the heap.
inline constexpr size_t kStaticMessageWords = 1024;

}  // namespace wasmgrad
