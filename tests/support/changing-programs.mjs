// Seeded random programs whose JavaScript state changes from call to call. They use no product and
// no op that a pass may round otherwise, so a deferred run must give the bits of an eager one.
import {range} from './arrays.mjs';
import {tf, wasmgrad} from './backend.mjs';
import {Random} from './random.mjs';
import {toArray, toTensor} from './tensors.mjs';

const UNARY = ['neg', 'abs', 'tanh', 'sigmoid', 'relu', 'sin', 'floor', 'cumsum', 'reverse'];
const BINARY = ['add', 'sub', 'maximum', 'minimum'];
const NUMBERS = [0, -0, 1, 0.5, -2, 3];
const WIDTH = 5;

/** Each makes a value from `x`. They take the same choices at every call, and read the `state`. */
const PURE = {
  unary: (x, {random}) => tf[random.pick(UNARY)](x),
  binary: (x, {random, pool}) => tf[random.pick(BINARY)](x, random.pick(pool)),
  number: (x, {random, state}) => tf[random.pick(BINARY)](x, random.pick(state.numbers)),
  attribute: (x, {random, state}) => tf.leakyRelu(x, random.pick(state.numbers)),
  upload: (x, {state}) => tf.add(x, [...state.numbers, 1, 2]),
  branch: (x, {state}) => (state.isOn ? tf.neg(x) : tf.tanh(x)),
  shape: (x, {state}) => tf.max(tf.tile(tf.expandDims(x), [state.count, 1]), 0),
  view: (x) => tf.reshape(tf.clone(tf.reshape(x, [1, -1])), [-1]),
  gather: (x, {state}) =>
    tf.gather(
      x,
      range(WIDTH).map((i) => (i + state.count) % WIDTH),
    ),
  computedIndices: (x) => tf.gather(x, tf.topk(x, WIDTH).indices),
  read: (x) => (tf.max(x).arraySync() > 0.5 ? tf.neg(x) : tf.abs(x)),
  captured: (x, {state}) => tf.add(x, state.kept),
  variable: (x, {random, variables}) => tf.sub(x, random.pick(variables)),
};

/** A function of a few of those steps, which takes the same choices whenever it runs. */
function innerOf(run) {
  const seed = `${run.random.int(0, 1e9)}`;
  const kinds = Object.values(PURE).filter((step) => step !== PURE.computedIndices);
  return (x) => {
    const own = {...run, pool: [x], random: new Random(seed)};
    return range(3).reduce((h) => own.random.pick(kinds)(h, own), x);
  };
}

const ALL = {
  ...PURE,
  noise: (x) => tf.add(x, wasmgrad.random.uniform([WIDTH])),
  unique: (x) => tf.add(x, tf.unique(tf.sign(x)).values.size),
  keep(x, {state}) {
    if (!state.isOn) return x;
    state.kept.dispose();
    state.kept = tf.keep(tf.tanh(x));
    return x;
  },
  dispose(x) {
    const temporary = tf.abs(x);
    return [tf.sin(temporary), temporary.dispose()][0];
  },
  tidy: (x, run) => tf.tidy(() => innerOf(run)(x)),
  assign(x, {random, variables, state}) {
    const [variable, other] = random.shuffle(variables);
    const before = tf.clone(variable);
    variable.assign(random.pick([x, other, state.kept]));
    if (random.chance() && state.isOn) other.assign(before);
    return random.chance() ? before : tf.neg(variable);
  },
  newVariable(x) {
    const variable = tf.variable(tf.neg(x));
    variable.assign(tf.sin(variable));
    return [tf.clone(variable), variable.dispose()][0];
  },
  caught(x, {random, state, variables}) {
    const fail = random.pick([
      () => tf.gather(x, [state.isOn ? WIDTH : 0]),
      () => tf.gather(x, tf.add(tf.argMax(x), tf.scalar(state.count, 'int32'))),
      () => tf.reshape(x, [state.isOn ? WIDTH : 2]),
    ]);
    try {
      variables[0].assign(tf.sin(x));
      return tf.add(x, fail());
    } catch {
      return tf.neg(x);
    }
  },
  thrown(x, {state}) {
    if (state.count === 3 && state.isOn) throw new Error('thrown by the program');
    return x;
  },
  nested(x, run) {
    run.state.inner = innerOf(run);
    return run.nested(x);
  },
  gradient: (x, run) => tf.tanh(slopeOf(innerOf(run), x)),
  checkpoint: (x, run) => tf.tanh(slopeOf(wasmgrad.checkpoint(innerOf(run)), x)),
  minimize(x, {optimizer, random, variables}) {
    const variable = random.pick(variables);
    optimizer.minimize(() => tf.sum(tf.maximum(variable, x)), false, [variable]);
    return x;
  },
};

const slopeOf = (f, x) => tf.grad((v) => tf.maximum(f(v), v))(tf.clone(x));

/** Runs the program with this seed under `compile`, and returns all that each call has given. */
export function outcomesOf(seed, compile, calls = 14) {
  const variables = range(3).map(() => tf.tidy(() => tf.variable(tf.ones([WIDTH]))));
  const state = {numbers: [1, 0.5, 0], count: 1, isOn: false, kept: tf.ones([WIDTH])};
  const optimizer = tf.train.adam(0.125);
  const nested = compile((x) => state.inner(x));
  const f = compile((x) => {
    const run = {random: new Random(seed), pool: [x], state, variables, optimizer, nested};
    for (let count = run.random.int(2, 10); count > 0; count--) {
      const step = run.random.pick(Object.values(ALL));
      run.pool.push(step(run.random.pick(run.pool.slice(-3)), run));
    }
    return [run.pool.at(-1), run.random.pick(run.pool)];
  });

  const random = new Random(`${seed} changes`);
  wasmgrad.random.seed(1);
  const outcomes = range(calls).map((call) => {
    // The first calls are alike, so that there is a program that could go stale.
    const changes = () => call > 3 && random.chance(0.25);
    if (changes()) state.numbers[random.int(0, 2)] = random.pick(NUMBERS);
    if (changes()) state.count = random.int(1, 3);
    if (changes()) state.isOn = !state.isOn;
    if (changes()) optimizer.learningRate /= 2;
    let results;
    tf.tidy(() => {
      try {
        results = f(toTensor(random.floats([WIDTH]))).map(toArray);
      } catch (error) {
        if (error.message !== 'thrown by the program') throw error;
      }
    });
    return [results, [...variables, state.kept].map(toArray), optimizer.iterations];
  });
  for (const part of [f, nested, optimizer, state.kept, ...variables]) part.dispose();
  return outcomes;
}
