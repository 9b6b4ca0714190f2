// What a program does beside the passes: updates in place, their order, and shared constants.
#include <catch2/catch_test_macros.hpp>
#include <cstdint>
#include <optional>

#include "core/memory.h"
#include "graph_builder.h"
#include "ops/fill.h"

namespace wasmgrad::graph {
namespace {

constexpr int kSize = 4096;

Tensor all(float value, int size = kSize) { return filled(DType::kFloat32, {size}, value); }

// x - gradient / 2.
Operand descend(Builder& b, Operand x, Operand gradient) {
  return b.call("SgdUpdate", {gradient, b.constant(all(0.5F, 1)), x});
}

Tensor take(Buffer* result) {
  Tensor tensor(BufferRef::share(result), DType::kFloat32, {kSize});
  result->release();
  return tensor;
}

TEST_CASE("an update writes over a variable only if that is donated, and nothing else holds it") {
  const auto is_in_place = [](Passes passes, int is_donated, bool is_shared) {
    Builder b;
    const Operand variable = b.input({kSize});
    Program program = b.compile({descend(b, variable, b.input({kSize}))}, passes);
    const Tensor x = all(3);
    const Tensor gradient = all(4);
    const Tensor other = is_shared ? x : Tensor();
    program.arguments()[0] = {x.buffer(), is_donated};
    program.arguments()[1] = {gradient.buffer(), 0};
    const Tensor result = take(program.replay()[0]);
    const bool is_same = result.buffer() == x.buffer();
    CHECK(result.data()[kSize - 1] == 1);
    CHECK(x.data()[0] == (is_same ? 1 : 3));
    return is_same;
  };
  CHECK(is_in_place(kAllPasses, 1, false));
  CHECK_FALSE(is_in_place(kAllPasses, 0, false));
  CHECK_FALSE(is_in_place(kAllPasses, 1, true));
  CHECK_FALSE(is_in_place(kAllPasses & ~pass_named("in-place"), 1, false));
}

TEST_CASE("an update moves to the end, unless a node reads its result") {
  const auto order = [](bool is_read, Passes passes) {
    Builder b;
    const Operand x = b.input({3});
    const Operand updated = descend(b, x, b.input({3}));
    return b.replayed({updated, b.call("Cumsum", {is_read ? updated : x},
                                       {{"axis", {0}, Attribute::Form::kNumber}})},
                      passes);
  };
  CHECK(order(false, pass_named("in-place")) == "Cumsum SgdUpdate");
  CHECK(order(true, pass_named("in-place")) == "SgdUpdate Cumsum");
  CHECK(order(false, 0) == "SgdUpdate Cumsum");
}

TEST_CASE("no variable has changed if the last update finds no memory") {
  Builder b;
  const Operand first = b.input({kSize});
  const Operand second = b.input({kSize});
  const Operand slope = b.input({kSize});
  Program program = b.compile({descend(b, first, slope), descend(b, second, slope)}, kAllPasses);
  const Tensor x = all(3);
  const Tensor y = all(5);
  const Tensor gradient = all(4);
  program.arguments()[0] = {x.buffer(), 1};
  program.arguments()[1] = {y.buffer(), 0};
  program.arguments()[2] = {gradient.buffer(), 0};
  set_memory_limit(bytes_allocated() + kSize);
  CHECK_THROWS(program.replay());
  set_memory_limit(UINT64_MAX);
  CHECK(x.data()[0] == 3);
  const auto results = program.replay();
  CHECK(take(results[0]).buffer() == x.buffer());
  CHECK(take(results[1]).data()[0] == 3);
}

// A graph that alone holds a constant, whose last element is `last`.
Graph with_constant(int size, float last) {
  Tensor constant = all(1, size);
  constant.mutable_data()[size - 1] = last;
  Graph graph;
  graph.add_constant(constant);
  return graph;
}

const Buffer* constant_of(const Graph& graph) { return graph.values[0].constant.get(); }

TEST_CASE("two graphs share a constant only if it is large, and equal to the last byte") {
  const auto is_shared = [](int size, int other_size, float other_last) {
    Graph first = with_constant(size, 1);
    Graph second = with_constant(other_size, other_last);
    const SharedConstants older(first);
    const SharedConstants newer(second);
    return constant_of(first) == constant_of(second);
  };
  CHECK(is_shared(kSize, kSize, 1));
  CHECK_FALSE(is_shared(kSize, kSize, 2));
  CHECK_FALSE(is_shared(kSize + 1, kSize, 1));
  CHECK_FALSE(is_shared(8, 8, 1));
}

TEST_CASE("a constant that has another owner stays where it is") {
  Graph first = with_constant(kSize, 1);
  Graph second = with_constant(kSize, 1);
  const BufferRef owner = second.values[0].constant;
  const SharedConstants older(first);
  const SharedConstants newer(second);
  CHECK(constant_of(second) == owner.get());
}

TEST_CASE("a constant is shared until the last graph that has it is gone") {
  std::optional<Graph> first = with_constant(kSize, 1);
  std::optional<SharedConstants> oldest(std::in_place, *first);
  Graph second = with_constant(kSize, 1);
  const SharedConstants middle(second);
  oldest.reset();
  first.reset();
  Graph third = with_constant(kSize, 1);
  const SharedConstants newest(third);
  CHECK(constant_of(third) == constant_of(second));
}

}  // namespace
}  // namespace wasmgrad::graph
