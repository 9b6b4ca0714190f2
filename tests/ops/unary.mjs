import {floats, ints, ones} from '../support/arrays.mjs';
import {elementwise, FUSED, INT_MAX, KEEPS_DTYPE, REALS, vectors} from '../support/elementwise.mjs';
import {GELUS, SMOOTH} from '../support/functions.mjs';

const ANY = [-2, 2];
const WIDE = [-8, 8];

// The slopes that fused kernels take from the output.
const SLOPE_AT_OUTPUT = {
  Elu: (y) => (y >= 0 ? 1 : y + 1),
  Exp: (y) => y,
  Reciprocal: (y) => -y * y,
  Rsqrt: (y) => -0.5 * y ** 3,
  Sigmoid: (y) => y * (1 - y),
  Sqrt: (y) => 0.5 / y,
  Tan: (y) => 1 + y * y,
  Tanh: (y) => 1 - y * y,
};

function smooth([name, {value, slope, domain = ANY}]) {
  const forward = elementwise(name, {x: domain}, (x) => value(x), {
    cases: [{inputs: {x: ints([1, 2])}}],
  });
  const [saved, factor] = name in SLOPE_AT_OUTPUT ? ['y', SLOPE_AT_OUTPUT[name]] : ['x', slope];
  const gradient = elementwise(
    `${name}Grad`,
    {dy: ANY, [saved]: domain},
    (dy, v) => dy * factor(v),
    {
      edges: false,
      noGradient: name === 'Elu' || name in GELUS ? undefined : FUSED,
    },
  );
  return [forward, gradient];
}

/** The slope holds at the kinks too, where it follows tfjs. */
function piecewiseLinear(name, value, slope, options = {}) {
  const {attrs, edgeAttrs, bad} = options;
  const kinks = {dy: floats([3]), x: floats([-Infinity, -1, 0, 1, 2, 6, 7, Infinity])};
  return [
    elementwise(name, {x: WIDE}, value, {...KEEPS_DTYPE, ...options}),
    elementwise(`${name}Grad`, {dy: ANY, x: WIDE}, (dy, x, given) => dy * slope(x, given), {
      attrs,
      edgeAttrs,
      edges: false,
      cases: [{inputs: kinks, attrs: edgeAttrs}],
      bad: bad?.map((call) => ({...call, inputs: {dy: ones(1), ...call.inputs}})),
    }),
  ];
}

const clip = (x, low, high) => Math.min(Math.max(x, low), high);
const withAlpha = {attrs: (random) => ({alpha: random.real(-2, 2)}), edgeAttrs: {alpha: 0.25}};

function roundHalfToEven(x) {
  const up = Math.round(x);
  return up - x === 0.5 && up % 2 !== 0 ? up - 1 : up;
}

const test = (name, f) => elementwise(name, {x: ANY}, f, {dtypes: REALS, output: 'bool'});

export const rows = [
  ...Object.entries({...SMOOTH, ...GELUS}).flatMap(smooth),
  ...smooth([
    'LogSigmoid',
    {
      value: (x) => -SMOOTH.Softplus.value(-x),
      slope: (x) => SMOOTH.Softplus.slope(-x),
      domain: WIDE,
    },
  ]),

  elementwise('Neg', {x: ANY}, (x) => -x, {...KEEPS_DTYPE, takesComplex: true}),
  elementwise('Square', {x: ANY}, (x) => x * x, {...KEEPS_DTYPE, exact: (x) => x * x}),
  elementwise('SquareGrad', {dy: ANY, x: ANY}, (dy, x) => (dy === 0 ? 0 : 2 * x * dy), {
    noGradient: FUSED,
  }),

  ...piecewiseLinear('Abs', Math.abs, (x) => (x > 0 ? 1 : -1)),
  ...piecewiseLinear(
    'Relu',
    (x) => Math.max(x, 0),
    (x) => Number(x > 0),
  ),
  ...piecewiseLinear(
    'Relu6',
    (x) => clip(x, 0, 6),
    (x) => Number(x > 0 && x <= 6),
  ),
  ...piecewiseLinear(
    'LeakyRelu',
    (x, {alpha}) => (x < 0 ? alpha * x : x),
    (x, {alpha}) => (x > 0 ? 1 : alpha),
    {...withAlpha, output: 'float32'},
  ),
  ...piecewiseLinear(
    'ClipByValue',
    (x, {clipValueMin, clipValueMax}) => clip(x, clipValueMin, clipValueMax),
    (x, {clipValueMin, clipValueMax}) => Number(x >= clipValueMin && x <= clipValueMax),
    {
      attrs: (random) => ({clipValueMin: random.real(-5, 0), clipValueMax: random.real(0, 5)}),
      edgeAttrs: {clipValueMin: -1, clipValueMax: 2},
      reference({x}, {clipValueMin, clipValueMax}) {
        const held = x.dtype === 'float32' ? Number : Math.trunc;
        return x.map((value) => clip(value, held(clipValueMin), held(clipValueMax)));
      },
      cases: [
        {
          ...vectors({x: [0, INT_MAX]}, [2 ** 24 + 1, INT_MAX], 'int32'),
          attrs: {clipValueMin: 2 ** 24 + 1, clipValueMax: Infinity},
        },
      ],
      bad: [
        {inputs: {x: ones(1)}, attrs: {clipValueMin: 1, clipValueMax: 0}, error: /at most/},
        {inputs: {x: ones(1)}, attrs: {clipValueMin: NaN, clipValueMax: 0}, error: /at most/},
        {inputs: {x: ones(1)}, attrs: {clipValueMin: 0}, error: /clipValueMax is missing/},
      ],
    },
  ),

  elementwise('Ceil', {x: WIDE}, Math.ceil, KEEPS_DTYPE),
  elementwise('Floor', {x: WIDE}, Math.floor, KEEPS_DTYPE),
  elementwise('Round', {x: WIDE}, roundHalfToEven, KEEPS_DTYPE),
  elementwise('Sign', {x: ANY}, (x) => Math.sign(x) || 0, KEEPS_DTYPE),
  elementwise('Step', {x: ANY}, (x, {alpha}) => (x > 0 ? 1 : x <= 0 ? alpha : NaN), {
    ...KEEPS_DTYPE,
    ...withAlpha,
  }),

  test('IsFinite', Number.isFinite),
  test('IsInf', (x) => Math.abs(x) === Infinity),
  test('IsNan', Number.isNaN),
  elementwise('LogicalNot', {x: ANY}, (x) => !x, {dtypes: ['bool'], output: 'bool'}),
];
