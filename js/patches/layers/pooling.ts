// The options of pooling layers that tfjs lacks.
import {reshape} from '@tensorflow/tfjs-core';

import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import {calling, channelAxis, isChannelsFirst, moveAxis, moved, withSize} from './layer.js';
import type {Shape, StockLayer} from './layer.js';
import {keeping} from './options.js';

interface Pooling extends StockLayer {
  readonly keepdims?: boolean;
}

/** The input's shape with 1 for each axis that is pooled. */
function keptShape<T extends Shape>(layer: Pooling, shape: T): T {
  const axis = channelAxis(layer);
  const pooled = shape.map((size, i) => (i === 0 ? size : 1));
  return withSize(pooled, axis, shape.at(axis)) as T;
}

export const poolingPatches: Patch[] = [
  patch<Pooling>({
    name: 'pooling-channels-first',
    reason: 'Pooling in one dimension ignores `dataFormat`.',
    target: ['AveragePooling1D', 'GlobalAveragePooling1D', 'GlobalMaxPooling1D', 'MaxPooling1D'],
    probe: has('call'),
    replace: (stock) => ({
      ...keeping(stock, {dataFormat: 'channelsLast'}),
      ...calling(stock, (layer, x, kwargs) =>
        isChannelsFirst(layer)
          ? moveAxis(stock.call.call(layer, moveAxis(x, 1, -1), kwargs), -1, 1)
          : undefined,
      ),
      computeOutputShape(shape) {
        const axis = channelAxis(this);
        return moved(stock.computeOutputShape.call(this, moved(shape, axis, -1)), -1, axis);
      },
    }),
  }),

  patch<Pooling>({
    name: 'pooling-keepdims',
    reason: 'Global pooling ignores `keepdims`.',
    target: [
      'GlobalAveragePooling1D',
      'GlobalAveragePooling2D',
      'GlobalMaxPooling1D',
      'GlobalMaxPooling2D',
    ],
    probe: has('call'),
    replace: (stock) => ({
      ...keeping(stock, {keepdims: false}),
      ...calling(stock, (layer, x, kwargs) =>
        layer.keepdims
          ? reshape(stock.call.call(layer, x, kwargs), keptShape(layer, x.shape))
          : undefined,
      ),
      computeOutputShape(shape) {
        return this.keepdims ? keptShape(this, shape) : stock.computeOutputShape.call(this, shape);
      },
    }),
  }),
];
