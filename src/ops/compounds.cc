#include "ops/compounds.h"

#include "ops/elementwise.h"

namespace wasmgrad {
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

constexpr Compound kCompounds[] = {
    {"Multiply", "Add", 0, kMapped<product_plus>},
    {"Multiply", "product_plus", 2, kMapped<sum_of_products>},
    {"Square", "Multiply", 0, kMapped<square_times>},
    {"square_times", "product_plus", 2, kMapped<square_times_plus_product>},
    {"Sub", "Multiply", 0, kMapped<difference_times>},
    {"Multiply", "Multiply", 0, kMapped<triple_product>},
    {"Sqrt", "Add", 0, kMapped<root_plus, Sqrt::kCycles>},
    {"root_plus", "RealDiv", 1, kMapped<over_root_plus, Rsqrt::kCycles>},
};

}  // namespace

std::span<const Compound> compounds() { return kCompounds; }

const MapFunction& division_map() { return kMapped<RealDiv::value, RealDiv::kCycles>; }

}  // namespace wasmgrad
