// The patches of graph models that the main entry has room for. `jit` and `trainable` apply them to
// the model that they are given. index.ts has those of the entry /tfjs.
import {io} from '@tensorflow/tfjs-core';

import {stopGradient} from '../../autodiff/transforms.js';
import {patch} from '../patch.js';
import type {Patch} from '../patch.js';
import type {GraphModel} from './graph.js';
import type {Mender, Mends} from './mend.js';
import {mender} from './model.js';
import * as args from './ops/arguments.js';
import {FusedBatchNorm} from './ops/batch-norm.js';
import {Cast, Div, Mean, Mod} from './ops/integers.js';
import {FakeQuant} from './ops/quantization.js';
import {addRemedyToErrors, refuseIfFaulty} from './refusals.js';

const onOps = {target: () => mender.ops, probe: () => true};

/** A model that was given to `trainable` calls this before it saves. */
export const trainedModels: {beforeSave?(model: GraphModel): Promise<void>} = {};

export const mainGraphModelPatches: Patch[] = [
  patch<Mends>({
    name: 'graph-batch-norm',
    reason: 'FusedBatchNorm ignores `is_training` and `data_format`.',
    ...onOps,
    replace: () => ({
      FusedBatchNorm,
      FusedBatchNormV2: FusedBatchNorm,
      FusedBatchNormV3: FusedBatchNorm,
    }),
  }),

  patch<Mends>({
    name: 'graph-identities',
    reason: 'StopGradient and FakeQuantWithMinMaxVars do nothing.',
    ...onOps,
    replace: () => ({
      StopGradient: () => ({instead: ([x]) => stopGradient(x)}),
      FakeQuantWithMinMaxVars: FakeQuant,
    }),
  }),

  patch<Mends>({
    name: 'graph-rounding',
    reason: 'Mod and Div round down, Mean of integers gives a float, and Cast does not wrap.',
    ...onOps,
    replace: () => ({Cast, Div, Mean, Mod}),
  }),

  patch<Mends>({
    name: 'graph-arguments',
    reason: 'OneHot, RFFT, Select, ClipByValue and other ops ignore or misread an argument.',
    ...onOps,
    replace: () => ({
      AddN: args.variadic,
      ClipByValue: args.ClipByValue,
      ConcatV2: args.variadic,
      Fill: args.Fill,
      IRFFT: args.IRFFT,
      LookupTableFind: args.LookupTableFind,
      LookupTableFindV2: args.LookupTableFind,
      MatrixBandPart: args.MatrixBandPart,
      OneHot: args.OneHot,
      Pack: args.variadic,
      RFFT: args.RFFT,
      Select: args.Select,
      ShapeN: args.ShapeN,
      TensorListConcat: args.wholeList,
      TensorListConcatV2: args.wholeList,
      TensorListReserve: args.newList,
      TensorListScatterV2: args.newList,
      TensorListStack: args.wholeList,
    }),
  }),

  patch<Mender>({
    name: 'graph-refusals',
    reason: 'A node that only the entry /tfjs mends gives a wrong result, and no error.',
    target: () => mender,
    probe: () => true,
    replace: () => ({
      check(node, executor) {
        refuseIfFaulty(node, executor, node.op in this.ops);
      },
      prepare: addRemedyToErrors,
    }),
  }),

  patch<typeof trainedModels>({
    name: 'graph-trained-weights',
    reason: 'A graph model saves the weights that it was loaded with, also after training.',
    target: () => trainedModels,
    probe: () => true,
    replace: () => ({
      async beforeSave(model) {
        const weights = Object.entries(model.executor.weightMap).map(([name, [tensor]]) => ({
          name,
          tensor,
        }));
        const {data, specs} = await io.encodeWeights(weights);
        model.artifacts = {
          ...model.artifacts,
          weightData: data,
          weightSpecs: specs,
          getWeightStream: undefined,
        };
      },
    }),
  }),
];
