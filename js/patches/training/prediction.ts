// A model's forward pass, as `predict`, `execute` and `apply` run it.
import {clone, concat, slice, tidy} from '@tensorflow/tfjs-core';
import type {NamedTensorMap, Tensor} from '@tensorflow/tfjs-core';

import {isTensor} from '../../runtime/tree.js';
import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import {expectCalls} from '../replay/compiled-model.js';
import {compiledStep} from '../replay/layers-model.js';
import {runGraph} from './executor.js';
import {runAsTfjs, stockRun} from './stock-executor.js';
import {listOf, oneOrList} from './types.js';
import type {Mask, Model, OneOrMore, SymbolicTensor} from './types.js';

export const DEFAULT_BATCH_SIZE = 32;

interface Predicting extends Model {
  execute(inputs: OneOrMore<Tensor> | NamedTensorMap, names: OneOrMore<string>): OneOrMore<Tensor>;
  predictLoop(inputs: OneOrMore<Tensor>, batchSize?: number): OneOrMore<Tensor>;
  retrieveSymbolicTensors(names: string[]): SymbolicTensor[];
}

/** The tensors for a model's inputs or outputs, which may be given in order or by name. */
export function inOrder(given: OneOrMore<Tensor> | NamedTensorMap, names: string[]): Tensor[] {
  const list = isTensor(given) || Array.isArray(given) ? listOf(given) : names.map((n) => given[n]);
  if (list.length !== names.length || !list.every(isTensor)) {
    throw new Error(`The model needs one tensor for each of ${names.join(', ')}`);
  }
  return list;
}

/** The results are new tensors, even where a model hands an input on. */
function infer(model: Model, inputs: Tensor[], outputs = model.outputs): Tensor[] {
  return runGraph(model, {values: inputs, masks: []}, {}, outputs).values.map(clone);
}

function inferNamed(model: Model, inputs: Tensor[], names: string[]): Tensor[] {
  return infer(model, inputs, (model as Predicting).retrieveSymbolicTensors(names));
}

export const predictionPatches: Patch[] = [
  patch<Predicting>({
    name: 'executor',
    reason:
      'All layers of a model share one object of arguments, so a mask or an initial state reaches later layers and other branches. No mask enters or leaves a nested model. The arguments of `apply(x, {training: true})` are ignored.',
    target: 'Model',
    probe: has('predictLoop', 'retrieveSymbolicTensors'),
    replace: () => ({
      call(inputs, shared) {
        if (stockRun.isActive) return runAsTfjs(this, listOf(inputs), shared);
        const {mask, ...kwargs} = shared ?? {};
        const given = {values: listOf(inputs), masks: listOf(mask as Mask)};
        return tidy(() => runGraph(this, given, kwargs).values);
      },

      execute(inputs, names) {
        const ordered = inOrder(
          inputs,
          this.inputs.map(({name}) => name),
        );
        const outputs = compiledStep(this, 'execute', inferNamed).call([
          ordered,
          listOf(names),
        ]) as Tensor[];
        return Array.isArray(names) ? outputs : outputs[0];
      },

      predictLoop(given, batchSize = DEFAULT_BATCH_SIZE) {
        const inputs = listOf(given);
        const [count] = inputs[0].shape;
        const step = compiledStep(this, 'predict', infer);
        if (count <= batchSize) return oneOrList(step.call([inputs]) as Tensor[]);
        expectCalls(step, count / batchSize);
        return tidy(() => {
          const batches: Tensor[][] = [];
          for (let start = 0; start < count; start += batchSize) {
            const rows = (x: Tensor): Tensor => slice(x, start, Math.min(batchSize, count - start));
            batches.push(tidy(() => step.call([inputs.map(rows)]) as Tensor[]));
          }
          return oneOrList(batches[0].map((_, i) => concat(batches.map((batch) => batch[i]))));
        });
      },
    }),
  }),
];
