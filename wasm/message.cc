#include "message.h"

#include <emscripten/em_macros.h>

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

}  // namespace

const double* request_words() { return request.data(); }

uint32_t* reserve_reply(size_t words) { return reply.resize(words); }

void set_last_error(const char* message, bool is_verbatim) noexcept {
  error_message = message;
  error_is_verbatim = is_verbatim;
}

extern "C" {

EMSCRIPTEN_KEEPALIVE const char* last_error() { return error_message; }

EMSCRIPTEN_KEEPALIVE bool last_error_is_verbatim() { return error_is_verbatim; }

// Room for a request of this many words, until the next call of this function.
EMSCRIPTEN_KEEPALIVE double* reserve_request(uint32_t words) {
  return guarded([&] { return request.resize(words); });
}

// Frees the heap blocks of a call with very many tensors, once the glue has read its reply.
EMSCRIPTEN_KEEPALIVE void finish_large_call() {
  request.resize(0);
  reply.resize(0);
}

}  // extern "C"
}  // namespace wasmgrad
