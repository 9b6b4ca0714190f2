// Recurrent layers and wrappers that are frozen, stateful, nested or loaded from a file.
import {chain, inner, layer, penalty} from '../spec.mjs';

const SEQUENCE = [3, 4, 2];
const PADDED = /** @type {const} */ ({shape: SEQUENCE, kind: 'padded'});
/** Three texts of two sentences each. One of the sentences is all padding. */
const TEXTS = {
  shape: [3, 2, 3],
  kind: /** @type {const} */ ('tokens'),
  data: [1, 2, 0, 3, 0, 0, 4, 1, 2, 0, 0, 0, 0, 2, 2, 1, 3, 4],
};
const UNITS = {units: 2};
const ALL_STEPS = {units: 2, returnSequences: true};
const PENALISED = {units: 2, kernelRegularizer: penalty(0, 0.125)};
const MASKING = layer('masking');
const IN_PAIRS = {batch: 2, batchSize: 2};

/** @type {import('../spec.mjs').Specs} */
export const specs = {
  'gruCell, resetAfter': chain(
    SEQUENCE,
    layer('rnn', {cell: inner('gruCell', {...UNITS, resetAfter: true})}),
  ),
  'bidirectional, resetAfter from a file': chain(
    SEQUENCE,
    layer('bidirectional', {layer: inner('gru', {...UNITS, resetAfter: true})}),
    {file: true},
  ),
  'stacked cells with penalties': chain(
    SEQUENCE,
    layer('rnn', {cell: [inner('gruCell', PENALISED), inner('lstmCell', PENALISED)]}),
  ),
  'timeDistributed lstm with a penalty': chain(
    [2, 3, 4, 2],
    layer('timeDistributed', {layer: inner('lstm', PENALISED)}),
  ),
  'convLstm2d, stateful': chain(
    [4, 2, 3, 3, 1],
    layer('convLstm2d', {filters: 2, kernelSize: 2, stateful: true}),
    IN_PAIRS,
  ),
  'bidirectional, stateful': chain(
    [4, 3, 2],
    layer('bidirectional', {layer: inner('lstm', {...UNITS, stateful: true})}),
    IN_PAIRS,
  ),
  'an encoder and a decoder, both masked': {
    inputs: [PADDED, PADDED],
    nodes: [
      MASKING,
      layer('lstm', {...UNITS, returnState: true}),
      {...MASKING, from: ['x1']},
      layer('lstm', ALL_STEPS, {state: ['n1:1', 'n1:2']}),
    ],
  },
  'masks joined along time': {
    inputs: [PADDED, PADDED],
    nodes: [
      MASKING,
      {...MASKING, from: ['x1']},
      layer('concatenate', {axis: 1}, {from: ['n0', 'n1']}),
      layer('gru', UNITS),
    ],
  },
  'masks inside the steps of timeDistributed': chain(TEXTS, [
    layer('timeDistributed', {
      layer: inner('embedding', {inputDim: 5, outputDim: 2, maskZero: true}),
    }),
    layer('timeDistributed', {layer: inner('gru', UNITS)}),
    layer('gru', UNITS),
  ]),
  'a masked average, from a file': chain(PADDED, [MASKING, layer('globalAveragePooling1d')], {
    file: true,
  }),
  'masked steps of a bidirectional layer, from a file': chain(
    PADDED,
    [MASKING, layer('bidirectional', {layer: inner('lstm', ALL_STEPS)}), layer('flatten')],
    {file: true},
  ),
  'masked steps before the first, from a file': {
    inputs: [PADDED, {shape: [3, 2]}],
    nodes: [MASKING, layer('gru', {...ALL_STEPS, goBackwards: true}, {state: ['x1']})],
    file: true,
  },
};

for (const returnSequences of [false, true]) {
  specs[`zeroOutputForMask, ${returnSequences ? 'all steps' : 'the last step'}`] = chain(PADDED, [
    MASKING,
    layer('simpleRNN', {...UNITS, returnSequences, zeroOutputForMask: true}),
  ]);
}

const COMPOSITES = {
  lstm: UNITS,
  rnn: {cell: [inner('gruCell', UNITS), inner('gruCell', UNITS)]},
  bidirectional: {layer: inner('gru', UNITS)},
  timeDistributed: {layer: inner('dense', UNITS)},
};
for (const [type, options] of Object.entries(COMPOSITES)) {
  const withHead = (/** @type {import('../spec.mjs').Node} */ base) =>
    chain(SEQUENCE, [base, layer('dense', {units: 1})]);
  specs[`${type}, frozen`] = withHead(layer(type, options, {frozen: true}));
  specs[`${type}, made frozen`] = withHead(layer(type, {...options, trainable: false}));
}
