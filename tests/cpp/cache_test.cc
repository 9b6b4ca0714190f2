#include "core/cache.h"

#include <catch2/catch_test_macros.hpp>
#include <cstdint>
#include <vector>

#include "core/memory.h"

namespace wasmgrad {
namespace {

constexpr int kBytes = 100'000;

// Uses the cache, and counts the entries that it had to make.
class Client {
 public:
  Client() = default;
  Client(const Client&) = delete;
  ~Client() { set_memory_limit(UINT64_MAX); }

  // Returns whether the cache gave a value.
  bool use(const BufferRef& weights, int parameter = 0, uint64_t bias_id = 0) {
    return cached<Scratch<char>>({weights.get(), {parameter}, bias_id}, kBytes, [&] {
             ++made;
             return std::make_shared<Scratch<char>>(kBytes);
           }) != nullptr;
  }

  // Returns for how many of the buffers the cache gave a value.
  int use_each(const std::vector<BufferRef>& model) {
    int found = 0;
    for (const BufferRef& weights : model) found += static_cast<int>(use(weights));
    return found;
  }

  int made = 0;
};

std::vector<BufferRef> make_model(int count) {
  std::vector<BufferRef> model(count);
  for (BufferRef& weights : model) weights = BufferRef::create(4);
  return model;
}

}  // namespace

TEST_CASE("weights enter the cache when they repeat their first use, and leave with the buffer") {
  Client client;
  BufferRef weights = BufferRef::create(4);
  CHECK_FALSE(client.use(weights, 0));
  CHECK_FALSE(client.use(weights, 1));
  CHECK(bytes_cached() == 0);
  for (const int parameter : {0, 1, 0, 1}) CHECK(client.use(weights, parameter));
  CHECK(client.made == 2);
  CHECK(bytes_cached() / kBytes == 2);
  weights = {};
  CHECK(bytes_cached() == 0);
}

TEST_CASE("a renewed buffer has a new id, and nothing of it stays in the cache") {
  Client client;
  const BufferRef weights = BufferRef::create(4);
  const uint64_t id = weights->id();
  client.use(weights);
  CHECK(client.use(weights));
  weights->renew();
  CHECK(weights->id() > id);
  CHECK(bytes_cached() == 0);
  CHECK_FALSE(client.use(weights));
}

TEST_CASE("a changing bias leaves a bounded number of entries") {
  Client client;
  const BufferRef weights = BufferRef::create(4);
  for (int bias_id = 1; bias_id <= 50; ++bias_id) client.use(weights, 0, bias_id);
  CHECK(client.made == 49);
  CHECK(bytes_cached() / kBytes == 8);
}

TEST_CASE("a model that is larger than the cache keeps a part in it, until another model runs") {
  Client client;
  const std::vector<BufferRef> large = make_model(10);
  const std::vector<BufferRef> small = make_model(3);
  set_memory_limit(bytes_allocated() + 9 * kBytes);
  CHECK(client.use_each(large) == 0);
  for (int round = 0; round < 3; ++round) CHECK(client.use_each(large) == 4);
  CHECK(client.made == 4);

  CHECK(client.use_each(small) == 0);
  for (int round = 0; round < 3; ++round) CHECK(client.use_each(small) == 3);
  CHECK(client.made == 7);
}

TEST_CASE("the cache gives way to an allocation") {
  Client client;
  const std::vector<BufferRef> model = make_model(2);
  client.use_each(model);
  CHECK(client.use_each(model) == 2);
  set_memory_limit(bytes_allocated() + kBytes);
  const Scratch<char> block(2 * kBytes);
  CHECK(bytes_cached() == 0);
  CHECK(client.use_each(model) == 0);
}

}  // namespace wasmgrad
