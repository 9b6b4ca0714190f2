// Rows that decode an image with the entry /node.
import {stepTimer} from '../timing.mjs';

/** @typedef {import('../backend.mjs').Case} Case */
/** @typedef {import('../backend.mjs').Context} Context */

/**
 * Smooth shapes with some grain, which compress about as well as a photograph does.
 * @param {Context} context
 * @param {number} width
 * @param {number} height
 */
function picture({tf, uniform}, width, height) {
  const shapes = tf.image.resizeBilinear(uniform([height / 8, width / 8, 3], 20, 235), [
    height,
    width,
  ]);
  return /** @type {import('@tensorflow/tfjs').Tensor3D} */ (
    shapes.add(uniform([height, width, 1], -8, 8))
  );
}

/** @type {(width: number, height: number, ratio?: number) => Case} */
const jpeg = (width, height, ratio) => async (context) => {
  const {node} = context.loadNodeEntry();
  const file = await node.encodeJpeg(picture(context, width, height), 'rgb', 85);
  return stepTimer(context, () => node.decodeJpeg(file, 3, ratio), {unread: true});
};

/** @type {(width: number, height: number) => Case} */
const png = (width, height) => async (context) => {
  const {node} = context.loadNodeEntry();
  const file = await node.encodePng(picture(context, width, height));
  return stepTimer(context, () => node.decodePng(file, 3), {unread: true});
};

/** @type {Record<string, Case>} */
export const DECODING = {
  'jpeg/32x32': jpeg(32, 32),
  'jpeg/640x480': jpeg(640, 480),
  'jpeg/2048x1536': jpeg(2048, 1536),
  'jpeg/2048x1536-ratio-2': jpeg(2048, 1536, 2),
  'jpeg/2048x1536-ratio-8': jpeg(2048, 1536, 8),
  'png/32x32': png(32, 32),
  'png/640x480': png(640, 480),
};
