// The patches of graph models that only the entry /tfjs installs. This file is bundled apart from
// the main entry, so nothing that it imports may have state.
import {GraphModel as StockGraphModel} from '@tensorflow/tfjs';

import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import {checkAttributes} from './attributes.js';
import type {GraphModel} from './graph.js';
import type {Mender, Mends} from './mend.js';
import {bitwise} from './ops/bitwise.js';
import {Einsum} from './ops/einsum.js';
import {IRFFT} from './ops/fourier.js';
import {lists} from './ops/lists.js';
import {missing} from './ops/missing.js';
import {NonMaxSuppressionV5, numberOutputs} from './ops/outputs.js';
import {randomOps} from './ops/random.js';
import {segments} from './ops/segments.js';
import {textOps} from './ops/text.js';
import {convolutions, layouts} from './ops/windows.js';

/** What these patches need of the main entry. */
interface MainEntry {
  addPatches(patches: readonly Patch[]): void;
  graphModels: {mender: Mender; mend(model: object): void};
}

let main: MainEntry;

const onOps = {target: () => main.graphModels.mender.ops, probe: () => true};
const onMender = {target: () => main.graphModels.mender, probe: () => true};

const graphModelPatches: Patch[] = [
  patch<GraphModel>({
    name: 'graph-every-model',
    reason: 'The ops of a graph model are mended only if it is given to `jit` or `trainable`.',
    target: () => StockGraphModel.prototype as unknown as GraphModel,
    probe: has('execute', 'executeAsync', 'outputNodes'),
    replace: (stock) => ({
      execute(...args) {
        main.graphModels.mend(this);
        return stock.execute.apply(this, args);
      },
      executeAsync(...args) {
        main.graphModels.mend(this);
        return stock.executeAsync.apply(this, args);
      },
      // `predict` reads this before it calls `execute`.
      get outputNodes(): string[] {
        main.graphModels.mend(this);
        return Reflect.get(stock, 'outputNodes', this);
      },
    }),
  }),

  patch<Mender>({
    name: 'graph-unknown-attributes',
    reason: 'An attribute that tfjs does not support is ignored, with no error.',
    ...onMender,
    // It takes the place of the main entry's refusals, which point to this entry.
    replace: () => ({
      check(node) {
        if (node.category ?? this.ops[node.op]) checkAttributes(node);
      },
    }),
  }),

  patch<Mends>({
    name: 'graph-convolutions',
    reason:
      'Convolutions misread NCHW, and refuse groups or a dilation with a stride. Transposed ones ignore dilations.',
    ...onOps,
    replace: () => convolutions,
  }),

  patch<Mends>({
    name: 'graph-channels-first',
    reason:
      'BiasAdd, DepthToSpace and the pools ignore or refuse NCHW, and MaxPool refuses explicit padding.',
    ...onOps,
    replace: () => layouts,
  }),

  patch<Mends>({
    name: 'graph-einsum',
    reason: 'Einsum refuses an ellipsis or a repeated label, and confuses upper and lower case.',
    ...onOps,
    replace: () => ({Einsum}),
  }),

  patch<Mends>({
    name: 'graph-irfft-length',
    reason: 'IRFFT ignores `fft_length`.',
    ...onOps,
    replace: () => ({IRFFT}),
  }),

  patch<Mends>({
    name: 'graph-missing-ops',
    reason:
      'ReverseSequence, SpaceToDepth, Softsign, Erfc, EnsureShape, the segment sums, the bitwise ops and a few others do not run.',
    ...onOps,
    replace: () => ({...missing, ...segments, ...bitwise}),
  }),

  patch<Mends>({
    name: 'graph-random-ops',
    reason:
      'A random op ignores its seed, or repeats its values at every run. RandomUniformInt ignores its bounds.',
    ...onOps,
    replace: () => randomOps,
  }),

  patch<Mends>({
    name: 'graph-text-attributes',
    reason:
      "A regular expression, its replacement and an n-gram's padding are turned to lower case, and not read as UTF-8.",
    ...onOps,
    replace: () => textOps,
  }),

  patch<Mends>({
    name: 'graph-suppression',
    reason:
      'NonMaxSuppressionV5 does not pad, lacks its third output, and drops boxes in its soft form.',
    ...onOps,
    replace: () => ({NonMaxSuppressionV5}),
  }),

  patch<Mends>({
    name: 'graph-tensor-lists',
    reason:
      'A tensor list has no zeros for the elements that were never set, and TensorListPopBack lacks an output.',
    ...onOps,
    replace: () => lists,
  }),

  patch<Mender>({
    name: 'graph-output-names',
    reason:
      "In a loop, a branch or a signature, one of an op's outputs takes the place of another.",
    ...onMender,
    replace: () => ({prepare: numberOutputs}),
  }),
];

export function addGraphModelPatches(entry: MainEntry): void {
  main = entry;
  entry.addPatches(graphModelPatches);
}
