// Turns a legal call into one that is probably not. A mutant is {inputs, attrs, illegal}; `illegal`
// names a breach that the kernel must refuse. Any other mutant may have a result.
import {array, NDArray, range, sizeOf} from '../support/arrays.mjs';
import {Disposed} from '../support/probe.mjs';
import {declarationOf, DTYPES} from './registry.mjs';

const MAX = 2 ** 31 - 1;
/** Enough for kernels to share their work out, and to take their tuned paths. */
const MOST_ELEMENTS = 50_000;

const SMALL = [-3, -2, -1, -1, 0, 0, 1, 1, 2, 3, 4, 5, 7, 16, 17, 33];
// 46341 squared, and 1291 cubed, are the first such powers above MAX.
const HUGE = [1291, 46341, 65536, 2 ** 24 + 1, 2 ** 29, 2 ** 30, MAX - 3, MAX - 1, MAX, MAX];
const INTEGERS = [...SMALL, ...HUGE, -65536, -(2 ** 30), -MAX, -MAX - 1];
const FLOATS = [NaN, NaN, Infinity, -Infinity, -0, 0.5, -1.5, 1e-40, 3e38, -3e38, 2 ** 31, 2 ** 32];
const LENGTHS = [0, 0, 1, 1, 2, 3, 4, 7, 8, 16, 17, 31, 64, 67, 129, 300, 1025];
const WORDS = [
  ...['', 'nonsense', 'same', 'valid', 'floor', 'ceil', 'round', 'NHWC', 'NCHW', 'NDHWC', 'NCDHW'],
  ...['relu', 'prelu', 'leakyrelu', 'reflect', 'symmetric', 'wrap', 'nearest', 'bilinear'],
  ...DTYPES,
];

function otherNumber(random, value) {
  if (typeof value === 'number' && random.chance(0.3)) return value + random.pick([-2, -1, 1, 2]);
  return random.pick(random.chance(0.8) ? INTEGERS : FLOATS);
}

function editList(random, list, other) {
  const at = random.int(0, list.length - 1);
  if (list.length === 0) return [other(0)];
  if (random.chance(0.65)) return list.with(at, other(list[at]));
  const same = other(list[at]);
  return random.pick([
    () => list.map(() => same),
    () => list.map(other),
    () => list.toSpliced(at, 1),
    () => list.toSpliced(at, 0, list[at]),
    () => random.shuffle(list),
  ])();
}

function otherAttribute(random, value) {
  if (random.chance(0.12)) {
    const long = range(random.pick([16, 17, 1100])).fill(1);
    return random.pick([undefined, undefined, null, true, [], [value], [[[1]]], {}, ['1'], long]);
  }
  if (Array.isArray(value)) return editList(random, value, (item) => otherAttribute(random, item));
  if (typeof value === 'boolean' && random.chance(0.8)) return !value;
  if (typeof value === 'string' && random.chance(0.4)) {
    return editList(random, [...value], () => random.pick([...'ijk,->.(\\é\0'])).join('');
  }
  if (random.chance(typeof value === 'string' ? 0.7 : 0.04)) return random.pick(WORDS);
  if (random.chance(0.1)) return range(random.int(1, 4)).map(() => otherNumber(random, value));
  return otherNumber(random, value);
}

/** The same values, repeated, so that indices stay plausible. A shape too large is made empty. */
function reshaped(random, x, wanted) {
  const tooLarge = sizeOf(wanted) > MOST_ELEMENTS / (x.dtype === 'string' ? 100 : 1);
  const shape = tooLarge ? wanted.with(random.int(0, wanted.length - 1), 0) : wanted;
  const size = sizeOf(shape);
  let data = x.size > 0 ? x.data : random.array([3], x.dtype).data;
  while (data.length < size) data = data.concat(data);
  return array(shape, data.slice(0, size), x.dtype);
}

function otherShape(random, shape) {
  if (random.chance(0.08)) return [...range(random.int(10, 17)).fill(1), ...shape].slice(-17);
  if (random.chance(0.1)) return random.pick([[], [0], [1], [0, 2 ** 31], [MAX, 0, MAX]]);
  const other = (n) =>
    random.pick([Math.max(n - 1, 0), n + 1, random.pick(LENGTHS), random.pick([0, ...HUGE])]);
  return editList(random, shape, other);
}

