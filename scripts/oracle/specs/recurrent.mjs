// Recurrent layers and their wrappers.
import {chain, inner, layer} from '../spec.mjs';

const SEQUENCE = [3, 4, 2];
const FILM = [2, 3, 4, 4, 2];
const ALL_STEPS = {units: 2, returnSequences: true};
const WINDOW = {filters: 2, kernelSize: 2};

/** @type {import('../spec.mjs').Specs} */
export const specs = {
  'gru, resetAfter': chain(SEQUENCE, layer('gru', {...ALL_STEPS, resetAfter: true})),
  'gru, resetAfter without a bias': chain(
    SEQUENCE,
    layer('gru', {units: 2, resetAfter: true, useBias: false}),
  ),
  'gru, resetAfter from a file': chain(
    SEQUENCE,
    layer('gru', {units: 2, resetAfter: true, recurrentActivation: 'sigmoid'}),
    {file: true},
  ),
  'rnn, of one cell': chain(SEQUENCE, layer('rnn', {cell: inner('lstmCell', {units: 2})})),
  'rnn, of stacked cells': chain(
    SEQUENCE,
    layer('rnn', {
      cell: [
        inner('gruCell', {units: 3}),
        inner('lstmCell', {units: 2}),
        inner('simpleRNNCell', {units: 4}),
      ],
    }),
  ),
  'an encoder and a decoder': {
    inputs: [{shape: SEQUENCE}, {shape: SEQUENCE}],
    nodes: [
      layer('lstm', {units: 2, returnState: true}),
      layer('lstm', ALL_STEPS, {from: ['x1'], state: ['n0:1', 'n0:2']}),
      layer('gru', {units: 3}),
    ],
  },

  convLstm2d: chain(FILM, layer('convLstm2d', WINDOW)),
  'convLstm2d, all steps backwards': chain(
    FILM,
    layer('convLstm2d', {...WINDOW, padding: 'same', returnSequences: true, goBackwards: true}),
  ),
  'convLstm2d, strided': chain(FILM, layer('convLstm2d', {...WINDOW, strides: 2})),
  'convLstm2d, dilated': chain(FILM, layer('convLstm2d', {...WINDOW, dilationRate: 2})),
  'convLstm2d, without a bias': chain(FILM, layer('convLstm2d', {...WINDOW, useBias: false})),

  'timeDistributed dense': chain(
    SEQUENCE,
    layer('timeDistributed', {layer: inner('dense', {units: 3})}),
  ),
  'timeDistributed conv2d': chain(FILM, layer('timeDistributed', {layer: inner('conv2d', WINDOW)})),
  'timeDistributed batchNormalization': chain(
    SEQUENCE,
    layer('timeDistributed', {layer: inner('batchNormalization', {momentum: 0.5})}),
  ),
  'bidirectional, with its states': chain(
    SEQUENCE,
    layer('bidirectional', {layer: inner('lstm', {units: 2, returnState: true})}),
    {outputs: ['n0', 'n0:2', 'n0:3']},
  ),
  'bidirectional, with initial states': {
    inputs: [{shape: SEQUENCE}, {shape: [3, 2]}, {shape: [3, 2]}],
    nodes: [layer('bidirectional', {layer: inner('gru', {units: 2})}, {state: ['x1', 'x2']})],
  },
  'bidirectional, of a layer that goes backwards': chain(
    SEQUENCE,
    layer('bidirectional', {layer: inner('simpleRNN', {...ALL_STEPS, goBackwards: true})}),
  ),
};

for (const type of ['simpleRNN', 'gru', 'lstm']) {
  const states = type === 'lstm' ? [1, 2] : [1];
  Object.assign(specs, {
    [type]: chain(SEQUENCE, layer(type, {units: 2})),
    [`${type}, all steps backwards`]: chain(
      SEQUENCE,
      layer(type, {...ALL_STEPS, goBackwards: true}),
    ),
    [`${type}, other activations and no bias`]: chain(
      SEQUENCE,
      layer(type, {
        units: 2,
        useBias: false,
        activation: 'softsign',
        ...(type !== 'simpleRNN' && {recurrentActivation: 'sigmoid'}),
      }),
    ),
    [`${type}, with its states`]: chain(SEQUENCE, layer(type, {...ALL_STEPS, returnState: true}), {
      outputs: ['n0', ...states.map((i) => `n0:${i}`)],
    }),
    [`${type}, from a given state`]: {
      inputs: [{shape: SEQUENCE}, ...states.map(() => ({shape: [3, 2]}))],
      nodes: [layer(type, {units: 2}, {state: states.map((i) => `x${i}`)})],
    },
    [`${type}, stateful`]: chain([4, 3, 2], layer(type, {units: 2, stateful: true}), {
      batch: 2,
      batchSize: 2,
    }),
  });
}
for (const mergeMode of ['concat', 'sum', 'mul', 'ave']) {
  specs[`bidirectional, ${mergeMode}`] = chain(
    SEQUENCE,
    layer('bidirectional', {layer: inner('gru', ALL_STEPS), mergeMode}),
  );
}
