// What each pass does to a program's structure. Every program is also replayed, with the pass and
// without it, and must give the values of its kernels.
#include <catch2/catch_test_macros.hpp>
#include <functional>

#include "graph_builder.h"
#include "ops/fill.h"

namespace wasmgrad::graph {
namespace {

using Recipe = std::function<Operands(Builder&)>;

std::string structure(const Recipe& recipe, Passes passes) {
  Builder builder;
  const Operands outputs = recipe(builder);
  return builder.replayed(outputs, passes);
}

// The pass runs beside those that it needs, and must make a difference.
void check_pass(const char* pass, const std::string& expected, const Recipe& recipe,
                Passes others = 0) {
  CHECK(structure(recipe, pass_named(pass) | others) == expected);
  CHECK(structure(recipe, others) != expected);
  structure(recipe, kAllPasses);
}

void check_unchanged(const char* pass, const Recipe& recipe, Passes others = 0) {
  CHECK(structure(recipe, pass_named(pass) | others) == structure(recipe, others));
}

Passes chains() { return pass_named("chains") | pass_named("dead-nodes"); }

TEST_CASE("dead nodes are removed") {
  check_pass("dead-nodes", "Exp", [](Builder& b) -> Operands {
    const Operand x = b.input({3});
    b.call("Neg", {b.call("Tanh", {x})});
    return {b.call("Exp", {x})};
  });
}

TEST_CASE("a kernel that checks values stays, with all that it reads") {
  check_pass("dead-nodes", "Abs Cast GatherV2 Exp", [](Builder& b) -> Operands {
    const Operand x = b.input({3});
    const Operand ids = b.call("Cast", {b.call("Abs", {x})}, {text("dtype", "int32")});
    b.call("Neg", {b.call("GatherV2", {x, ids})});
    return {b.call("Exp", {x})};
  });
}

TEST_CASE("constants are folded, unless they grow large") {
  check_pass("constants", "Add", [](Builder& b) -> Operands {
    return {b.call("Add", {b.input({3}), b.call("Sqrt", {b.call("Exp", {b.constant(1)})})})};
  });
  check_unchanged("constants", [](Builder& b) -> Operands {
    return {b.call("BroadcastTo", {b.constant(1)}, {{"shape", {100, 100}}})};
  });
}

TEST_CASE("equal nodes are merged") {
  check_pass("equal-nodes", "Multiply Sum Sum", [](Builder& b) -> Operands {
    const Operand x = b.input({2, 3});
    const auto sum = [&](double axis) {
      return b.call("Sum", {b.call("Multiply", {x, b.constant(2)})}, {{"axis", {axis}}});
    };
    return {sum(0), sum(1), sum(0)};
  });
}

TEST_CASE("a large value that is computed again, as in a checkpoint, is not kept instead") {
  check_unchanged("equal-nodes", [](Builder& b) -> Operands {
    const Operand h = b.call("Neg", {b.input({1000})});
    const Operand first = b.call("Exp", {b.call("Tanh", {h})});
    return {b.call("Add", {first, b.call("Tanh", {h})})};
  });
}

TEST_CASE("maps of one size form a chain, however their operands broadcast") {
  for (const Shape& shape : {Shape{}, Shape{35}, Shape{7, 1}, Shape{5, 1, 35}, Shape{5, 1, 1}}) {
    check_pass("chains", "chain<Sub, Tanh, Multiply>", [&](Builder& b) -> Operands {
      const Operand x = b.input({5, 7, 35});
      const Operand difference = b.call("Sub", {x, b.input(shape)});
      return {b.call("Multiply", {b.call("Tanh", {difference}), x}), difference};
    });
  }
}

TEST_CASE("a chain runs past other kernels, but ends where one needs its result") {
  check_pass("chains", "Sum chain<Exp, Add> Sum chain<Sub>", [](Builder& b) -> Operands {
    const Operand x = b.input({6});
    const Operand power = b.call("Exp", {x});
    const Operand y = b.call("Add", {power, b.call("Sum", {x})});
    return {b.call("Sub", {y, b.call("Sum", {y})})};
  });
}

TEST_CASE("a map reads the source of a broadcast, and computes each distinct value once") {
  const auto recipe = [](Builder& b) -> Operands {
    const Operand variance = b.call("Tile", {b.input({4, 1}, 1)}, {{"reps", {1, 9}}});
    const Operand mean = b.call("MeanGrad", {b.input({9})}, {{"axis", {0}}, {"shape", {4, 9}}});
    return {b.call("Multiply", {mean, b.call("Rsqrt", {variance})})};
  };
  check_pass("broadcasts", "chain<RealDiv> chain<Rsqrt> chain<Multiply>", recipe, chains());
}

TEST_CASE("cheap maps are merged into compounds") {
  const auto moments = [](Builder& b) -> Operands {
    const Operand g = b.input({40});
    const auto decayed = [&](Operand old, Operand term) {
      return b.call("Add", {b.call("Multiply", {old, b.constant(0.9F)}),
                            b.call("Multiply", {term, b.constant(0.1F)})});
    };
    const Operand m = decayed(b.input({40}), g);
    const Operand v = decayed(b.input({40}, 1), b.call("Square", {g}));
    const Operand root = b.call("Sqrt", {b.call("RealDiv", {v, b.input({}, 1)})});
    return {m, v, b.call("RealDiv", {m, b.call("Add", {root, b.constant(1e-7F)})})};
  };
  check_pass("compounds",
             "chain<square_times_plus_product, RealDiv, sum_of_products, over_root_plus>", moments,
             chains());
}

TEST_CASE("an op that commutes matches in either order, and no other does") {
  const auto recipe = [](const char* inner, const char* outer, bool is_first) {
    return [=](Builder& b) -> Operands {
      const Operand y = b.call(inner, {b.input({40}, 1), b.input({40})});
      const Operand other = b.input({40}, 1);
      return {b.call(outer, is_first ? Operands{y, other} : Operands{other, y})};
    };
  };
  for (const bool is_first : {true, false}) {
    check_pass("compounds", "chain<product_plus>", recipe("Multiply", "Add", is_first), chains());
    check_unchanged("compounds", recipe("Multiply", "Sub", is_first), chains());
  }
  const auto quotient = [](Builder& b) -> Operands {
    const Operand root = b.call("Add", {b.call("Sqrt", {b.input({40}, 1)}), b.constant(1)});
    return {b.call("RealDiv", {root, b.input({40}, 1)})};
  };
  check_pass("compounds", "chain<root_plus, RealDiv>", quotient, chains());
}

TEST_CASE("a quotient stays a quotient, whatever reads it") {
  for (const char* reader : {"Floor", "Sqrt", "Erf", "RealDiv"}) {
    const auto recipe = [&](Builder& b) -> Operands {
      const Operand quotient = b.call("RealDiv", {b.input({40}, 1), b.constant(41)});
      return {b.call(reader, {quotient, b.constant(3)})};
    };
    check_unchanged("compounds", recipe, chains());
  }
}

TEST_CASE("a bias, a residual and an activation become a product's epilogue") {
  check_pass("epilogues", "_FusedMatMul", [](Builder& b) -> Operands {
    const Operand x = b.input({5, 6});
    const Operand biased =
        b.call("Add", {b.call("BatchMatMul", {x, b.input({6, 6})}), b.input({6})});
    return {b.call("Relu", {b.call("Add", {x, biased})})};
  });
  check_pass("epilogues", "FusedConv2D", [](Builder& b) -> Operands {
    const Operand y =
        b.call("Conv2D", {b.input({1, 4, 4, 2}), b.input({3, 3, 2, 5})}, {text("pad", "same")});
    return {b.call("Prelu", {y, b.input({5})})};
  });
}

TEST_CASE("a bias moves before an addend only if that is a product") {
  const auto biased = [](bool is_product) {
    return [=](Builder& b) -> Operands {
      const auto product = [&] {
        return b.call("BatchMatMul", {b.input({5, 6}), b.input({6, 6})});
      };
      const Operand addend = is_product ? product() : b.input({5, 6});
      return {b.call("Add", {b.call("Add", {addend, product()}), b.input({6})})};
    };
  };
  check_pass("epilogues", "BatchMatMul _FusedMatMul", biased(true));
  check_pass("epilogues", "_FusedMatMul Add", biased(false));
}

TEST_CASE("a product that is returned, or gets a term per row, keeps no epilogue") {
  check_unchanged("epilogues", [](Builder& b) -> Operands {
    const Operand y = b.call("BatchMatMul", {b.input({6, 6}), b.input({6, 6})});
    return {y, b.call("Relu", {y})};
  });
  check_unchanged("epilogues", [](Builder& b) -> Operands {
    return {b.call("Add",
                   {b.call("BatchMatMul", {b.input({6, 6}), b.input({6, 6})}), b.input({6, 1})})};
  });
}

TEST_CASE("padding, a batch norm and a scale are folded into constant weights") {
  const auto recipe = [](Builder& b) -> Operands {
    const auto channels = [&](int seed) { return b.constant(sample({6}, seed, 1)); };
    const Operand padded =
        b.call("PadV2", {b.input({1, 4, 4, 3})}, {{"paddings", {0, 0, 0, 1, 2, 1, 0, 0}}});
    const Operand y = b.call("DepthwiseConv2dNative", {padded, b.constant(sample({3, 3, 3, 2}, 1))},
                             {text("pad", "valid")});
    const Operand normal =
        b.call("FusedBatchNorm", {y, channels(2), channels(3), channels(4), channels(5)});
    return {b.call("Add", {b.call("Multiply", {channels(6), normal}), b.constant(1)})};
  };
  check_pass("weights", "FusedDepthwiseConv2D", recipe, pass_named("dead-nodes"));
}

TEST_CASE("a scale of zero is not folded, since it would hide an infinite product") {
  check_unchanged("weights", [](Builder& b) -> Operands {
    const Operand y = b.call("BatchMatMul", {b.input({2, 3}), b.constant(sample({3, 4}, 1))});
    return {b.call("Multiply", {y, b.constant(0)})};
  });
}

TEST_CASE("the gradient terms of a recurrent weight are stacked") {
  const auto summed = [](const std::function<Operand(Builder&)>& term) {
    return [=](Builder& b) -> Operands {
      Operand sum = term(b);
      for (int step = 1; step < 5; ++step) sum = b.call("Add", {sum, term(b)});
      return {sum};
    };
  };
  const auto product = [](Builder& b) {
    return b.call("BatchMatMul", {b.input({2, 3}), b.input({2, 4})}, {{"transposeA", {1}}});
  };
  const auto column_sums = [](Builder& b) {
    return b.call("Sum", {b.input({2, 4})}, {{"axis", {0}}});
  };
  const auto joined = [&](Builder& b) {
    return b.call("Concat", {product(b), product(b)}, {{"axis", {1}}});
  };
  const Passes dead = pass_named("dead-nodes");
  check_pass("recurrent", "Concat Concat BatchMatMul", summed(product), dead);
  check_pass("recurrent", "Concat Concat BatchMatMul Concat Concat BatchMatMul Concat",
             summed(joined), dead);
  // These sums belong to no product.
  check_unchanged("recurrent", summed(column_sums), dead);
}

TEST_CASE("the sums of one recurrent cell share a stack") {
  const auto recipe = [](Builder& b) -> Operands {
    Operand weights;
    Operand bias;
    for (int step = 0; step < 5; ++step) {
      const Operand dy = b.input({2, 4});
      const Operand product = b.call("BatchMatMul", {b.input({2, 3}), dy}, {{"transposeA", {1}}});
      const Operand sums = b.call("Sum", {dy}, {{"axis", {0}}});
      weights = weights ? b.call("Add", {weights, product}) : product;
      bias = bias ? b.call("Add", {bias, sums}) : sums;
    }
    return {weights, bias};
  };
  check_pass("recurrent", "Concat Concat BatchMatMul Sum", recipe, pass_named("dead-nodes"));
}

TEST_CASE("an update of a few rows of a table reads and writes only those") {
  const auto recipe = [](int rows, double axis, bool returns_gradient) {
    return [=](Builder& b) -> Operands {
      const Operand ids = b.constant(filled(DType::kInt32, {2}, 1));
      const Operand gradient = b.call(
          "ScatterAdd", {b.input(axis == 0 ? Shape{2, rows} : Shape{rows, 2}), ids},
          {{"shape", std::vector<double>(2, rows)}, {"axis", {axis}, Attribute::Form::kNumber}});
      const Operand y = b.call("SgdUpdate", {gradient, b.input({1}), b.input({rows, rows})});
      return returns_gradient ? Operands{y, gradient} : Operands{y};
    };
  };
  check_pass("sparse-updates", "RowTotals GatherOrZero SgdUpdate OverwriteRows",
             recipe(8, 0, false));
  check_unchanged("sparse-updates", recipe(7, 0, false));
  check_unchanged("sparse-updates", recipe(8, 1, false));
  check_unchanged("sparse-updates", recipe(8, 0, true));
}

TEST_CASE("a chain writes over an input only if that is donated, and nothing else holds it") {
  const auto is_in_place = [](Passes passes, int is_donated, bool is_shared) {
    Builder b;
    Program program = b.compile({b.call("Neg", {b.input({50})})}, passes);
    const Tensor x = filled(DType::kFloat32, {50}, 2);
    const Tensor other = is_shared ? x : Tensor();
    program.arguments()[0] = {x.buffer(), is_donated};
    Buffer* result = program.replay()[0];
    const bool is_same = result == x.buffer();
    CHECK(load<float>(result->data()) == -2);
    CHECK(x.data()[49] == (is_same ? -2 : 2));
    result->release();
    return is_same;
  };
  CHECK(is_in_place(kAllPasses, 1, false));
  CHECK_FALSE(is_in_place(kAllPasses, 0, false));
  CHECK_FALSE(is_in_place(kAllPasses, 1, true));
  CHECK_FALSE(is_in_place(kAllPasses & ~pass_named("in-place"), 1, false));
}

}  // namespace
}  // namespace wasmgrad::graph
