// The smooth functions of one tensor.
#include "kernels/elementwise/declare.h"

namespace wasmgrad {
namespace {

using namespace functor;

constexpr KernelWithGradient kPairs[] = {
    differentiable<Acos>("Acos", "AcosGrad"),
    differentiable<Acosh>("Acosh", "AcoshGrad"),
    differentiable<Asin>("Asin", "AsinGrad"),
    differentiable<Asinh>("Asinh", "AsinhGrad"),
    differentiable<Atan>("Atan", "AtanGrad"),
    differentiable<Atanh>("Atanh", "AtanhGrad"),
    differentiable<Cos>("Cos", "CosGrad"),
    differentiable<Cosh>("Cosh", "CoshGrad"),
    differentiable<Elu>("Elu", "EluGrad"),
    differentiable<Erf>("Erf", "ErfGrad"),
    differentiable<Exp>("Exp", "ExpGrad"),
    differentiable<Expm1>("Expm1", "Expm1Grad"),
    differentiable<Log>("Log", "LogGrad"),
    differentiable<Log1p>("Log1p", "Log1pGrad"),
    differentiable<LogSigmoid>("LogSigmoid", "LogSigmoidGrad"),
    differentiable<Reciprocal>("Reciprocal", "ReciprocalGrad"),
    differentiable<Rsqrt>("Rsqrt", "RsqrtGrad"),
    differentiable<Selu>("Selu", "SeluGrad"),
    differentiable<Sigmoid>("Sigmoid", "SigmoidGrad"),
    differentiable<Sin>("Sin", "SinGrad"),
    differentiable<Sinh>("Sinh", "SinhGrad"),
    differentiable<Softplus>("Softplus", "SoftplusGrad"),
    differentiable<Sqrt>("Sqrt", "SqrtGrad"),
    differentiable<Square>("Square", "SquareGrad"),
    differentiable<Tan>("Tan", "TanGrad"),
    differentiable<Tanh>("Tanh", "TanhGrad"),
};
const Registration registration(kPairs);

}  // namespace
}  // namespace wasmgrad
