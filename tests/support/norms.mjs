// The norms and their gradients in double precision, by the names of their kernels.
import {array, floats, range} from './arrays.mjs';

/** How many sets of values a norm has, and the set that the element at a position belongs to. */
function setsOf(kernel, {shape, size}, {groups}) {
  const channels = shape.at(-1);
  if (kernel === 'BatchNormTraining') return [channels, (i) => i % channels];
  if (size === 0) return [0];
  if (kernel !== 'GroupNorm') return [size / channels, (i) => Math.floor(i / channels)];
  const groupOf = (i) => Math.floor((i % channels) / (channels / groups));
  return [shape[0] * groups, (i) => Math.floor(i / (size / shape[0])) * groups + groupOf(i)];
}

function sumsBy(count, keyOf, values) {
  const sums = range(count).fill(0);
  values.forEach((value, i) => (sums[keyOf(i)] += value));
  return sums;
}

const CEILINGS = {relu: Infinity, relu6: 6};

function parts(kernel, {x, scale, offset}, attrs) {
  const [count, setOf] = setsOf(kernel, x, attrs);
  const meansOf = (values) => sumsBy(count, setOf, values).map((sum) => sum / (x.size / count));
  const centersOf = (values) => (kernel === 'RmsNorm' ? range(count).fill(0) : meansOf(values));
  const mean = centersOf(x.data);
  const variance = meansOf(x.data.map((v, i) => (v - mean[setOf(i)]) ** 2));
  const inverse = variance.map((v) => 1 / Math.sqrt(v + attrs.epsilon));
  const normalized = x.data.map((v, i) => (v - mean[setOf(i)]) * inverse[setOf(i)]);
  const scaleAt = (i) => scale?.data[i % scale.size] ?? 1;
  const y = normalized.map((v, i) => v * scaleAt(i) + (offset?.data[i % offset.size] ?? 0));
  return {setOf, meansOf, centersOf, mean, variance, inverse, normalized, scaleAt, y};
}

/** All the outputs of a norm's kernel. */
export function norm(kernel, inputs, attrs) {
  const {mean, variance, inverse, y} = parts(kernel, inputs, attrs);
  const ceiling = CEILINGS[attrs.activation];
  const statistics = mean.flatMap((m, i) => [m, Number.isNaN(m) ? NaN : 0, inverse[i]]);
  return [
    array(inputs.x.shape, ceiling ? y.map((v) => Math.min(Math.max(v, 0), ceiling)) : y),
    ...(kernel === 'BatchNormTraining' ? [floats(mean), floats(variance)] : []),
    array([mean.length, 3], statistics),
  ];
}

/** The gradients of x, of the scale and, unless it is an RMS norm, of the offset. */
export function normGradients(kernel, inputs, attrs) {
  const {setOf, meansOf, centersOf, inverse, normalized, scaleAt, y} = parts(kernel, inputs, attrs);
  const ceiling = CEILINGS[attrs.activation];
  const dy = inputs.dy.data.map((v, i) => (ceiling && (y[i] <= 0 || y[i] > ceiling) ? 0 : v));
  const scaled = dy.map((v, i) => v * scaleAt(i));
  const timesNormalized = (values) => values.map((v, i) => v * normalized[i]);
  const [plain, products] = [centersOf(scaled), meansOf(timesNormalized(scaled))];
  const dx = scaled.map(
    (v, i) => (v - plain[setOf(i)] - normalized[i] * products[setOf(i)]) * inverse[setOf(i)],
  );
  const channels = inputs.x.shape.at(-1);
  const byChannel = (values) => floats(sumsBy(channels, (i) => i % channels, values));
  return [
    array(inputs.x.shape, dx),
    byChannel(timesNormalized(dy)),
    ...(kernel === 'RmsNorm' ? [] : [byChannel(dy)]),
  ];
}
