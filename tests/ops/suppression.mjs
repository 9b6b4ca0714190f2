import {floats, ints, ones, range} from '../support/arrays.mjs';

function overlap(boxes, i, j) {
  const extent = (box, axis) =>
    [boxes.get(box, axis), boxes.get(box, axis + 2)].sort((a, b) => a - b);
  const common = (a, b) =>
    [0, 1].reduce((area, axis) => {
      const [[from, to], [otherFrom, otherTo]] = [extent(a, axis), extent(b, axis)];
      return area * Math.max(0, Math.min(to, otherTo) - Math.max(from, otherFrom));
    }, 1);
  return common(i, j) / (common(i, i) + common(j, j) - common(i, j)) || 0;
}

/** Takes the best box, applies it to all the others, and repeats. */
function choose({boxes, scores}, attrs) {
  const {maxOutputSize, iouThreshold, scoreThreshold = -Infinity, softNmsSigma: sigma} = attrs;
  let left = scores.data.map((score, index) => ({score, index}));
  const chosen = [];
  while (chosen.length < maxOutputSize) {
    left = left.filter(({score}) => score > scoreThreshold);
    const best = left.sort((a, b) => b.score - a.score || a.index - b.index).shift();
    if (!best) break;
    chosen.push(best);
    left = left.flatMap(({score, index}) => {
      const iou = overlap(boxes, index, best.index);
      if (iou >= iouThreshold) return [];
      return {index, score: sigma ? score * Math.exp(-(iou ** 2) / (2 * sigma)) : score};
    });
  }
  return chosen;
}

const indicesOf = (chosen) => chosen.map(({index}) => index);
const PAIR = {boxes: floats([0, 0, 1, 10, 0, 0, 1, 3], [2, 4]), scores: floats([1, 1])};
const KEEP = {maxOutputSize: 5, iouThreshold: 0.5};

function suppression(kernel, ownAttrs, outputs) {
  return {
    kernel,
    sample(random) {
      const count = random.int(0, 24);
      return {
        inputs: {boxes: random.floats([count, 4]), scores: random.floats([count], 0, 1)},
        attrs: {
          maxOutputSize: random.int(0, 15),
          iouThreshold: random.real(0.1, 0.9),
          scoreThreshold: random.pick([undefined, 0.3]),
          ...ownAttrs(random),
        },
      };
    },
    reference: (inputs, attrs) => outputs(choose(inputs, attrs), attrs),
    cases: [
      // A tie of scores, and an overlap of exactly 3/10 on each side of the threshold.
      ...[0.3, 0.3 + 1e-12].map((iouThreshold) => ({inputs: PAIR, attrs: {...KEEP, iouThreshold}})),
      {inputs: {...PAIR, scores: floats([NaN, Infinity])}, attrs: KEEP},
      {inputs: {...PAIR, boxes: PAIR.boxes.map((v, i) => (i === 2 ? NaN : v))}, attrs: KEEP},
      {inputs: {...PAIR, boxes: ones(2, 4)}, attrs: {...KEEP, maxOutputSize: Infinity}},
    ],
    bad: [
      {inputs: {...PAIR, scores: ones(3)}, attrs: KEEP, error: /boxes/},
      {inputs: {...PAIR, scores: ones(2, 1)}, attrs: KEEP, error: /rank/},
      {inputs: PAIR, attrs: {...KEEP, iouThreshold: NaN}, error: /iouThreshold/},
      {inputs: PAIR, attrs: {...KEEP, maxOutputSize: -1}, error: /maxOutputSize/},
    ],
  };
}

export const rows = [
  suppression(
    'NonMaxSuppressionV3',
    () => ({}),
    (chosen) => ints(indicesOf(chosen)),
  ),
  suppression(
    'NonMaxSuppressionV4',
    (random) => ({padToMaxOutputSize: random.chance()}),
    (chosen, {padToMaxOutputSize, maxOutputSize}) => [
      ints(
        range(padToMaxOutputSize ? maxOutputSize : chosen.length).map((i) => chosen[i]?.index ?? 0),
      ),
      ints([chosen.length], []),
    ],
  ),
  suppression(
    'NonMaxSuppressionV5',
    (random) => ({softNmsSigma: random.pick([0, 0.2, 0.5])}),
    (chosen) => [ints(indicesOf(chosen)), floats(chosen.map(({score}) => score))],
  ),
];
