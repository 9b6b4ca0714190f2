// Seeded random programs for jit. A program makes the same choices at every run, from the shapes of
// the values so far. Its arguments and variables get new values for each call.
//
// An exact program has no product, so its replay must give the same bits. Only such a program takes
// floors and comparisons of what it has computed, since rounding would decide them in the others.
import {range} from './arrays.mjs';
import {tf} from './backend.mjs';
import {FORMATS} from './formats.mjs';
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
const STEPS = ['floor', 'ceil', 'round', 'sign'];
const DIVISORS = [3, 7, 41, 49, 61, 1000];
const INTEGER = ['add', 'sub', 'mul', 'maximum', 'minimum'];
const COMPARISONS = ['less', 'lessEqual', 'equal', 'notEqual', 'greater'];

/** Now and then, the tensor in a compact format. Its values must be finite. */
const perhapsCompact = (random, x) =>
  random.chance(0.2) ? tf.engine().runKernel('Quantize', {x}, {format: random.pick(FORMATS)}) : x;

/** One run of a program. All the values in `pool` broadcast to `shape`, which has rank 4. */
class Run {
  constructor({seed, shape, variables, isExact, hasSpecialValues}, {floats, ints, mask}) {
    Object.assign(this, {shape, floats, ints, mask, variables, isExact});
    this.random = new Random(seed);
    this.formats = new Random(`${seed} formats`);
    const stored = hasSpecialValues ? floats : floats.map((x) => perhapsCompact(this.formats, x));
    this.pool = [...stored, ...variables];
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
    return perhapsCompact(this.formats, toTensor(this.random.floats(shape, low, high)));
  }

  /** A constant, or a value that differs from call to call. */
  weights(shape) {
    const constant = this.constant(shape);
    return this.random.chance(0.6) ? constant : tf.mul(constant, tf.mean(this.variables[0]));
  }

  /** It differs from call to call. */
  scalar() {
    return tf.sum(this.floats[2]);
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

  /** Adds a value of one of the kinds that suit this program. */
  step(common, rounded = {}) {
    const kinds = {...common, ...(this.isExact ? EXACT : {...PRODUCTS, ...rounded})};
    this.pool.push(this.random.pick(Object.values(kinds))(this, this.random));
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
};

const EXACT = {
  // The quotients are whole, so one wrong bit changes a floor or a ceiling by 1.
  wholeQuotient(run, random) {
    const [a, b] = [random.pick(DIVISORS), random.pick(DIVISORS)];
    const quotient = tf.div(tf.mul(tf.round(tf.mul(run.any(), 9)), a * b), a);
    return tf[random.pick(STEPS)](tf.div(quotient, b));
  },
  quotient(run, random) {
    const divisor = random.pick([
      () => random.pick(DIVISORS),
      () => run.scalar(),
      () => run.term(),
    ]);
    const quotient = tf[random.pick(['div', 'div', 'floorDiv', 'mod'])](run.any(), divisor());
    return tf[random.pick(['clone', 'erf', 'reciprocal'])](quotient);
  },
  steps(run, random) {
    const x = tf.mul(run.any(), 9);
    return random.chance() ? tf[random.pick(STEPS)](x) : tf.cast(tf.cast(x, 'int32'), 'float32');
  },
  comparison(run, random) {
    const [x, factor] = [run.any(), random.pick(DIVISORS)];
    const nearly = tf.div(tf.mul(x, factor), factor);
    return tf.where(tf[random.pick(COMPARISONS)](x, nearly), run.any(), run.any());
  },
  // Pow has quicker forms for some scalar exponents, and this one is known only at replay.
  scalarPower: (run, random) =>
    tf.pow(tf.abs(run.any()), tf.add(tf.mul(tf.sign(run.scalar()), 0), random.pick([3, -0.5, 5]))),
  columnSums: (run) =>
    range(4)
      .map(() => tf.sum(rowsOf(run.whole()), 0))
      .reduce((a, b) => tf.add(a, b)),
};

const PRODUCTS = {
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
  assign(run, random) {
    const variable = random.pick(run.variables);
    const before = tf.clone(variable);
    const update = tf.sub(tf.mul(variable, 0.9), tf.mul(run.any(), 0.1));
    variable.assign(random.chance(0.7) ? update : run.whole());
    return random.chance() ? before : variable;
  },
  // It writes a stretch of a variable, or of another value.
  cache(run, random) {
    const [variable, axis] = [random.pick(run.variables), random.int(0, 3)];
    if (run.shape.includes(0) || run.ints.size === 0) return variable;
    const update = tf.mean(run.whole(), axis, true);
    const start = tf.mod(tf.abs(tf.sum(run.ints)), tf.scalar(run.shape[axis], 'int32'));
    const x = random.chance(0.7) ? variable : run.whole();
    const y = tf.engine().runKernel('DynamicUpdate', {x, update, start}, {axis});
    if (random.chance(0.7)) variable.assign(y);
    return y;
  },
  // It updates some rows of a table, as SGD or Adagrad would.
  embedding(run, random) {
    const [x, state] = random
      .shuffle(run.variables)
      .map((variable) => tf.reshape(variable, [-1, 1]));
    if (x.size === 0) return run.any();
    const ids = tf.mod(tf.abs(tf.reshape(tf.sum(run.ints), [1])), tf.scalar(x.size, 'int32'));
    const gradient = tf.grad((table) => tf.tanh(tf.gather(table, ids)))(x);
    const [kernel, inputs] = random.pick([
      ['SgdUpdate', {settings: run.constant([1])}],
      ['AdagradUpdate', {settings: run.constant([2], 0.1, 1), accumulator: tf.square(state)}],
    ]);
    const updated = tf.engine().runKernel(kernel, {gradient, x, ...inputs});
    return tf.reshape(tf.addN(updated), run.shape);
  },
  swap({variables: [a, b]}) {
    const before = tf.clone(a);
    a.assign(b);
    b.assign(before);
    return before;
  },
};

/** Like the products, these may round differently. They are not taken inside a gradient. */
const ROUNDED = {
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
};

export class RandomProgram {
  /** How often `f` has run as JavaScript. */
  runs = 0;

  /** Its variables are the caller's to dispose. */
  constructor(seed) {
    const random = new Random(`${seed} shapes`);
    const shape = range(4).map((axis) => random.pick(LENGTHS.slice(0, [3, 4, 11, 11][axis])));
    if (random.chance(0.06)) shape[random.int(0, 2)] = 0;
    Object.assign(this, {
      seed,
      shape,
      hasSpecialValues: random.chance(0.25),
      isExact: random.chance(0.4),
    });
    this.shapes = [shape, shape, ...range(3).map(() => random.broadcastable(shape))];
    // This is part of the signature, so it holds for all calls.
    this.takesOneTwice = random.chance(0.15);
    this.variables = range(3).map(() => tf.tidy(() => tf.variable(tf.zeros(shape))));
  }

  f = (args) => {
    this.runs++;
    const run = new Run(this, args);
    const {random} = run;
    for (let count = random.int(1, 10); count > 0; count--) run.step(ALL, ROUNDED);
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
      this.hasSpecialValues
        ? toTensor(random.floats(shape).map(special))
        : perhapsCompact(random, toTensor(random.floats(shape)));
    return tf.tidy(() => {
      const floats = shapes.slice(0, 3).map(floatsOf);
      for (const variable of variables) variable.assign(floatsOf(this.shape));
      if (this.takesOneTwice) floats[1] = floats[0];
      else if (random.chance(0.3)) floats[1] = tf.clone(floats[0]);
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
