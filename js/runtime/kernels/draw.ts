// Draws a tensor on a canvas, for tf.browser.draw.
import type {TensorInfo} from '@tensorflow/tfjs-core';

import {required} from './glue.js';
import type {GlueKernels} from './glue.js';

interface DrawAttrs {
  canvas?: HTMLCanvasElement;
  options?: {
    imageOptions?: {alpha?: number};
    contextOptions?: {contextType?: string; contextAttributes?: CanvasRenderingContext2DSettings};
  };
}

/** Grey, RGB or RGBA values as RGBA bytes. Floats span [0, 1], and integers [0, 255]. */
function toRgba(
  {shape, dtype}: TensorInfo,
  values: ArrayLike<number>,
  alpha: number,
): Uint8ClampedArray<ArrayBuffer> {
  const depth = shape.at(2) ?? 1;
  const most = dtype === 'float32' ? 1 : 255;
  const bytes = new Uint8ClampedArray(4 * shape[0] * shape[1]).fill(Math.round(255 * alpha));
  for (let at = 0, from = 0; at < bytes.length; at += 4, from += depth) {
    for (let channel = 0; channel < Math.max(depth, 3); channel++) {
      const value = values[depth === 1 ? from : from + channel];
      if (value < 0 || value > most) {
        throw new Error(`${dtype} pixels must be in the range [0 - ${most}], but one is ${value}`);
      }
      bytes[at + channel] = Math.round(value * (255 / most));
    }
  }
  return bytes;
}

export const drawKernels: GlueKernels = {
  Draw: () => (backend, inputs, attrs) => {
    const image = required(inputs, 'image');
    const {shape, dtype} = image;
    if (shape.length < 2 || shape.length > 3 || ![1, 3, 4].includes(shape.at(2) ?? 1)) {
      throw new Error(`image must have 1, 3 or 4 channels, but has shape [${shape.join()}]`);
    }
    if (dtype !== 'float32' && dtype !== 'int32') {
      throw new Error(`image must be float32 or int32, but is ${dtype}`);
    }
    const {canvas, options} = attrs as DrawAttrs;
    const {contextType = '2d', contextAttributes} = options?.contextOptions ?? {};
    if (contextType !== '2d') throw new Error(`the context type ${contextType} is not supported`);
    const context = canvas?.getContext?.('2d', contextAttributes);
    if (!canvas || !context) throw new Error('Could not get the context with 2d type.');

    const values = backend.readSync(image.dataId) as ArrayLike<number>;
    const bytes = toRgba(image, values, options?.imageOptions?.alpha ?? 1);
    [canvas.height, canvas.width] = shape;
    if (bytes.length > 0) context.putImageData(new ImageData(bytes, shape[1], shape[0]), 0, 0);
    return [];
  },
};
