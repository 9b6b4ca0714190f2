// Ragged tensors. A kernel that only moves values is run again on their row numbers: that tells
// where each output came from, and the adjoint is a sum by those numbers.
import {engine, tensor1d} from '@tensorflow/tfjs-core';
import type {NamedAttrMap, NamedTensorMap, Tensor} from '@tensorflow/tfjs-core';

import {isDifferentiable, kernel, reshaped, rule, sumTo, ZERO} from '../rule.js';
import type {Gradients, Rules} from '../rule.js';

function outputsOf(name: string, inputs: object, attrs: object = {}): Tensor[] {
  return [
    engine().runKernel<Tensor | Tensor[]>(name, inputs as NamedTensorMap, attrs as NamedAttrMap),
  ].flat();
}

/** The members of an input that is a list: see `flatten` in ../tape.ts. */
function listIn(saved: Readonly<Record<string, Tensor>>, name: string): Tensor[] {
  return Object.keys(saved).flatMap((key) => (key.startsWith(`${name}.`) ? [saved[key]] : []));
}

function rowNumbers(stop: number): Tensor {
  return kernel('Range', {}, {start: 0, stop, step: 1, dtype: 'int32'});
}

function filledInts(shape: number[], value: number): Tensor {
  return kernel('Fill', {}, {shape, value, dtype: 'int32'});
}

function sumBy(x: Tensor, segmentIds: Tensor, numSegments: number): Tensor {
  return kernel('UnsortedSegmentSum', {x, segmentIds}, {numSegments});
}

export const raggedRules: Rules = {
  RaggedCoordinates: ZERO,
  RaggedGather: rule({
    savesInputs: 'all',
    gradients({dys, saved, shapes}): Gradients {
      const dy = dys[dys.length - 1];
      if (!isDifferentiable(dy)) return {};
      const [count] = shapes.paramsDenseValues;
      return {
        paramsDenseValues() {
          const outputs = outputsOf('RaggedGather', {
            paramsNestedSplits: listIn(saved, 'paramsNestedSplits'),
            paramsDenseValues: rowNumbers(count),
            indices: saved.indices,
          });
          return sumBy(dy, outputs[outputs.length - 1], count);
        },
      };
    },
  }),
  // A value is start + position * delta. The limits only decide how many there are.
  RaggedRange: rule({
    savesOutputs: true,
    gradients(backward): Gradients {
      const [, dy] = backward.dys;
      if (dy.dtype !== 'float32') return {};
      const gradient = (name: 'starts' | 'deltas') => (): Tensor => {
        const [splits] = backward.ys;
        const [rows, positions] = outputsOf('RaggedCoordinates', {splits});
        const terms = name === 'starts' ? dy : kernel('Multiply', {a: dy, b: positions});
        return sumTo(sumBy(terms, rows, splits.size - 1), backward.shapes[name]);
      };
      return {starts: gradient('starts'), deltas: gradient('deltas')};
    },
  }),
  RaggedTensorToTensor: rule({
    savesInputs: 'all',
    gradients({dy, saved, shapes, attrs}) {
      const [count, ...element] = shapes.values;
      const sources = (values: Tensor, padding: number): Tensor => {
        const inputs = {
          shape: tensor1d(dy.shape.slice(0, dy.rank - element.length), 'int32'),
          values,
          defaultValue: filledInts([], padding),
          rowPartitionTensors: listIn(saved, 'rowPartitionTensors'),
        };
        return outputsOf('RaggedTensorToTensor', inputs, attrs)[0];
      };
      return {
        values: () => sumBy(dy, sources(rowNumbers(count), -1), count),
        defaultValue() {
          const padding = sumBy(dy, sources(filledInts([count], -1), 0), 1);
          return sumTo(reshaped(padding, element), shapes.defaultValue);
        },
      };
    },
  }),
};