function otherValues(random, x) {
  const other = {
    float32: () => random.pick(random.chance() ? FLOATS : INTEGERS),
    int32: (value) => otherNumber(random, value) | 0,
    bool: (value) => 1 - value,
    complex64: () => [random.pick(FLOATS), random.pick(FLOATS)],
    string: () => random.pick(WORDS),
  }[x.dtype];
  const data = x.size > 0 ? editList(random, x.data, other) : [];
  return data.length === x.size ? array(x.shape, data, x.dtype) : x;
}

const mapEntries = (object, f) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, f(value, name)]));

const tensorsOf = ({inputs}) =>
  Object.values(inputs)
    .flat()
    .filter((x) => x instanceof NDArray);

/** Makes a mutation from change(random, x, declared) => [replacement, illegal], for one input. */
const ofInput = (change) => (random, call, kernel) => {
  const x = random.pick(tensorsOf(call));
  if (!x) return call;
  const name = Object.keys(call.inputs).find((key) => [call.inputs[key]].flat().includes(x));
  const [replacement, illegal] = change(random, x, declarationOf(kernel).input(name));
  const swap = (value) => (value === x ? replacement : value);
  const given = call.inputs[name];
  const inputs = {...call.inputs, [name]: Array.isArray(given) ? given.map(swap) : swap(given)};
  return {...call, inputs, illegal};
};

/** Changes one length wherever it occurs, which gets past the checks that shapes agree. */
function stretch(random, call, lengths) {
  const from = random.pick(tensorsOf(call).flatMap((x) => x.shape));
  const to = random.pick(lengths);
  const swap = (n) => (n === from ? to : n);
  const inInput = (x) => {
    if (Array.isArray(x)) return x.map(inInput);
    return x instanceof NDArray && x.shape.includes(from)
      ? reshaped(random, x, x.shape.map(swap))
      : x;
  };
  const inAttribute = (value, name) =>
    /shape|size/i.test(name) && Array.isArray(value) ? value.map(swap) : value;
  return {inputs: mapEntries(call.inputs, inInput), attrs: mapEntries(call.attrs, inAttribute)};
}

function changeAttribute(random, call, kernel) {
  const name = random.pick([...declarationOf(kernel).attributes, ...Object.keys(call.attrs)]);
  if (name === undefined) return stretch(random, call, LENGTHS);
  return {...call, attrs: {...call.attrs, [name]: otherAttribute(random, call.attrs[name])}};
}

/** Lists of tensors grow, shrink or stop being lists. */
function changeList(random, call, kernel) {
  const edit = (list) => editList(random, list, () => random.pick(list));
  if (0 in call.inputs) return {...call, inputs: {...edit(Object.values(call.inputs))}};
  const name = Object.keys(call.inputs).find((key) => Array.isArray(call.inputs[key]));
  if (!name) return changeAttribute(random, call, kernel);
  const list = call.inputs[name];
  return {...call, inputs: {...call.inputs, [name]: random.chance(0.9) ? edit(list) : list[0]}};
}

const changeShape = ofInput((random, x) => [reshaped(random, x, otherShape(random, x.shape))]);
const changeValues = ofInput((random, x) => [otherValues(random, x)]);

/** These keep every input a live tensor of its dtype, so several can follow one another. */
const BENDS = [
  ...range(5).fill(changeAttribute),
  ...range(3).fill(changeShape),
  ...range(3).fill(changeValues),
  changeList,
  (random, call) => stretch(random, call, LENGTHS),
  (random, call) => stretch(random, stretch(random, call, LENGTHS), LENGTHS),
  (random, call) => stretch(random, stretch(random, call, [0]), HUGE),
];

const changeDtype = ofInput((random, x, declared) => {
  const dtype = random.pick(DTYPES);
  return [random.array(x.shape, dtype), declared?.dtypes.includes(dtype) === false && 'its dtype'];
});

const BREAKS = [
  changeDtype,
  changeDtype,
  ofInput((random, x, declared) => [
    random.pick([undefined, null]),
    declared?.required && 'a missing input',
  ]),
  ofInput((random, x, declared) => [
    new Disposed(x.shape, x.data, x.dtype),
    declared && 'a disposed tensor',
  ]),
  ofInput((random, x, declared) => [random.pick([7, 'x', {}]), declared && 'no tensor']),
];

export function mutate(random, {inputs, attrs = {}}, kernel) {
  let call = {inputs: {...inputs}, attrs};
  const broken = random.chance(0.12);
  for (let bends = broken ? 0 : random.pick([1, 1, 1, 2, 2, 3]); bends > 0; bends--) {
    call = random.pick(BENDS)(random, call, kernel);
  }
  return broken ? random.pick(BREAKS)(random, call, kernel) : call;
}
