// What the patches of the layers with one input share.
import {tidy, transpose} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {listOf} from '../training/types.js';
import type {CallArguments, OneOrMore} from '../training/types.js';
import type {Configurable, Registered} from './options.js';

/** A size that is not known yet is null. */
export type Shape = (number | null)[];

export interface StockLayer extends Configurable {
  readonly dataFormat?: string;
  /** Marks a layer that was trained with tfjs's own forward pass, and must keep it. */
  readonly legacy?: boolean;
  build(shape: Shape): void;
  call(inputs: OneOrMore<Tensor>, kwargs?: CallArguments): Tensor;
  computeOutputShape(shape: Shape): Shape;
}

/**
 * The member `call`, which runs `compute` in a scope. Where that returns undefined, tfjs's own
 * method is right, and runs in its place.
 */
export function calling<T extends StockLayer>(
  stock: T,
  compute: (layer: T, x: Tensor, kwargs: CallArguments) => Tensor | undefined,
): Pick<StockLayer, 'call'> {
  return {
    call(this: T, inputs, kwargs = {}) {
      const xs = listOf(inputs);
      const y = xs.length === 1 ? tidy(() => compute(this, xs[0], kwargs)) : undefined;
      return y ?? stock.call.call(this, inputs, kwargs);
    },
  };
}

/** The class of an activation. `Base` is that of one of tfjs's. */
export const activationClass = (
  Base: Registered[0],
  className: string,
  formula: (x: Tensor) => Tensor,
): Registered[0] =>
  class Activation extends Base {
    static className = className;

    apply(x: Tensor): Tensor {
      return tidy(() => formula(x));
    }
  };

/** A stand-in for an object with other values in some fields, to run one of tfjs's methods on. */
export const withFields = <T extends object>(object: T, fields: object): T =>
  Object.create(object, Object.getOwnPropertyDescriptors(fields)) as T;

export const isChannelsFirst = (layer: {dataFormat?: unknown}): boolean =>
  layer.dataFormat === 'channelsFirst';

export const channelAxis = (layer: {dataFormat?: unknown}): number =>
  isChannelsFirst(layer) ? 1 : -1;

/** A copy of a shape with another size along one axis, which may be negative. */
export const withSize = <T>(shape: T[], axis: number, size: T): T[] =>
  shape.map((old, i) => (i === axis || i === axis + shape.length ? size : old));

/** A copy of a list in which one item has moved. Both positions may be negative. */
export function moved<T>(list: T[], from: number, to: number): T[] {
  const copy = [...list];
  copy.splice(to < 0 ? to + list.length : to, 0, ...copy.splice(from, 1));
  return copy;
}

export function moveAxis(x: Tensor, from: number, to: number): Tensor {
  return (from - to) % x.rank === 0 ? x : transpose(x, moved([...x.shape.keys()], from, to));
}
