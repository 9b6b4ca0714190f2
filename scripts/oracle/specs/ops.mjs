// The nodes of keras.ops. Each spec is named by its Python, in which x, y and z are the inputs.

/** @typedef {import('../spec.mjs').Data} Data */
/** @typedef {import('../spec.mjs').Spec} Spec */

const SHAPE = [2, 3, 4];
/** @type {Record<string, Data>} */
const {ANY, LARGE, POSITIVE, BINARY, IDS} = {
  ANY: {shape: SHAPE},
  LARGE: {shape: SHAPE, kind: 'large'},
  POSITIVE: {shape: SHAPE, kind: 'positive'},
  BINARY: {shape: SHAPE, kind: 'binary'},
  IDS: {shape: SHAPE, kind: 'ids'},
};

/**
 * A formula may have several steps, each on the result of the one before, and a count of outputs.
 * @type {(inputs: Data[], formulas: string[], more?: Partial<Spec>, outputs?: number) => object}
 */
const on = (inputs, formulas, more = {}, outputs = 1) =>
  Object.fromEntries(
    formulas.map((formula) => {
      const steps = formula.split('; ');
      const from = inputs.map((_, i) => `x${i}`);
      const nodes = steps.map((op, i) => (i === 0 ? {op, from} : {op}));
      const last = Array.from({length: outputs}, (_, i) => `n${steps.length - 1}:${i}`);
      return [formula, {keras: 3, inputs, nodes, outputs: last, ...more}];
    }),
  );

/** @type {(names: string, args: string) => string[]} */
const calls = (names, args) => names.split(/\s+/).map((name) => `ops.${name}(${args})`);

const STEPPED = /** @type {const} */ ({gradients: false});

