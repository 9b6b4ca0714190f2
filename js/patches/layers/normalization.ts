// Batch and layer normalisation. tfjs's own `call` still serves a batch norm that is not training.
import {
  backend_util,
  batchNorm,
  broadcastTo,
  div,
  maximum,
  mul,
  reshape,
  squaredDifference,
  sub,
  sum,
  transpose,
  util,
} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {BATCH_NORM, LAYER_NORM, RECTIFIERS} from '../../autodiff/composites/norms.js';
import type {Rectifier} from '../../autodiff/composites/norms.js';
import {reshaped} from '../../autodiff/rule.js';
import {runComposite} from '../../ops/run-composite.js';
import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import {float} from '../training/losses.js';
import type {Mask, TensorFunction, Weight} from '../training/types.js';
import {calling, moveAxis} from './layer.js';
import type {StockLayer} from './layer.js';
import {spread} from './masks.js';
import {keeping} from './options.js';

interface Normalization extends StockLayer {
  readonly epsilon: number;
  readonly gamma?: Weight | null;
  readonly beta?: Weight | null;
}

interface BatchNormalization extends Normalization {
  /** Keras 2 saves it as a list of one. */
  readonly axis: number | [number];
  readonly momentum: number;
  readonly trainable: boolean;
  readonly takesRectifier?: boolean;
  readonly movingMean: Weight;
  readonly movingVariance: Weight;
}

interface LayerNormalization extends Normalization {
  readonly axis: number[];
  readonly gammaConstraint?: TensorFunction;
  readonly betaConstraint?: TensorFunction;
}

const rectified = (y: Tensor, rectifier?: Rectifier): Tensor =>
  rectifier ? RECTIFIERS[rectifier](y) : y;

const rowsOf = (x: Tensor): Tensor => reshape(x, [-1, x.shape.at(-1)!]);

function normalizeWith(layer: BatchNormalization, x: Tensor, mean: Tensor, variance: Tensor) {
  const {beta, gamma, epsilon} = layer;
  return batchNorm(rowsOf(x), mean, variance, beta?.read(), gamma?.read(), epsilon);
}

/** The result, the mean and the variance, where each element counts by its weight. */
function normalizeWeighted(layer: BatchNormalization, x: Tensor, weights: Tensor): Tensor[] {
  const rows = rowsOf(x);
  const shares = div(weights, maximum(sum(weights, 0), 1));
  const mean = sum(mul(rows, shares), 0);
  const variance = sum(mul(squaredDifference(rows, mean), shares), 0);
  return [normalizeWith(layer, x, mean, variance), mean, variance];
}

function trainBatch(layer: BatchNormalization, x: Tensor, mask: Mask, rectifier?: Rectifier) {
  const axis = Number(layer.axis);
  const channelsLast = moveAxis(float(x), axis, -1);
  let y: Tensor, moments: Tensor[];
  if (mask) {
    const weights = rowsOf(moveAxis(broadcastTo(spread(mask, x), x.shape), axis, -1));
    [y, ...moments] = normalizeWeighted(layer, channelsLast, weights);
    y = rectified(reshape(y, channelsLast.shape), rectifier);
  } else {
    const inputs = {x: channelsLast, scale: layer.gamma?.read(), offset: layer.beta?.read()};
    const attrs = {epsilon: layer.epsilon, activation: rectifier};
    [y, ...moments] = runComposite(BATCH_NORM, inputs, attrs, 3);
  }
  [layer.movingMean, layer.movingVariance].forEach((weight, i) => {
    const average = weight.read();
    average.assign(sub(average, mul(sub(average, moments[i]), 1 - layer.momentum)));
  });
  return moveAxis(y, -1, axis);
}

/** For a rank that tfjs refuses. */
function inferBatch(layer: BatchNormalization, x: Tensor): Tensor {
  const axis = Number(layer.axis);
  const channelsLast = moveAxis(x, axis, -1);
  const y = normalizeWith(
    layer,
    channelsLast,
    layer.movingMean.read(),
    layer.movingVariance.read(),
  );
  return moveAxis(reshape(y, channelsLast.shape), -1, axis);
}

/** The normalised axes go to the end, where they become one. */
function normalizeLayer({axis, beta, gamma, epsilon}: LayerNormalization, x: Tensor): Tensor {
  const axes = [...x.shape.keys()];
  const kept = axes.filter((i) => !axis.includes(i));
  const order = [...kept, ...axes.filter((i) => axis.includes(i))];
  const isInOrder = util.arraysEqual(order, axes);
  const moved = isInOrder ? x : transpose(x, order);
  const length = util.sizeFromShape(moved.shape.slice(kept.length));
  const [scale, offset] = [gamma, beta].map((w) => (w ? reshaped(w.read(), [length]) : undefined));
  const rows = reshaped(float(moved), [...moved.shape.slice(0, kept.length), length]);
  const y = reshaped(runComposite(LAYER_NORM, {x: rows, scale, offset}, {epsilon})[0], moved.shape);
  return isInOrder ? y : transpose(y, backend_util.getUndoAxesPermutation(order));
}

export const normalizationPatches: Patch[] = [
  patch<BatchNormalization>({
    name: 'batch-normalization',
    reason:
      'A frozen batch norm uses the statistics of the batch, and overwrites its moving ones. Padding counts in the statistics. Rank 5 is refused, and so is training without `scale` or `center`. Training takes many kernels.',
    target: 'BatchNormalization',
    probe: has('call'),
    replace: (stock) => ({
      ...calling(stock, (layer, x, kwargs) => {
        const rectifier = kwargs.rectifier as Rectifier | undefined;
        if (kwargs.training && layer.trainable) {
          return trainBatch(layer, x, kwargs.mask as Mask, rectifier);
        }
        const y = x.rank > 4 ? inferBatch(layer, x) : stock.call.call(layer, x, {training: false});
        return rectified(y, rectifier);
      }),
      get takesRectifier() {
        return true;
      },
    }),
  }),

  patch<LayerNormalization>({
    name: 'layer-normalization',
    reason:
      'Layer normalisation refuses rank 5, ignores its constraints, and takes dozens of kernels.',
    target: 'LayerNormalization',
    probe: has('build', 'call'),
    replace: (stock) => ({
      ...keeping(stock, {betaConstraint: null, gammaConstraint: null}),
      ...calling(stock, normalizeLayer),
      build(shape) {
        stock.build.call(this, shape);
        for (const name of ['beta', 'gamma'] as const) {
          Object.assign(this[name] ?? {}, {constraint: this[`${name}Constraint`] ?? null});
        }
      },
    }),
  }),
];
