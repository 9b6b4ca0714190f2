// Seeded random programs for jit. A program makes the same choices at every run, from the shapes of
// the values so far. Its arguments and variables get new values for each call.
import {range} from './arrays.mjs';
import {tf} from './backend.mjs';
import {Random} from './random.mjs';
import {toArray, toTensor} from './tensors.mjs';

const LENGTHS = [1, 2, 3, 4, 5, 7, 8, 15, 16, 17, 33];
const SPECIAL = [NaN, Infinity, -Infinity, 0, -0];
const UNARY = [
  'neg',
  'abs',
  'tanh',
  'sigmoid',
  'relu',
  'relu6',
  'elu',
  'erf',
  'softplus',
  'square',
];
const BINARY = ['add', 'add', 'sub', 'mul', 'mul', 'maximum', 'minimum', 'squaredDifference'];
const INTEGER = ['add', 'sub', 'mul', 'maximum', 'minimum'];
const COMPARISONS = ['less', 'lessEqual', 'equal', 'notEqual', 'greater'];

/** One run of a program. All the values in `pool` broadcast to `shape`, which has rank 4. */
class Run {
  constructor(seed, shape, {floats, ints, mask}, variables) {
    Object.assign(this, {shape, floats, ints, mask, variables});
    this.random = new Random(seed);
    this.pool = [...floats, ...variables];
  }

  /** Mostly a recent value, so that chains grow long. */
  any() {
    return this.random.pick(this.random.chance(0.6) ? this.pool.slice(-2) : this.pool);
  }

  whole(x = this.any()) {
    // tf.broadcastTo ignores a length of 0.
    return this.shape.includes(0) ? tf.add(x, tf.zeros(this.shape)) : tf.broadcastTo(x, this.shape);
  }

  constant(shape, low = -1, high = 1) {
    return toTensor(this.random.floats(shape, low, high));
  }

  /** A constant, or a value that differs from call to call. */
  weights(shape) {
    const constant = this.constant(shape);
    return this.random.chance(0.6) ? constant : tf.mul(constant, tf.mean(this.variables[0]));
  }

  term() {
    const channels = [this.shape[3]];
    return this.random.pick([
      () => this.any(),
      () => this.weights(channels),
      () => this.constant(this.random.broadcastable(this.shape)),
      () => this.random.pick([0, 1, 0.5, -2]),
    ])();
  }

  /** Applies the op with its operands in either order. */
  either(name, a, b) {
    return this.random.chance() ? tf[name](a, b) : tf[name](b, a);
  }

  /** Rounding must not decide a condition, so it reads only arguments. */
  condition() {
    const {random, floats} = this;
    const compared = tf[random.pick(COMPARISONS)](random.pick(floats), random.pick(floats));
    return tf[random.pick(['logicalAnd', 'logicalOr', 'logicalXor'])](compared, this.mask);
  }

  /** What the passes fold into a product or a convolution. */
  epilogue(y) {
    const {random} = this;
    const channels = [this.shape[3]];
    const statistic = () => this.constant(channels, 0.5, 2);
    for (let count = random.int(1, 3); count > 0; count--) {
      y = random.pick([
        () => this.either('add', y, this.term()),
        () => this.either('add', y, this.term()),
        () => this.either('mul', y, this.term()),
        () => tf.batchNorm(y, statistic(), statistic(), statistic(), statistic()),
        () => tf[random.pick(['relu', 'relu6', 'leakyRelu'])](y),
        () => tf.prelu(y, this.weights(random.pick([channels, []]))),
      ])();
      if (random.chance(0.15)) this.pool.push(y);
    }
    return y;
  }

  step(kinds) {
    this.pool.push(kinds[this.random.pick(Object.keys(kinds))](this, this.random));
  }
}

const rowsOf = (x) => tf.reshape(x, [x.shape[0] * x.shape[1] * x.shape[2], x.shape[3]]);

