// Merges two cheap maps into one loop where the first feeds only the second. A step of a chain
// loads and stores all its operands, which costs more than the arithmetic of a product or a sum.
// The pairs are those that optimizers and gated cells are made of. Each keeps both roundings.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "graph/passes.h"
#include "graph/passes/maps.h"
#include "graph/passes/products.h"
#include "ops/elementwise.h"

namespace wasmgrad::graph {
namespace {

using namespace functor;

Vec product_plus(Vec a, Vec b, Vec c) { return a * b + c; }
Vec sum_of_products(Vec c, Vec d, Vec a, Vec b) { return a * b + c * d; }
Vec square_times(Vec a, Vec b) { return a * a * b; }
Vec square_times_plus_product(Vec c, Vec d, Vec a, Vec b) { return a * b + c * c * d; }
Vec difference_times(Vec a, Vec b, Vec c) { return (a - b) * c; }
Vec triple_product(Vec a, Vec b, Vec c) { return a * b * c; }
Vec root_plus(Vec a, Vec b) { return sqrt(a) + b; }
Vec over_root_plus(Vec a, Vec b, Vec numerator) { return numerator / (sqrt(a) + b); }

// Which inputs of the outer map the inner one may feed, one bit each.
enum Positions : unsigned char { kSecond = 2, kFirstOrSecond = 3, kThird = 4 };

// The compound takes the inner map's inputs, and then the outer map's other inputs.
struct Compound {
  BlockLoop inner;
  BlockLoop outer;
  Positions positions;
  MapFunction function;
  const char* name;
};

constexpr Compound kCompounds[] = {
    {kLoop<Multiply>, kLoop<Add>, kFirstOrSecond, kMapped<product_plus>, "a*b+c"},
    {kLoop<Multiply>, kMapped<product_plus>.loop, kThird, kMapped<sum_of_products>, "a*b+c*d"},
    {kLoop<Square>, kLoop<Multiply>, kFirstOrSecond, kMapped<square_times>, "a*a*b"},
    {kMapped<square_times>.loop, kMapped<product_plus>.loop, kThird,
     kMapped<square_times_plus_product>, "a*b+c*c*d"},
    {kLoop<Sub>, kLoop<Multiply>, kFirstOrSecond, kMapped<difference_times>, "(a-b)*c"},
    {kLoop<Multiply>, kLoop<Multiply>, kFirstOrSecond, kMapped<triple_product>, "a*b*c"},
    {kLoop<Sqrt>, kLoop<Add>, kFirstOrSecond, kMapped<root_plus, Sqrt::kCycles>, "sqrt(a)+b"},
    {kMapped<root_plus, Sqrt::kCycles>.loop, kLoop<RealDiv>, kSecond,
     kMapped<over_root_plus, Rsqrt::kCycles>, "c/(sqrt(a)+b)"},
};

// Divides by a scalar, as a product with its reciprocal if that is neither infinite nor subnormal.
void scale_by_reciprocal(const Stream* inputs, std::byte* output, int blocks) {
  const auto divisor = load<float>(inputs[1].data);
  if (!std::isnormal(1 / divisor)) return kLoop<RealDiv>(inputs, output, blocks);
  std::array<Vec, kBlockVectors> reciprocal;
  reciprocal.fill(1 / divisor);
  const Stream factors[] = {inputs[0], {reinterpret_cast<const std::byte*>(&reciprocal), 0}};
  kLoop<Multiply>(factors, output, blocks);
}

class Compounder {
 public:
  explicit Compounder(Graph& graph) : graph_(graph), sole_uses_(graph) {}

  void run() {
    for (Node& node : graph_.nodes) {
      if (!node.is_map()) continue;
      replace_divisions_feeding(node);
      while (merge_an_input(node)) {
      }
    }
    graph_.erase_removed_nodes();
  }

 private:
  // The map that makes this input, if nothing else uses its result.
  Node* sole_producer(Operand input) const {
    Node* producer = input.strides == nullptr ? sole_uses_.producer_of(input) : nullptr;
    return producer != nullptr && producer->is_map() ? producer : nullptr;
  }

  // A product with a reciprocal can miss a whole quotient, as 41 * (1 / 41) does, and then a floor
  // would differ. So this is only for quotients that go on into a root, another quotient or erf.
  void replace_divisions_feeding(const Node& node) const {
    const BlockLoop loop = node.function.loop;
    if (loop != kLoop<Sqrt> && loop != kLoop<RealDiv> && loop != kLoop<Erf>) return;
    Node* quotient = sole_producer(node.inputs[0]);
    if (quotient != nullptr && quotient->function.loop == kLoop<RealDiv> &&
        quotient->inputs[1].strides != nullptr && graph_[quotient->inputs[1]].size == 1) {
      quotient->function = {scale_by_reciprocal, DType::kFloat32, Multiply::kCycles};
      quotient->label = "a*(1/b)";
    }
  }

  bool merge_an_input(Node& outer) const {
    for (size_t position = 0; position < outer.inputs.size(); ++position) {
      Node* inner = sole_producer(outer.inputs[position]);
      if (inner == nullptr) continue;
      const auto compound = std::ranges::find_if(kCompounds, [&](const Compound& c) {
        return c.inner == inner->function.loop && c.outer == outer.function.loop &&
               (c.positions >> position & 1) != 0;
      });
      if (compound == std::end(kCompounds)) continue;
      for (size_t other = 0; other < outer.inputs.size(); ++other) {
        if (other != position) inner->inputs.push_back(outer.inputs[other]);
      }
      outer.inputs = std::move(inner->inputs);
      outer.function = compound->function;
      outer.label = compound->name;
      inner->kernel = nullptr;
      return true;
    }
    return false;
  }

  Graph& graph_;
  SoleUses sole_uses_;
};

}  // namespace

void merge_compounds(Graph& graph) { Compounder(graph).run(); }

}  // namespace wasmgrad::graph
