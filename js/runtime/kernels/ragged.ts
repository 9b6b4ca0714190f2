// The ragged kernels have a list among their named inputs. The native ones take one flat list.
import type {TensorInfo} from '@tensorflow/tfjs-core';

import type {Inputs} from '../bridge.js';
import {required} from './glue.js';
import type {GlueKernels} from './glue.js';

// The numbering of PartitionType in src/kernels/ragged/to_tensor.cc.
const PARTITION_TYPES: readonly unknown[] = ['FIRST_DIM_SIZE', 'VALUE_ROWIDS', 'ROW_SPLITS'];

function flattened(inputs: Inputs, names: readonly string[], listName: string): Inputs {
  const list: unknown = inputs[listName];
  if (!Array.isArray(list)) throw new Error(`the input ${listName} must be an array of tensors`);
  const tensors = [...names.map((name) => required(inputs, name)), ...(list as TensorInfo[])];
  return Object.fromEntries(tensors.entries());
}

function partitionCodes(types: unknown): number[] {
  const codes = Array.isArray(types) ? types.map((type) => PARTITION_TYPES.indexOf(type)) : [-1];
  if (codes.includes(-1)) {
    throw new Error(`rowPartitionTypes must be a list drawn from ${PARTITION_TYPES.join(', ')}`);
  }
  return codes;
}

export const raggedKernels: GlueKernels = {
  RaggedGather: (native) => {
    const gather = native('RaggedGather');
    return (backend, inputs) =>
      gather(
        backend,
        flattened(inputs, ['paramsDenseValues', 'indices'], 'paramsNestedSplits'),
        {},
      );
  },

  RaggedTensorToTensor: (native) => {
    const toTensor = native('RaggedTensorToTensor');
    return (backend, inputs, attrs) =>
      toTensor(
        backend,
        flattened(inputs, ['shape', 'values', 'defaultValue'], 'rowPartitionTensors'),
        {rowPartitionTypes: partitionCodes(attrs.rowPartitionTypes)},
      );
  },
};