/** @type {import('../spec.mjs').Specs} */
export const specs = {
  ...on(
    [LARGE],
    calls(
      `abs absolute negative square exp exp2 expm1 sin cos sinh cosh tanh arctan arcsinh erf copy
      relu relu6 leaky_relu elu selu sigmoid log_sigmoid softplus softsign silu hard_sigmoid hard_silu
      gelu celu hard_shrink soft_shrink squareplus hard_tanh sparse_plus sparse_sigmoid tanh_shrink
      softmax log_softmax sparsemax glu stop_gradient tril`,
      'x',
    ),
  ),
  ...on([POSITIVE], calls('sqrt rsqrt reciprocal log log1p log2 log10', 'x')),
  ...on([ANY], calls('tan', 'x')),
  ...on([ANY], ['x * 0.9; ops.arcsin(x)', 'x * 0.9; ops.arccos(x)', 'x * 0.9; ops.arctanh(x)']),
  ...on([POSITIVE], ['x + 1; ops.arccosh(x)', 'x ** 1.5', '2 ** x', '3 / x']),
  ...on([LARGE], calls('sign ceil floor trunc round ones_like zeros_like', 'x'), STEPPED),
  ...on([ANY], ['ops.log(x); ops.isnan(x)', 'ops.log(x); ops.isfinite(x)'], STEPPED),
  ...on([BINARY], ['1 / x; ops.isinf(x)', 'ops.logical_not(x)'], STEPPED),
  ...on(
    [ANY, {shape: [2, 1, 4], kind: 'positive'}],
    calls('add subtract multiply divide true_divide mod maximum minimum arctan2 logaddexp', 'x, y'),
  ),
  ...on([ANY, BINARY], ['ops.divide_no_nan(x, y)']),
  ...on([LARGE, POSITIVE], ['x // y'], STEPPED),
  ...on([IDS, IDS], calls('equal not_equal greater greater_equal less less_equal', 'x, y')),
  ...on([BINARY, BINARY], calls('logical_and logical_or logical_xor', 'x, y'), STEPPED),
  ...on([BINARY, ANY, {shape: [2, 1, 4]}], ['ops.where(x, y, z)']),
  ...on([BINARY, ANY], ['ops.where(x, y, -1.5)']),
  ...on(
    [LARGE],
    [
      '1 - x',
      'x + np.array([1.5, 2, 3, 4], "float32")',
      'x * ops.convert_to_tensor([[1.0], [2.0], [3.0]])',
      'ops.clip(x, -1, 2.5)',
      'ops.gelu(x, approximate=False)',
      'ops.leaky_relu(x, 0.1)',
      'ops.elu(x, 0.5)',
      'ops.celu(x, 2.0)',
      'ops.threshold(x, 1.0, -2.0)',
      'ops.softmax(x, axis=1)',
      'ops.sparsemax(x, axis=1)',
      'ops.triu(x, 1)',
      'keras.activations.relu(x, negative_slope=0.1, max_value=3.0, threshold=1.0)',
      'keras.src.activations.activations.Mish()(x)',
    ],
  ),
  ...on(
    [LARGE],
    [
      'ops.round(x, 1)',
      'ops.full_like(x, 2.5)',
      'ops.cast(x, "int32")',
      'x > 0; ops.cast(x, "float32"); 1 - x',
      'x > 0; ops.sum(x, axis=1)',
      'ops.cast(x, "int32"); x * 30000001; x % 7',
      'ops.cast(x, "int32"); x / 2',
      'ops.argmax(x, axis=-1)',
      'ops.argmin(x, axis=1, keepdims=True)',
    ],
    STEPPED,
  ),

  ...on(
    [ANY],
    calls('sum prod max amax min amin mean var std logsumexp norm average sort', 'x, axis=1'),
  ),
  ...on([ANY], calls('sum mean max var', 'x, axis=(1, -1), keepdims=True')),
  ...on([BINARY], calls('all any count_nonzero', 'x, axis=-1'), STEPPED),
  ...on([ANY], calls('cumsum cumprod', 'x, axis=-1')),
  ...on([ANY], ['ops.norm(x, ord=1, axis=-1)', 'ops.normalize(x)', 'ops.normalize(x, 1, order=1)']),

  ...on(
    [ANY],
    [
      'ops.reshape(x, (-1, 6, 2))',
      'ops.expand_dims(x, -2)',
      'ops.expand_dims(x, 1); ops.squeeze(x, axis=1)',
      'ops.transpose(x, (0, 2, 1))',
      'ops.swapaxes(x, -1, 1)',
      'x[..., None]; ops.moveaxis(x, -1, 1)',
      'ops.flip(x, axis=1)',
      'ops.roll(x, 1, axis=-1)',
      'ops.roll(x, (-1, 5), axis=(1, 2))',
      'ops.repeat(x, 2, axis=1)',
      'ops.tile(x, (2, 3))',
      'ops.pad(x, ((0, 0), (1, 2), (0, 1)))',
      'ops.pad(x, ((0, 0), (1, 0), (0, 1)), constant_values=2.5)',
      'ops.pad(x, ((0, 0), (2, 1), (1, 3)), mode="reflect")',
      'ops.pad(x, ((0, 0), (2, 1), (1, 3)), mode="symmetric")',
      'x[:, 0]',
      'x[:, -1, :]',
      'x[:, 1:, :-1]',
      'x[..., ::2]',
      'x[:, ::-1, 3:0:-2]',
      'x[:, None, ..., -2]',
      'x[:, -9:9]',
      'ops.take(x, [2, -1, 0], axis=-1)',
    ],
  ),
  ...on([ANY], ['x[:, :1]; ops.broadcast_to(x, (2, 5, 4))'], {batch: 2}),
  ...on([ANY], ['ops.ravel(x); ops.reshape(x, (2, 12))', 'ops.sum(x); x + np.ones((2, 1))'], {
    batch: 2,
  }),
  ...on([IDS], ['ops.cast(x, "int32"); ops.one_hot(x, 4)', 'ops.one_hot(x, 5, axis=1)']),
  ...on([ANY], ['ops.split(x, 2, axis=-1)'], {}, 2),
  ...on([ANY], ['ops.top_k(x, 2)'], STEPPED, 2),
  ...on([ANY], ['ops.split(x, [1, 3], axis=2)', 'ops.unstack(x, axis=1)'], {}, 3),
  ...on([ANY, ANY], ['ops.concatenate([x, y, x], axis=1)', 'ops.stack([x, y], axis=-1)']),

  ...on([ANY, {shape: [2, 4, 5]}], ['x @ y', 'ops.einsum("bij,bjk->bki", x, y)']),
  ...on(
    [ANY, ANY],
    ['ops.einsum("...i,...i->...", x, y)', 'ops.einsum("bij,bkj,bKl->bik", x, y, x)'],
  ),
  ...on(
    [ANY],
    [
      'ops.matmul(x, np.arange(8, dtype="float32").reshape(4, 2))',
      'ops.matmul(x, np.arange(4, dtype="float32"))',
      'ops.dot(x, np.arange(8, dtype="float32").reshape(4, 2))',
      'ops.tensordot(x, np.arange(24, dtype="float32").reshape(3, 4, 2))',
      'ops.einsum("bij->bj", x)',
      'x[..., :3]; ops.einsum("bii", x)',
    ],
  ),
};
