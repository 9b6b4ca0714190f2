// The verifier finds each kind of damage that a pass could do, and maps have their names.
#include "graph/verify.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <functional>
#include <string_view>
#include <utility>

#include "graph/passes.h"
#include "kernels/elementwise/dispatch.h"

namespace wasmgrad::graph {
namespace {

using Catch::Matchers::ContainsSubstring;

// exp(x) + x, for x of shape [2, 3].
Graph sound_graph() {
  Graph graph;
  const Operand x = graph.add_input(DType::kFloat32, {2, 3});
  const Operand power = graph.add_value(DType::kFloat32, {2, 3});
  const Operand y = graph.add_value(DType::kFloat32, {2, 3});
  graph.nodes.push_back(graph.call(kernel_named("Exp"), {x}, {power}));
  graph.nodes.push_back(graph.call(kernel_named("Add"), {power, x}, {y}));
  graph.outputs = {y.value};
  return graph;
}

void check_found(const char* problem, const std::function<void(Graph&)>& damage) {
  Graph graph = sound_graph();
  verify(graph, "none");
  damage(graph);
  CHECK_THROWS_WITH(verify(graph, "faulty"),
                    ContainsSubstring("'faulty'") && ContainsSubstring(problem));
}

TEST_CASE("the verifier finds damaged calls") {
  check_found("before it is defined", [](Graph& g) { std::swap(g.nodes[0], g.nodes[1]); });
  check_found("before it is defined", [](Graph& g) { g.nodes.pop_back(); });
  check_found("defined twice", [](Graph& g) { g.nodes.push_back(g.nodes[1]); });
  check_found("removed node", [](Graph& g) { g.nodes[0].kernel = nullptr; });
  check_found("does not fit", [](Graph& g) { g.nodes[1].inputs[0].shape = g.intern({5}); });
  check_found("declares", [](Graph& g) { g.nodes[1].inputs[1] = {}; });
  check_found("declares", [](Graph& g) { g.values[0].dtype = DType::kString; });
  check_found("cannot read", [](Graph& g) { g.nodes[1].inputs[0].strides = g.intern({0, 1}); });
}

TEST_CASE("the verifier finds damaged maps") {
  check_found("reads past", [](Graph& g) {
    lower_to_maps(g);
    g.nodes[0].inputs[0].strides = g.intern({2});
  });
  check_found("differ in size", [](Graph& g) {
    lower_to_maps(g);
    g.nodes[0].inputs[0] = g.add_constant(Tensor::scalar(1));
  });
}

TEST_CASE("a map has the name of its function") {
  using namespace functor;
  CHECK(std::string_view(kMapped<Add::value>.name) == "Add");
  CHECK(std::string_view(kMapped<Add::int_value>.name) == "Add::int_value");
  CHECK(std::string_view(kMapped<to_float>.name) == "to_float");
  CHECK(std::string_view(kMappedGradient<Square::gradient>.name) == "Square::gradient");
  // A wrapped function must not pass for the function itself.
  CHECK(std::string_view(kMappedGradient<Multiply::value>.name) != "Multiply");
}

}  // namespace
}  // namespace wasmgrad::graph
