// MultiHeadAttention, and GroupQueryAttention, in which several heads share their keys and values.
import * as tf from '@tensorflow/tfjs-core';

import {allOf, attentionCall, checkSequences, distances, masksOf, named} from './attention-call.js';
import {define, weightOf} from './definition.js';
import type {Call, Definition, Fields, WeightSpecs} from './definition.js';
import {kernelOf} from './einsum-dense.js';
import {repeat} from './ops/movement.js';
import * as option from './options.js';
import {axesIn, broadcast, check, indices, knownSize, product, show} from './shapes.js';
import type {Shape} from './shapes.js';

const COMMON = {
  dropout: option.optional(option.rate, 0),
  useBias: option.flag(true),
  useGate: option.flag(false),
  slidingWindow: option.optional(option.count),
  ...option.weightOptions('kernel', 'glorotUniform'),
  ...option.weightOptions('bias', 'zeros'),
  activityRegularizer: option.unsupported,
  seed: option.seed,
};
type Layer = Fields<typeof COMMON>;

/** All in which the two layers differ. */
interface Heads {
  readonly queries: number;
  readonly keys: number;
  readonly keyDim: number;
  readonly valueDim: number;
  /** The last axes of the output, and the axes to attend along, unless they are the defaults. */
  readonly outputShape?: number[] | null;
  readonly axes?: number[] | null;
  readonly isFromKeras2?: boolean;
}

/** The axes of an input that count as more samples, and those that count as steps. */
function layoutOf({axes}: Heads, rank: number): {samples: number[]; steps: number[]} {
  const steps = axesIn(axes ?? indices(rank - 1).slice(1), rank);
  check(!steps.includes(0) && !steps.includes(rank - 1), 'attentionAxes must be inner axes');
  return {samples: indices(rank - 1).filter((axis) => !steps.includes(axis)), steps};
}

const along = <T>(shape: T[], axes: number[]): T[] => axes.map((axis) => shape[axis]);

function scoresShape<T extends Shape>(heads: Heads, query: T, key: T): T {
  const {samples, steps} = layoutOf(heads, query.length);
  const leading = broadcast(along(query, samples), along(key, samples));
  return [...leading, heads.queries, ...along(query, steps), ...along(key, steps)] as T;
}

function weightsOf(layer: Layer, heads: Heads, shapes: ReturnType<typeof named<Shape>>) {
  const [query, value, key] = [shapes.query, shapes.value, shapes.key].map((shape) =>
    knownSize(shape, -1),
  );
  const dense = (name: string, from: number[], to: number[]): WeightSpecs => ({
    [`${name}/kernel`]: kernelOf(layer, [...from, ...to], product(from)),
    [`${name}/bias`]: layer.useBias && weightOf(layer, 'bias', to),
  });
  const result = [heads.queries, heads.valueDim];
  return {
    ...dense('query', [query], [heads.queries, heads.keyDim]),
    ...dense('key', [key], [heads.keys, heads.keyDim]),
    ...(layer.useGate && dense('gate', [query], result)),
    ...dense('value', [value], [heads.keys, heads.valueDim]),
    ...dense('attention_output', result, heads.outputShape ?? [query]),
  };
}

/** Multiplies the last `count` axes by a kernel, and adds its bias. */
function project(x: tf.Tensor, {weights}: Call, name: string, count = 1): tf.Tensor {
  const [kernel, bias] = [weights[`${name}/kernel`], weights[`${name}/bias`]];
  const inner = product(kernel.shape.slice(0, count));
  const y = tf.matMul(tf.reshape(x, [-1, inner]), tf.reshape(kernel, [inner, -1]));
  const shape = [...x.shape.slice(0, -count), ...kernel.shape.slice(count)];
  return tf.reshape(bias ? tf.add(y, tf.reshape(bias, [-1])) : y, shape);
}

/**
 * Which keys each query sees, in a shape that broadcasts to [samples, heads, queries, keys].
 * It is undefined if there is no mask, or if `causal` says it all.
 */
