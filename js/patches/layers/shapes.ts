// Layers that join, crop or reshape their inputs.
import {concat} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import type {OneOrMore} from '../training/types.js';
import {listOf} from '../training/types.js';
import type {Shape, StockLayer} from './layer.js';

export const shapePatches: Patch[] = [
  patch<{axis: number; mergeFunction(inputs: Tensor[]): Tensor}>({
    name: 'concatenate-axis',
    reason: 'concatenate takes every negative axis for -1.',
    target: 'Concatenate',
    probe: has('mergeFunction'),
    replace: (stock) => ({
      mergeFunction(inputs) {
        return this.axis < 0 ? concat(inputs, this.axis) : stock.mergeFunction.call(this, inputs);
      },
    }),
  }),

  patch<{interpretAxes(...shapes: Shape[]): number[]}>({
    name: 'dot-axes',
    reason: 'dot refuses a pair of axes of which one is negative.',
    target: 'Dot',
    probe: has('interpretAxes'),
    replace: (stock) => ({
      interpretAxes(...shapes) {
        const axes = stock.interpretAxes.apply(this, shapes);
        return axes.map((axis, i) => (axis < 0 ? axis + shapes[i].length : axis));
      },
    }),
  }),

  patch<{assertInputCompatibility(inputs: OneOrMore<Tensor>): void}>({
    name: 'flatten-rank-2',
    reason: 'flatten refuses an input that is flat already.',
    target: 'Flatten',
    probe: has('assertInputCompatibility'),
    replace: (stock) => ({
      assertInputCompatibility(inputs) {
        if (listOf(inputs)[0].rank !== 2) stock.assertInputCompatibility.call(this, inputs);
      },
    }),
  }),

  patch<StockLayer>({
    name: 'reshape-unknown-size',
    reason: 'reshape leaves a size of -1 unknown, so no dense layer can follow it.',
    target: 'Reshape',
    probe: has('computeOutputShape'),
    replace: (stock) => ({
      computeOutputShape([batch, ...sizes]) {
        return [batch, ...stock.computeOutputShape.call(this, [1, ...sizes]).slice(1)];
      },
    }),
  }),

  patch<StockLayer>({
    name: 'cropping-unknown-size',
    reason: 'cropping2D turns an unknown height or width into a negative one.',
    target: 'Cropping2D',
    probe: has('computeOutputShape'),
    replace: (stock) => ({
      computeOutputShape(shape) {
        return stock.computeOutputShape.call(this, shape).map((size, i) => shape[i] && size);
      },
    }),
  }),
];
