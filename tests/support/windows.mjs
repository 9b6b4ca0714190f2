// Reference geometry of sliding windows, for convolution and pooling.
import {indexAt, permute, range, sizeOf} from './arrays.mjs';

export const isChannelsFirst = ({dataFormat}) => dataFormat?.startsWith('NC') ?? false;
export const toChannelsLast = (x) => permute(x, [0, ...range(x.rank).slice(2), 1]);
export const toChannelsFirst = (x) => permute(x, [0, x.rank - 1, ...range(x.rank - 1).slice(1)]);

/**
 * Windows of `taps` over the spatial `sizes`. Gives the output's spatial sizes, and `tapsAt`, which
 * lists an output position's taps inside the input as {tap, at}, both spatial indices.
 */
export function windows(sizes, taps, attrs) {
  const {strides = 1, dilations = 1, pad, dimRoundingMode = 'floor'} = attrs;
  const axes = sizes.map((size, axis) => {
    const [stride, dilation] = [strides, dilations].map((value) => value[axis] ?? value);
    const span = (taps[axis] - 1) * dilation + 1;
    if (pad === 'same') {
      const output = Math.ceil(size / stride);
      return {
        stride,
        dilation,
        output,
        before: Math.max(0, (output - 1) * stride + span - size) >> 1,
      };
    }
    const number = pad === 'valid' ? 0 : pad;
    const [before, after] = Array.isArray(pad)
      ? pad[axis + (isChannelsFirst(attrs) ? 2 : 1)]
      : [number, number];
    const round = Math[pad === 'valid' ? 'floor' : dimRoundingMode];
    return {
      stride,
      dilation,
      before,
      output: Math.max(0, round((size + before + after - span) / stride) + 1),
    };
  });
  const allTaps = range(sizeOf(taps)).map((position) => indexAt(taps, position));
  const tapsAt = (output) =>
    allTaps
      .map((tap) => ({
        tap,
        at: axes.map(
          ({stride, dilation, before}, i) => output[i] * stride - before + tap[i] * dilation,
        ),
      }))
      .filter(({at}) => at.every((coordinate, i) => coordinate >= 0 && coordinate < sizes[i]));
  return {outputs: axes.map(({output}) => output), tapsAt};
}

/** Random attributes pad and dimRoundingMode, of every form. */
export function samplePadding(random, spatialRank, dataFormat) {
  const form = random.pick(['same', 'same', 'valid', 'number', 'pairs']);
  if (form === 'same' || form === 'valid') return {pad: form};
  const dimRoundingMode = random.pick([undefined, 'floor', 'ceil', 'round']);
  if (form === 'number') return {pad: random.int(0, 2), dimRoundingMode};
  const pairs = range(spatialRank).map(() => [random.int(0, 2), random.int(0, 2)]);
  const pad = isChannelsFirst({dataFormat})
    ? [[0, 0], [0, 0], ...pairs]
    : [[0, 0], ...pairs, [0, 0]];
  return {pad, dimRoundingMode};
}