/** Each makes a value from earlier ones. */
const PURE = {
  unary: (run, random) => tf[random.pick(UNARY)](run.any()),
  binary: (run, random) => run.either(random.pick(BINARY), run.any(), run.term()),
  longChain: (run, random) =>
    range(random.int(2, 24)).reduce((y) => tf.tanh(tf.add(y, run.term())), run.any()),
  repeated(run) {
    const x = run.any();
    return tf.add(tf.tanh(x), tf.mul(tf.tanh(x), tf.sigmoid(run.constant([]))));
  },
  power: (run, random) => tf.pow(run.any(), random.int(0, 2)),
  select: (run) => tf.where(run.condition(), run.any(), run.any()),
  integers(run, random) {
    const n = tf[random.pick(INTEGER)](run.ints, tf.cast(run.condition(), 'int32'));
    return tf.add(tf.div(tf.cast(n, 'float32'), 9), run.any());
  },
  compound(run, random) {
    const [a, b, c, d] = [run.any(), run.term(), run.any(), run.term()];
    const root = () => tf.sqrt(tf.div(tf.add(tf.square(c), 1), 3));
    return random.pick([
      () => run.either('add', tf.mul(a, b), tf.mul(c, d)),
      () => run.either('add', tf.mul(a, b), tf.mul(tf.square(c), d)),
      () => run.either('mul', tf.sub(a, b), c),
      () => run.either('mul', tf.mul(a, b), c),
      () => tf.div(tf.div(a, 7), run.either('add', root(), 0.5)),
    ])();
  },
  reduction(run, random) {
    const axes = range(4).filter(() => random.chance());
    const name = random.pick(run.shape.includes(0) ? ['sum'] : ['mean', 'mean', 'max', 'sum']);
    return tf.tanh(tf[name](run.whole(), axes, true));
  },
  broadcast(run, random) {
    const x = run.any();
    const from = [...range(4 - x.rank).fill(1), ...x.shape];
    const repeats = from.map((n, axis) => (n === 1 && random.chance(0.7) ? run.shape[axis] : 1));
    const copy = random.pick([
      () => tf.tile(tf.reshape(x, from), repeats),
      () => tf.fill(run.shape, 0.25),
      () => tf.onesLike(x),
      () => run.whole(x),
    ])();
    return run.either('mul', tf.sigmoid(copy), run.term());
  },
  view(run, random) {
    const x = run.whole();
    const shape = random.shuffle(run.shape);
    const other = tf.add(tf.reshape(x, shape), run.constant(random.broadcastable(shape)));
    return tf.reshape(random.chance() ? tf.clone(x) : other, run.shape);
  },
  movement: (run, random) => tf.reverse(run.whole(), random.int(0, 3)),
  addN: (run, random) => tf.addN(range(random.int(1, 4)).map(() => run.whole())),
  product(run, random) {
    const weights = run.weights([run.shape[3], run.shape[3]]);
    const y = tf.matMul(rowsOf(run.whole()), weights, false, random.chance(0.3));
    return run.epilogue(tf.reshape(y, run.shape));
  },
  convolution(run, random) {
    if (run.shape.includes(0)) return run.any();
    const [channels, isDepthwise, isPadded] = [run.shape[3], random.chance(), random.chance()];
    const margins = range(2).map(() =>
      random.shuffle(
        random.pick([
          [1, 1],
          [0, 2],
        ]),
      ),
    );
    const x = isPadded ? tf.pad(run.whole(), [[0, 0], ...margins, [0, 0]]) : run.whole();
    const filter = run.weights([3, 3, channels, isDepthwise ? 1 : channels]);
    const convolve = isDepthwise ? tf.depthwiseConv2d : tf.conv2d;
    return run.epilogue(convolve(x, filter, 1, isPadded ? 'valid' : 'same'));
  },
};

