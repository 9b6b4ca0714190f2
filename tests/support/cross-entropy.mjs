// Cross-entropy and its gradient in double precision. The labels are class ids, or rows of weights.
import {array, range, sizeOf, total} from './arrays.mjs';

/** Calls f(logs of the probabilities, weights, row) for each row. Padding has no weights. */
function mapRows({logits, labels}, f) {
  const classes = logits.shape.at(-1);
  return range(sizeOf(logits.shape.slice(0, -1))).map((r) => {
    const rowOf = (x) => x.data.slice(r * classes, (r + 1) * classes);
    const row = rowOf(logits);
    const largest = row.reduce((a, b) => (b > a ? b : a), -Infinity);
    const sum = total(row.map((v) => Math.exp(v - largest)));
    const isSparse = labels.dtype === 'int32';
    const weights = isSparse ? row.map((_, i) => Number(i === labels.data[r])) : rowOf(labels);
    const logs = row.map((v) => v - largest - Math.log(sum));
    return f({r, largest, sum, logs, weights, isPadding: isSparse && labels.data[r] < 0});
  });
}

/** The losses, and the statistics that the gradient kernel reads. */
export function crossEntropy(inputs) {
  const losses = mapRows(inputs, ({logs, weights}) =>
    total(weights.map((weight, i) => (weight === 0 ? 0 : -weight * logs[i]))),
  );
  const statistics = mapRows(inputs, ({largest, sum, isPadding}) =>
    isPadding ? [0, 0] : [largest, sum],
  );
  return [
    array(inputs.logits.shape.slice(0, -1), losses),
    array([losses.length, 2], statistics.flat()),
  ];
}

export function crossEntropyGradient(inputs) {
  const rows = mapRows(inputs, ({r, logs, weights, isPadding}) => {
    const [dy, weight] = [inputs.dy.data[r], total(weights)];
    return logs.map((v, i) => (isPadding ? 0 : dy * (Math.exp(v) * weight - weights[i])));
  });
  return array(inputs.logits.shape, rows.flat());
}
