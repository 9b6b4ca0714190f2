// The stock layers that need help to be replayed. Each entry runs the layer's own `call`.
import {dispose} from '@tensorflow/tfjs-core';
import type {Tensor, TensorContainer} from '@tensorflow/tfjs-core';

import {random} from '../random/index.js';
import type {Run} from './run.js';

export interface Layer {
  stddev: number;
  rate: number;
  cell: {dropoutMask?: TensorContainer; recurrentDropoutMask?: TensorContainer};
}

type Wrapper = (run: Run, layer: Layer, call: () => unknown) => unknown;

/** An upload of random numbers does not show their distribution, so the layer must say it. */
const drawing =
  (draw: (layer: Layer, shape: number[]) => Tensor): Wrapper =>
  (run, layer, call) => {
    run.layerDraw = (shape) => draw(layer, shape);
    try {
      return call();
    } finally {
      run.layerDraw = undefined;
    }
  };

/** These layers keep their dropout masks until their next call, but never use them again. */
const droppingMasks: Wrapper = (_, {cell}, call) => {
  try {
    return call();
  } finally {
    dispose([cell.dropoutMask, cell.recurrentDropoutMask]);
    cell.dropoutMask = cell.recurrentDropoutMask = undefined;
  }
};

/** It reads a tensor only to check its input, and throws if the check fails. */
const checking: Wrapper = ({recorder}, _, call) => {
  if (!recorder) return call();
  recorder.readsAreConditions = true;
  try {
    return call();
  } finally {
    recorder.readsAreConditions = false;
  }
};

/** By class name. */
export const LAYER_WRAPPERS: Record<string, Wrapper> = {
  AlphaDropout: drawing((_, shape) => random.uniform(shape)),
  CategoryEncoding: checking,
  ConvLSTM2D: droppingMasks,
  GaussianDropout: drawing(({rate}, shape) =>
    random.normal(shape, 1, Math.sqrt(rate / (1 - rate))),
  ),
  GaussianNoise: drawing(({stddev}, shape) => random.normal(shape, 0, stddev)),
  GRU: droppingMasks,
  LSTM: droppingMasks,
  SimpleRNN: droppingMasks,
};
