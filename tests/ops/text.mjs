import {ints, ones, range, strings} from '../support/arrays.mjs';
import {one, splitsFor} from '../support/indices.mjs';

const sampleText = (random, alphabet) =>
  range(random.int(0, 7))
    .map(() => random.pick([...alphabet]))
    .join('');

function nGrams({data, dataSplits}, attrs) {
  const {separator, nGramWidths, leftPad, rightPad, padWidth, preserveShortSequences} = attrs;
  const lists = range(dataSplits.size - 1).map((row) => {
    if (data.size === 0) return [];
    const tokens = data.data.slice(dataSplits.data[row], dataSplits.data[row + 1]);
    const padded = (n) => [...range(n).fill(leftPad), ...tokens, ...range(n).fill(rightPad)];
    const found = nGramWidths.flatMap((width) => {
      const all = padded(padWidth < 0 ? width - 1 : Math.min(padWidth, width - 1));
      return all.map((_, i) => all.slice(i, i + width)).filter((gram) => gram.length === width);
    });
    const keepWhole = preserveShortSequences && found.length === 0 && tokens.length > 0;
    return keepWhole ? [padded(padWidth)] : found;
  });
  return [
    strings(lists.flat().map((gram) => gram.join(separator))),
    splitsFor(lists.map((list) => list.length)),
  ];
}

function split({input, delimiter}, {skipEmpty}) {
  const pattern = delimiter.get() && new RegExp(`[${delimiter.get()}]`);
  const lists = input.data.map((text) =>
    text === '' ? [] : text.split(pattern).filter((token) => token !== '' || !skipEmpty),
  );
  const points = lists.flatMap((list, row) => list.map((_, column) => [row, column]));
  return [
    ints(points.flat(), [points.length, 2]),
    strings(lists.flat()),
    ints([input.size, Math.max(0, ...lists.map((list) => list.length))]),
  ];
}

// FarmHash's 64-bit fingerprints.
const FINGERPRINTS = {
  '': 0x9ae16a3b2f90404fn,
  a: 12917804110809363939n,
  b: 11795596070477164822n,
  c: 11430444447143000872n,
  d: 4470636696479570465n,
};

// Each with the same replacement made without a regular expression.
const REPLACEMENTS = [
  {pattern: '[a]', rewrite: '', literal: ['a', '']},
  {pattern: '(中)b', rewrite: 'é$1', literal: ['中b', 'é中']},
];

const bigrams = {separator: ' ', nGramWidths: [2], leftPad: '<', rightPad: '>', padWidth: -1};
const words = (splits) => ({data: strings(['a', 'b']), dataSplits: ints(splits)});

export const rows = [
  {
    kernel: 'StringNGrams',
    sample(random) {
      const dataSplits = splitsFor(random.ints([random.int(0, 4)], 0, 4).data);
      return {
        inputs: {data: random.array([dataSplits.data.at(-1)], 'string'), dataSplits},
        attrs: {
          separator: random.pick(['', '|', '→']),
          nGramWidths: random.ints([random.int(1, 2)], 1, 6).data,
          leftPad: random.pick(['', 'LP']),
          rightPad: 'RP',
          padWidth: random.int(-1, 2),
          preserveShortSequences: random.chance(),
        },
      };
    },
    reference: nGrams,
    cases: [
      {
        inputs: words([0, 2]),
        attrs: bigrams,
        expected: [strings(['< a', 'a b', 'b >']), ints([0, 3])],
      },
    ],
    bad: [
      {inputs: words([1, 2]), attrs: bigrams, error: /First split/},
      {inputs: words([0, 3, 2]), attrs: bigrams, error: /must be in \[0, 2\]/},
      {inputs: words([0, 1]), attrs: bigrams, error: /Last split/},
      {inputs: words([0, 2]), attrs: {...bigrams, nGramWidths: [0]}, error: /at least 1/},
      {inputs: words([0, 2]), attrs: {...bigrams, nGramWidths: [1e9]}, error: /limit/},
      {inputs: words([0, 2]), attrs: {...bigrams, separator: 1}, error: /must be a string/},
    ],
  },
  {
    kernel: 'StringSplit',
    sample: (random) => ({
      inputs: {
        input: strings(range(random.int(0, 4)).map(() => sampleText(random, 'ab ,'))),
        delimiter: one(random.pick(['', ' ', ' ,']), 'string'),
      },
      attrs: {skipEmpty: random.chance()},
    }),
    reference: split,
    cases: [{inputs: {input: strings(['né 中文']), delimiter: one(' ', 'string')}}],
    bad: [
      {inputs: {input: ones(1), delimiter: one(' ', 'string')}, error: /must be string/},
      {inputs: {input: strings(['a']), delimiter: strings([' '])}, error: /rank 0/},
    ],
  },
  {
    kernel: 'StringToHashBucketFast',
    sample: (random) => ({
      inputs: {
        input: random
          .ints(random.shape(0, 2))
          .map(() => random.pick(Object.keys(FINGERPRINTS)), 'string'),
      },
      attrs: {numBuckets: random.pick([1, 10, 1009, 2 ** 31 - 1, 2 ** 31])},
    }),
    reference: ({input}, {numBuckets}) =>
      input.map((text) => Number(FINGERPRINTS[text] % BigInt(numBuckets)), 'int32'),
    bad: [
      {inputs: {input: strings(['a'])}, attrs: {numBuckets: 0}, error: /at least 1/},
      {inputs: {input: strings(['a'])}, attrs: {numBuckets: 2 ** 31 + 1}, error: /at most/},
      {inputs: {input: ones(1)}, attrs: {numBuckets: 2}, error: /must be string/},
    ],
  },
  {
    kernel: 'StaticRegexReplace',
    sample(random) {
      const {pattern, rewrite} = random.pick(REPLACEMENTS);
      return {
        inputs: {
          x: random.ints(random.shape(0, 2)).map(() => sampleText(random, 'ab中'), 'string'),
        },
        attrs: {pattern, rewrite, replaceGlobal: random.chance()},
      };
    },
    reference({x}, {pattern, replaceGlobal}) {
      const {literal} = REPLACEMENTS.find((entry) => entry.pattern === pattern);
      return x.map((text) =>
        replaceGlobal ? text.replaceAll(...literal) : text.replace(...literal),
      );
    },
    bad: [
      {inputs: {x: strings(['a'])}, attrs: {pattern: '(', rewrite: ''}, error: /invalid/},
      {inputs: {x: strings(['a'])}, attrs: {pattern: 'a'}, error: /rewrite must be a string/},
    ],
  },
];
