// Attention and its gradients in double precision, one query at a time.
import {array, filled, range, total} from './arrays.mjs';

const LOWEST_FLOAT = -(2 - 2 ** -23) * 2 ** 127;

/** A query's position in its tensor, those of the keys that it sees, and their weights. */
function* eachQuery({q, k, mask}, {scale = q.shape[3] ** -0.5, causal}) {
  const [batch, heads, queries, depth] = q.shape;
  const [, keyHeads, keys] = k.shape;
  for (let row = 0; row < batch * heads * queries; row++) {
    const [head, i] = [Math.floor(row / queries), row % queries];
    const [b, h] = [Math.floor(head / heads), head % heads];
    const first = Math.floor(head / (heads / keyHeads)) * keys;
    const seen = range(keys)
      .filter((j) => (!causal || keys - j >= queries - i) && (!mask || mask.get(b, h, i, j)))
      .map((j) => first + j);
    const scores = seen.map((key) => (depth > 0 ? scale * rowProduct(q, row, k, key) : 0));
    const largest = Math.max(LOWEST_FLOAT, ...scores);
    const powers = scores.map((score) => Math.exp(score - largest));
    const factor = seen.length > 0 ? 1 / total(powers) : 0;
    yield {row, seen, scale, largest, factor, weights: powers.map((power) => power * factor)};
  }
}

function rowProduct(a, i, b, j) {
  const width = a.shape[3];
  let sum = 0;
  for (let d = 0; d < width; d++) sum += a.data[i * width + d] * b.data[j * width + d];
  return sum;
}

function addRow(target, i, factor, source, j) {
  const width = target.shape[3];
  for (let d = 0; d < width; d++) target.data[i * width + d] += factor * source.data[j * width + d];
}

/** The result, and each query's largest score and the reciprocal of its sum of exponentials. */
export function attention(inputs, attrs) {
  const {q, v} = inputs;
  const y = filled(q.shape.with(3, v.shape[3]), 0);
  const normalizers = [];
  for (const {row, seen, weights, largest, factor} of eachQuery(inputs, attrs)) {
    seen.forEach((key, n) => addRow(y, row, weights[n], v, key));
    normalizers.push(largest, factor);
  }
  return [y, array(q.shape.with(3, 2), normalizers)];
}

/** The gradients of q, k and v. */
export function attentionGradients(inputs, attrs) {
  const {q, k, v, dy} = inputs;
  const [dq, dk, dv] = [q, k, v].map(({shape}) => filled(shape, 0));
  for (const {row, seen, weights, scale} of eachQuery(inputs, attrs)) {
    const slopes = seen.map((key) => rowProduct(dy, row, v, key));
    const mean = total(slopes.map((slope, n) => slope * weights[n]));
    seen.forEach((key, n) => {
      const slope = scale * weights[n] * (slopes[n] - mean);
      addRow(dq, row, slope, k, key);
      addRow(dk, key, slope, q, row);
      addRow(dv, key, weights[n], dy, row);
    });
  }
  return [dq, dk, dv];
}
