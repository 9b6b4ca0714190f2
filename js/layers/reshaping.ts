// Cropping, padding and upsampling in one and three dimensions. tfjs has them in two.
import * as tf from '@tensorflow/tfjs-core';

import {define} from './definition.js';
import * as option from './options.js';
import {repeat} from './ops/movement.js';
import {check, mapAxes, mapSize, show, spatialAxes} from './shapes.js';
import type {Shape} from './shapes.js';

type Margins = number | (number | number[])[];

const isMargin = (n: unknown): boolean => n === 0 || option.isCount(n);
const isPair = (pair: unknown): boolean => isMargin(pair) || option.isListOf(pair, isMargin, 2);

/** How much comes before and after along each axis. One number may stand for two or for all. */
const margins = (rank: number) =>
  option.optional(
    option.required<Margins>(
      `an integer >= 0, or ${rank === 1 ? 'a pair of them' : `${rank} such integers or pairs`}`,
      (given) =>
        rank === 1 ? isPair(given) : isMargin(given) || option.isListOf(given, isPair, 3),
    ),
    1,
  );

function pairAt(given: Margins, rank: number, i: number): [number, number] {
  const pair = rank === 1 || typeof given === 'number' ? given : given[i];
  return (typeof pair === 'number' ? [pair, pair] : pair) as [number, number];
}

/** The margins of every axis of the input, also those of the batch and the channels. */
const allPairs = (layer: {dataFormat: string}, given: Margins, rank: number) =>
  mapAxes(Array<[number, number]>(rank + 2).fill([0, 0]), spatialAxes(layer, rank), (_, i) =>
    pairAt(given, rank, i),
  );

const grown = <T extends Shape>(shape: T, pairs: [number, number][], sign: 1 | -1): T =>
  shape.map((size, i) => mapSize(size, (n) => n + sign * (pairs[i][0] + pairs[i][1]))) as T;

export const cropping = (rank: 1 | 3) =>
  define({
    className: `Cropping${rank}D`,
    options: {cropping: margins(rank), dataFormat: option.dataFormat},
    rank: rank + 2,
    outputShape(layer, [shape]) {
      const rest = grown(shape, allPairs(layer, layer.cropping, rank), -1);
      const remains = rest.slice(1).every((size) => size === null || size > 0);
      check(remains, `the option cropping leaves nothing of the shape ${show(shape)}`);
      return rest;
    },
    call(layer, [x]) {
      const pairs = allPairs(layer, layer.cropping, rank);
      const starts = pairs.map(([before]) => before);
      return tf.slice(x, starts, grown(x.shape, pairs, -1));
    },
  });

export const zeroPadding = (rank: 1 | 3) =>
  define({
    className: `ZeroPadding${rank}D`,
    options: {padding: margins(rank), dataFormat: option.dataFormat},
    rank: rank + 2,
    outputShape: (layer, [shape]) => grown(shape, allPairs(layer, layer.padding, rank), 1),
    call: (layer, [x]) => tf.pad(x, allPairs(layer, layer.padding, rank)),
  });

export const upSampling = (rank: 1 | 3) =>
  define({
    className: `UpSampling${rank}D`,
    options: {size: option.optional(option.sizes(rank), 2), dataFormat: option.dataFormat},
    rank: rank + 2,
    outputShape: (layer, [shape]) =>
      mapAxes(shape, spatialAxes(layer, rank), (size, i) =>
        mapSize(size, (n) => n * layer.size[i]),
      ),
    call: (layer, [x]) =>
      spatialAxes(layer, rank).reduce((y, axis, i) => repeat(y, layer.size[i], axis), x),
  });
