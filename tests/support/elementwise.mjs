// Builds the op table's rows for elementwise kernels.
import {array, floats, ints, ones, range, strings, zip} from './arrays.mjs';

export const INT_MIN = -(2 ** 31);
export const INT_MAX = 2 ** 31 - 1;
const INT_EDGES = [INT_MIN, INT_MIN + 1, -7, -2, -1, 0, 1, 2, 7, 2 ** 24 + 1, INT_MAX];
export const FLOAT_EDGES = [-Infinity, -2.5, -1, -0.5, 0, 0.5, 1, 1.5, 2, 6, Infinity, NaN];

export const FUSED = 'a fused gradient kernel, which higher orders do not call';

/** The first of these dtypes that an array has. */
export const commonDtype = (...arrays) =>
  ['complex64', 'float32', 'int32', 'bool', 'string'].find((dtype) =>
    arrays.some((x) => x.dtype === dtype),
  );

/** A number or BigInt as the dtype stores it: int32 wraps, and bool tests for non-zero. */
function stored(value, dtype) {
  if (dtype === 'float32') return value;
  if (dtype === 'bool') return Number(Number(value) !== 0);
  return Number(BigInt.asIntN(32, typeof value === 'bigint' ? value : BigInt(Math.trunc(value))));
}

/** Inputs that broadcast to every combination of the values. */
export function combinations(names, values, dtype) {
  const along = (axis) => range(names.length).map((i) => (i === axis ? values.length : 1));
  return Object.fromEntries(names.map((name, axis) => [name, array(along(axis), values, dtype)]));
}

/**
 * The row of a kernel whose output element is f(input elements..., attrs).
 *
 *   domains   by input name: the [low, high] of float samples
 *   dtypes    what samples draw from
 *   output    the result's dtype, or 'common' to keep that of the inputs
 *   exact     f on BigInts, where doubles would lose digits of an integer result
 *   edges     false to leave out the cases of infinities, NaN, kinks and ties
 *   attrs     (random) => attributes, and `edgeAttrs` those of the edge cases
 */
export function elementwise(kernel, domains, f, options = {}) {
  const {dtypes = ['float32'], output = 'float32', exact, edges = true, ...rest} = options;
  const {attrs, edgeAttrs, cases = [], bad = [], ...fields} = rest;
  const names = Object.keys(domains);
  const inputsOf = (make) => Object.fromEntries(names.map((name, i) => [name, make(name, i)]));
  const edgeCases = [
    ...(edges && dtypes.includes('float32') ? [combinations(names, FLOAT_EDGES, 'float32')] : []),
    ...(edges && dtypes.includes('int32') ? [combinations(names, INT_EDGES, 'int32')] : []),
  ];
  const filler = (...shape) => array(shape, ones(...shape).data, dtypes[0]);
  const refusals = [
    {inputs: inputsOf((_, i) => (i === 0 ? undefined : filler(1))), error: /is missing/},
    {inputs: inputsOf(() => array([1], [[1, 1]], 'complex64')), error: /must be .* but is complex/},
    {inputs: inputsOf((_, i) => (i === 0 ? strings(['a']) : filler(1))), error: /string/},
  ];
  if (names.length > 1) {
    refusals.push({inputs: inputsOf((_, i) => filler(2 + i)), error: /broadcast/});
  }
  return {
    kernel,
    sample(random) {
      const shape = random.shape();
      const inputs = inputsOf((name) => {
        const [own, dtype] = [random.broadcastable(shape), random.pick(dtypes)];
        return dtype === 'float32'
          ? random.floats(own, ...domains[name])
          : random.array(own, dtype);
      });
      return {inputs, attrs: attrs?.(random)};
    },
    reference(inputs, given) {
      const arrays = names.map((name) => inputs[name]);
      const dtype = output === 'common' ? commonDtype(...arrays) : output;
      const element = (...values) =>
        exact && dtype !== 'float32' ? exact(...values.map(BigInt)) : f(...values, given);
      return zip(arrays, (...values) => stored(element(...values), dtype), dtype);
    },
    cases: [...edgeCases.map((inputs) => ({inputs, attrs: edgeAttrs})), ...cases],
    bad: [
      ...refusals
        .filter((_, i) => i !== 1 || !options.takesComplex)
        .map((call) => ({...call, attrs: edgeAttrs})),
      ...bad,
    ],
    ...fields,
  };
}

export const REALS = ['float32', 'float32', 'float32', 'float32', 'int32', 'bool'];

/** The options of a kernel that keeps the dtype of its real inputs. */
export const KEEPS_DTYPE = {dtypes: REALS, output: 'common'};

/** A case whose inputs and result are vectors of one dtype. */
export function vectors(inputs, expected, dtype = 'float32') {
  const vector = dtype === 'int32' ? ints : floats;
  const named = Object.entries(inputs).map(([name, values]) => [name, vector(values)]);
  return {inputs: Object.fromEntries(named), expected: vector(expected)};
}