const ALL = {
  ...PURE,
  gradient(run, random) {
    const {pool} = run;
    const gradient = tf.grad((x) => {
      run.pool = [...pool, x];
      for (let count = random.int(1, 3); count > 0; count--) run.step(PURE);
      return tf[random.pick(['sum', 'mean'])](tf.mul(tf.tanh(run.pool.at(-1)), x));
    })(tf.clone(run.any()));
    run.pool = pool;
    return gradient;
  },
  recurrent(run, random) {
    const [rows, channels, steps] = [random.int(1, 4), run.shape[3], random.int(3, 8)];
    const start = run.weights([rows, channels]);
    const cell = (w, b) => (h) => tf.tanh(tf.add(tf.matMul(h, w), b));
    const [dw, db] = tf.grads((w, b) => tf.sum(range(steps).reduce(cell(w, b), start)))([
      tf.div(run.weights([channels, channels]), Math.sqrt(channels)),
      tf.mul(run.constant([channels]), tf.mean(run.floats[0])),
    ]);
    return tf.add(tf.mean(dw, 0), db);
  },
  assign(run, random) {
    const variable = random.pick(run.variables);
    const before = tf.clone(variable);
    const update = tf.sub(tf.mul(variable, 0.9), tf.mul(run.any(), 0.1));
    variable.assign(random.chance(0.7) ? update : run.whole());
    return random.chance() ? before : variable;
  },
  // Its moments start from other variables, and a value that it should keep to itself may escape.
  adam(run, random) {
    const [weight, mean, variance] = random.shuffle(run.variables);
    const g = run.whole();
    const m = tf.add(tf.mul(mean, 0.9), tf.mul(g, 0.1));
    const v = tf.add(tf.mul(tf.abs(variance), 0.75), tf.mul(tf.square(g), 0.25));
    const corrected = (moment) => tf.div(moment, tf.sub(1, tf.sigmoid(tf.mean(run.floats[0]))));
    const root = tf.sqrt(corrected(v));
    if (random.chance(0.2)) run.pool.push(random.pick([root, tf.neg(m)]));
    const updated = tf.add(tf.mul(tf.div(corrected(m), tf.add(root, 0.5)), -0.1), weight);
    if (random.chance()) [mean, variance, weight].forEach((x, i) => x.assign([m, v, updated][i]));
    return updated;
  },
  swap({variables: [a, b]}) {
    const before = tf.clone(a);
    a.assign(b);
    b.assign(before);
    return before;
  },
};

export class RandomProgram {
  /** How often `f` has run as JavaScript. */
  runs = 0;

  /** Its variables are the caller's to dispose. */
  constructor(seed) {
    const random = new Random(`${seed} shapes`);
    const shape = range(4).map((axis) => random.pick(LENGTHS.slice(0, [3, 4, 11, 11][axis])));
    if (random.chance(0.06)) shape[random.int(0, 2)] = 0;
    Object.assign(this, {seed, shape, hasSpecialValues: random.chance(0.25)});
    this.shapes = [shape, shape, ...range(3).map(() => random.broadcastable(shape))];
    this.variables = range(3).map(() => tf.tidy(() => tf.variable(tf.zeros(shape))));
  }

  f = (args) => {
    this.runs++;
    const run = new Run(this.seed, this.shape, args, this.variables);
    const {random} = run;
    for (let count = random.int(1, 10); count > 0; count--) run.step(ALL);
    const results = [run.pool.at(-1), ...run.pool.filter(() => random.chance(0.15))];
    if (random.chance(0.3)) results.push(run.condition(), tf.neg(args.ints));
    // Like an optimizer's, these updates come last, and so may be made in place.
    for (const variable of this.variables.filter(() => random.chance())) {
      variable.assign(tf.add(tf.mul(variable, 0.5), random.pick(run.pool)));
    }
    return results;
  };

  /** Assigns the variables, and returns the arguments. Now and then, some share their data. */
  prepare(call) {
    const random = new Random(`${this.seed} call ${call}`);
    const {shapes, variables} = this;
    const special = (x) => (random.chance(0.02) ? random.pick(SPECIAL) : x);
    const floatsOf = (shape) =>
      toTensor(random.floats(shape).map((x) => (this.hasSpecialValues ? special(x) : x)));
    return tf.tidy(() => {
      const floats = shapes.slice(0, 3).map(floatsOf);
      for (const variable of variables) variable.assign(floatsOf(this.shape));
      if (random.chance(0.3)) floats[1] = random.chance() ? floats[0] : tf.clone(floats[0]);
      if (random.chance(0.3)) variables[1].assign(variables[0]);
      if (random.chance(0.3)) variables[2].assign(floats[0]);
      const [ints, mask] = [random.ints(shapes[3]), random.array(shapes[4], 'bool')].map(toTensor);
      return {floats, ints, mask};
    });
  }

  /** The values of the arguments and the variables. */
  state({floats, ints, mask}) {
    return [...floats, ints, mask, ...this.variables].map(toArray);
  }

  /** The results of one call of `f` or its jitted form, followed by the state after it. */
  outcome(f, call) {
    let outcome;
    tf.tidy(() => {
      const args = this.prepare(call);
      outcome = [...f(args).map(toArray), ...this.state(args)];
    });
    return outcome;
  }
}
