// The only file that includes Eigen, with the settings of wasm/deps/eigen.cmake. Each type of
// expression adds code to the binary, so everything goes through plain matrices.
//
// An exception runs no destructors here, so only Eigen may own memory: see allocation.cc.
#include "eigen/factorizations.h"

#include <algorithm>

#include "eigen/allocation.h"

// clang-format off: Eigen must come after eigen/allocation.h.
#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/SVD>
// clang-format on

namespace wasmgrad::eigen {
namespace {

using Eigen::MatrixXd;

Eigen::Map<MatrixXd> view(const DoubleMatrix& a) { return {a.data(), a.rows(), a.columns()}; }

MatrixXd copy_of(const DoubleMatrix& a) {
  MatrixXd copy(a.rows(), a.columns());
  std::copy_n(a.data(), a.size(), copy.data());
  return copy;
}

void assign(const DoubleMatrix& target, const double* source) {
  std::copy_n(source, target.size(), target.data());
}

}  // namespace

bool cholesky(const DoubleMatrix& a) {
  auto factor = view(a);
  return Eigen::LLT<Eigen::Ref<MatrixXd>>(factor).info() == Eigen::Success;
}

int lu(const DoubleMatrix& a, int* places) {
  auto factors = view(a);
  const Eigen::PartialPivLU<Eigen::Ref<MatrixXd>> solver(factors);
  std::copy_n(solver.permutationP().indices().data(), a.rows(), places);
  return static_cast<int>(solver.permutationP().determinant());
}

void solve_upper(const DoubleMatrix& a, const DoubleMatrix& b) {
  view(a).triangularView<Eigen::Upper>().solveInPlace(view(b));
}

void solve_unit_lower(const DoubleMatrix& a, const DoubleMatrix& b) {
  view(a).triangularView<Eigen::UnitLower>().solveInPlace(view(b));
}

bool eigh(const DoubleMatrix& a, const DoubleMatrix& values) {
  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(copy_of(a));
  assign(a, solver.eigenvectors().data());
  assign(values, solver.eigenvalues().data());
  return solver.info() == Eigen::Success;
}

bool unchecked_svd(const DoubleMatrix& a, SvdMethod method, const SingularFactors& factors) {
  Eigen::BDCSVD<MatrixXd, Eigen::ComputeThinU | Eigen::ComputeThinV> solver;
  // The solver uses Jacobi's method on a matrix that has fewer columns than this.
  if (method == SvdMethod::kJacobi) solver.setSwitchSize(a.columns() + 1);
  solver.compute(copy_of(a));
  if (solver.info() != Eigen::Success) return false;
  assign(factors.u, solver.matrixU().data());
  assign(factors.s, solver.singularValues().data());
  assign(factors.v, solver.matrixV().data());
  return true;
}

void multiply_by_transpose(const DoubleMatrix& a, const DoubleMatrix& b, const DoubleMatrix& c) {
  view(c).noalias() = view(a) * view(b).transpose();
}

}  // namespace wasmgrad::eigen