function visibility(layer: Layer, inputs: tf.Tensor[], call: Call, shape: number[], axes: number) {
  const {queryMask, valueMask, keyMask, attentionMask} = masksOf(inputs, call.masks, call.kwargs);
  const [queries, keys] = [inputs[0].shape[1]!, inputs[1].shape[1]!];
  const {slidingWindow} = layer;
  const isCausal = Boolean(call.kwargs.useCausalMask);
  const causal = isCausal && queries === keys && shape.length === 4;
  // As in Keras, a mask with too few axes lacks those just before the queries.
  const aligned = (mask: tf.Tensor): tf.Tensor => {
    const missing = Array<number>(Math.max(shape.length - mask.rank, 0)).fill(1);
    const sizes = [...mask.shape.slice(0, -2 * axes), ...missing, ...mask.shape.slice(-2 * axes)];
    check(
      sizes.length === shape.length && sizes.every((size, i) => size === 1 || size === shape[i]),
      `An attention mask of the shape ${show(mask.shape)} does not fit scores of ${show(shape)}`,
    );
    return tf.reshape(mask, sizes);
  };
  const masks = [
    queryMask && tf.expandDims(queryMask, -1),
    valueMask && tf.expandDims(valueMask, -2),
    keyMask && tf.expandDims(keyMask, -2),
    attentionMask,
    slidingWindow !== null && tf.less(tf.abs(distances(queries, keys)), slidingWindow),
  ];
  if (isCausal && (!causal || masks.some(Boolean))) {
    masks.push(tf.greaterEqual(distances(queries, keys), 0));
  }
  const mask = allOf(masks.map((each) => each && aligned(each)));
  if (!mask || shape.length === 4) return {mask, causal};
  const parts = [[0, -2 * axes - 1], [-2 * axes - 1, -2 * axes], [-2 * axes, -axes], [-axes]];
  const flat = parts.map(([from, to]) => product(shape.slice(from, to)));
  return {mask: tf.reshape(tf.broadcastTo(mask, shape), flat), causal};
}

/** The share that each query gives to each key. */
function scoresOf(q: tf.Tensor, k: tf.Tensor, mask: tf.Tensor | undefined): tf.Tensor {
  const logits = tf.matMul(tf.mul(q, q.shape[3]! ** -0.5), k, false, true);
  return tf.softmax(mask ? tf.where(mask, logits, -1e9) : logits);
}

function attend(layer: Layer, heads: Heads, inputs: tf.Tensor[], call: Call): tf.Tensor[] {
  const {query, value, key} = named(inputs, call.kwargs);
  const {samples, steps} = layoutOf(heads, query.rank);
  const shape = scoresShape(heads, query.shape, key.shape);
  const sampleShape = shape.slice(0, samples.length);
  const order = [...samples, query.rank - 1, ...steps, query.rank];
  /** To [samples, heads, steps, depth] */
  const split = (x: tf.Tensor, name: string): tf.Tensor => {
    const moved = tf.transpose(project(x, call, name), order);
    const [count, ...rest] = moved.shape.slice(samples.length);
    const whole = tf.broadcastTo(moved, [...sampleShape, count, ...rest]);
    const sizes = [product(sampleShape), count, product(rest.slice(0, -1)), rest.at(-1)!];
    return tf.reshape(whole, sizes);
  };
  const forEachQueryHead = (x: tf.Tensor): tf.Tensor =>
    heads.keys === heads.queries ? x : repeat(x, heads.queries / heads.keys, 1);
  const [q, k, v] = [split(query, 'query'), split(key, 'key'), split(value, 'value')];
  const {mask, causal} = visibility(layer, inputs, call, shape, steps.length);
  const wantsScores = Boolean(call.kwargs.returnAttentionScores);
  const drops = call.training && layer.dropout > 0;
  // A query that sees nothing takes the mean of all values. But Keras 3 gives it zeros wherever it
  // uses the plain formula, which it does in these cases, also to predict.
  const blindGetsZeros =
    !heads.isFromKeras2 && (wantsScores || layer.dropout > 0 || query.rank > 3);

  let y: tf.Tensor;
  const outputs: tf.Tensor[] = [];
  if (wantsScores || drops) {
    const length = q.shape[2]!;
    const seen = mask ?? (causal ? tf.greaterEqual(distances(length, length), 0) : undefined);
    let scores = scoresOf(q, forEachQueryHead(k), seen);
    if (mask && blindGetsZeros) scores = tf.mul(scores, tf.cast(mask, 'float32'));
    if (wantsScores) outputs.push(tf.reshape(scores, shape));
    if (drops) scores = tf.mul(scores, call.dropoutMask(scores.shape, layer.dropout));
    y = tf.matMul(scores, forEachQueryHead(v));
  } else {
    // This gives zeros to a query that sees nothing.
    y = call.nn.attention(q, k, v, {causal, mask});
    if (mask && !blindGetsZeros) {
      y = tf.where(tf.any(mask, -1, true), y, forEachQueryHead(tf.mean(v, 2, true)));
    }
  }

  const unfolded = [...sampleShape, heads.queries, ...along(query.shape, steps), heads.valueDim];
  y = tf.transpose(tf.reshape(y, unfolded), tf.backend_util.getUndoAxesPermutation(order));
  if (layer.useGate) y = tf.mul(y, tf.sigmoid(project(query, call, 'gate')));
  return [project(y, call, 'attention_output', 2), ...outputs];
}

