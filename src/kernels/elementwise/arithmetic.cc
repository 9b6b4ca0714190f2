#include "kernels/elementwise/unary.h"

namespace wasmgrad {
namespace {

Vec add(Vec a, Vec b) { return a + b; }
Vec multiply(Vec a, Vec b) { return a * b; }

constexpr Kernel kKernels[] = {
    {"Add", {{"a", kFloat}, {"b", kFloat}}, {}, float_kernel<add, 8>},
    {"Multiply", {{"a", kFloat}, {"b", kFloat}}, {}, float_kernel<multiply, 8>},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
