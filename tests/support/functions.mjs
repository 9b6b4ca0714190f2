// The smooth functions of one variable, with their slopes, in double precision.

const {abs, cos, cosh, exp, expm1, log1p, max, sin, sinh, sqrt} = Math;

const SELU_SCALE = 1.0507009873554805;
const SELU_ALPHA = 1.6732632423543772;

const erfSlope = (x) => (2 / sqrt(Math.PI)) * exp(-x * x);

/** erf'(x) times the sum of x (2x^2)^n / (1 * 3 * ... * (2n + 1)), whose terms share one sign. */
function erf(x) {
  if (abs(x) > 6) return Math.sign(x);
  let sum = x;
  for (let n = 1, term = x; abs(term) > 1e-17 * abs(sum); n++) {
    term *= (2 * x * x) / (2 * n + 1);
    sum += term;
  }
  return erfSlope(x) * sum;
}

const sigmoid = (x) => 1 / (1 + exp(-x));

/** By kernel name. `domain` is where samples are well-conditioned; the default is [-2, 2]. */
export const SMOOTH = {
  Acos: {value: Math.acos, slope: (x) => -1 / sqrt(1 - x * x), domain: [-0.9, 0.9]},
  Acosh: {value: Math.acosh, slope: (x) => 1 / sqrt(x * x - 1), domain: [1.1, 9]},
  Asin: {value: Math.asin, slope: (x) => 1 / sqrt(1 - x * x), domain: [-0.9, 0.9]},
  Asinh: {value: Math.asinh, slope: (x) => 1 / sqrt(x * x + 1)},
  Atan: {value: Math.atan, slope: (x) => 1 / (1 + x * x)},
  Atanh: {value: Math.atanh, slope: (x) => 1 / (1 - x * x), domain: [-0.9, 0.9]},
  Cos: {value: cos, slope: (x) => -sin(x), domain: [-9, 9]},
  Cosh: {value: cosh, slope: sinh},
  Elu: {value: (x) => (x > 0 ? x : expm1(x)), slope: (x) => (x > 0 ? 1 : exp(x))},
  Erf: {value: erf, slope: erfSlope},
  Exp: {value: exp, slope: exp},
  Expm1: {value: expm1, slope: exp},
  Log: {value: Math.log, slope: (x) => 1 / x, domain: [0.2, 9]},
  Log1p: {value: log1p, slope: (x) => 1 / (1 + x), domain: [-0.8, 9]},
  Reciprocal: {value: (x) => 1 / x, slope: (x) => -1 / (x * x), domain: [0.3, 4]},
  Rsqrt: {value: (x) => 1 / sqrt(x), slope: (x) => -0.5 / sqrt(x) ** 3, domain: [0.3, 4]},
  Selu: {
    value: (x) => SELU_SCALE * (x > 0 ? x : SELU_ALPHA * expm1(x)),
    slope: (x) => SELU_SCALE * (x > 0 ? 1 : SELU_ALPHA * exp(x)),
  },
  Sigmoid: {value: sigmoid, slope: (x) => sigmoid(x) * sigmoid(-x), domain: [-5, 5]},
  Sin: {value: sin, slope: cos, domain: [-9, 9]},
  Sinh: {value: sinh, slope: cosh},
  Softplus: {value: (x) => max(x, 0) + log1p(exp(-abs(x))), slope: sigmoid, domain: [-5, 5]},
  Sqrt: {value: sqrt, slope: (x) => 0.5 / sqrt(x), domain: [0.2, 9]},
  Tan: {value: Math.tan, slope: (x) => 1 / cos(x) ** 2, domain: [-1.3, 1.3]},
  Tanh: {value: Math.tanh, slope: (x) => 1 / cosh(x) ** 2},
};

/** P(X <= x) for a normal X. In the tail it is Laplace's continued fraction. */
function normalProbability(x) {
  if (!(x < -2)) return (1 + erf(x / Math.SQRT2)) / 2;
  let fraction = -x;
  for (let k = 200; k > 0; k--) fraction = k / fraction - x;
  return normalDensity(x) / fraction;
}

const normalDensity = (x) => exp((-x * x) / 2) / sqrt(2 * Math.PI);
const geluLogit = (x) => sqrt(8 / Math.PI) * (x + 0.044715 * x ** 3);
const geluLogitSlope = (x) => sqrt(8 / Math.PI) * (1 + 3 * 0.044715 * x * x);

/** Their slopes cross zero, so their errors are not bounded in ulps like those of SMOOTH. */
export const GELUS = {
  Gelu: {
    value: (x) => (x === -Infinity ? 0 : x * normalProbability(x)),
    slope: (x) => normalProbability(x) + x * normalDensity(x),
    domain: [-5, 5],
  },
  GeluTanh: {
    value: (x) => (x === -Infinity ? 0 : x * sigmoid(geluLogit(x))),
    slope: (x) => sigmoid(geluLogit(x)) * (1 + x * geluLogitSlope(x) * sigmoid(-geluLogit(x))),
    domain: [-5, 5],
  },
};