/** The members of a definition that follow from the layer's heads. */
function withHeads<L extends Layer>(
  headsOf: (layer: L) => Heads,
): Omit<Definition<unknown, L>, 'className' | 'options'> {
  return {
    ...attentionCall,
    tensorArguments: ['queryMask', 'valueMask', 'keyMask', 'attentionMask'],
    weights: (layer, shapes, kwargs) => weightsOf(layer, headsOf(layer), named(shapes, kwargs)),
    outputShape(layer, shapes, kwargs) {
      const [heads, given] = [headsOf(layer), named(shapes, kwargs)];
      checkSequences(given);
      const scores = scoresShape(heads, given.query, given.key);
      const last = heads.outputShape ?? given.query.slice(-1);
      const output = [scores[0], ...given.query.slice(1, -1), ...last];
      return kwargs.returnAttentionScores ? [output, scores] : output;
    },
    call: (layer, inputs, call) => attend(layer, headsOf(layer), inputs, call),
  };
}

const MULTI_HEAD = {
  numHeads: option.count,
  keyDim: option.count,
  valueDim: option.optional(option.count),
  outputShape: option.optional(option.sizes()),
  attentionAxes: option.optional(option.axes),
  ...COMMON,
  // Only Keras 2 saves these.
  queryShape: option.ignored,
  keyShape: option.ignored,
  valueShape: option.ignored,
};

export const multiHeadAttention = define({
  className: 'MultiHeadAttention',
  options: MULTI_HEAD,
  ...withHeads((layer: Fields<typeof MULTI_HEAD>) => ({
    queries: layer.numHeads,
    keys: layer.numHeads,
    keyDim: layer.keyDim,
    valueDim: layer.valueDim ?? layer.keyDim,
    outputShape: layer.partialOutputShape,
    axes: layer.attentionAxes,
    isFromKeras2: layer.queryShape !== null,
  })),
});

const GROUPED = {
  headDim: option.count,
  numQueryHeads: option.count,
  numKeyValueHeads: option.count,
  ...COMMON,
};

export const groupQueryAttention = define({
  className: 'GroupedQueryAttention',
  options: GROUPED,
  rank: 3,
  ...withHeads((layer: Fields<typeof GROUPED>) => ({
    queries: layer.numQueryHeads,
    keys: layer.numKeyValueHeads,
    keyDim: layer.headDim,
    valueDim: layer.headDim,
  })),
  checkOptions: ({numQueryHeads, numKeyValueHeads}) =>
    check(numQueryHeads % numKeyValueHeads === 0, 'numKeyValueHeads must divide numQueryHeads'),
});
