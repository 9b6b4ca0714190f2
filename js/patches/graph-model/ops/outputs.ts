// Ops with several outputs: those that tfjs leaves out, and their names inside a function.
import * as tf from '@tensorflow/tfjs-core';

import {boolAttr, constantInput, numberOf, opOf} from '../graph.js';
import type {Executor} from '../graph.js';
import type {Mend} from '../mend.js';
import {int} from './integers.js';

const BATCH_NORM = ['y', 'batch_mean', 'batch_variance', 'reserve_space_1', 'reserve_space_2'];

/** The names of the outputs in order, for each op with several that tfjs does not name. */
const OUTPUT_NAMES: Record<string, string[] | undefined> = {
  FusedBatchNorm: BATCH_NORM,
  FusedBatchNormV2: BATCH_NORM,
  FusedBatchNormV3: [...BATCH_NORM, 'reserve_space_3'],
  ListDiff: ['out', 'idx'],
  MaxPoolWithArgmax: ['output', 'argmax'],
  Merge: ['output', 'value_index'],
  NonMaxSuppressionV4: ['selected_indices', 'valid_outputs'],
  NonMaxSuppressionV5: ['selected_indices', 'selected_scores', 'valid_outputs'],
  SparseFillEmptyRows: [
    'output_indices',
    'output_values',
    'empty_row_indicator',
    'reverse_index_map',
  ],
  SparseReshape: ['output_indices', 'output_shape'],
  Switch: ['output_false', 'output_true'],
  TensorArrayConcatV3: ['value', 'lengths'],
  TensorArrayV3: ['handle', 'flow'],
  TensorListConcat: ['tensor', 'lengths'],
  TensorListConcatV2: ['tensor', 'lengths'],
  TensorListPopBack: ['output_handle', 'tensor'],
  TopKV2: ['values', 'indices'],
  Unique: ['y', 'idx'],
  UniqueV2: ['y', 'idx'],
};

/** A function refers to a tensor as 'node:output:0'. tfjs reads only the number. */
export function numberOutputs(executor: Executor): void {
  const {nodes, signature} = executor.graph;
  const numbered = (reference: string): string => {
    const [name, output, within] = reference.split(':');
    if (within === undefined) return reference;
    const index = OUTPUT_NAMES[opOf(nodes[name])]?.indexOf(output) ?? -1;
    return `${name}:${index < 0 ? within : index}`;
  };
  for (const node of Object.values(nodes)) node.inputNames = node.inputNames.map(numbered);

  // tfjs notes which output is returned on the node, so it is lost if a node gives two of them.
  const results = Object.entries(signature?.outputs ?? {});
  if (results.length !== executor.outputNodes.length) return;
  const value = results.map(([key, {name}]) => (executor.parent ? numbered(name) : key));
  const hasRepeats = new Set(executor.outputNodes).size < results.length;
  if (executor.parent || hasRepeats) Object.defineProperty(executor, 'outputNodes', {value});
}

export const NonMaxSuppressionV5: Mend = (node, executor) => {
  // With a sigma, TensorFlow only lowers scores, whatever the threshold.
  const isSoft = (constantInput(node, 5, executor) ?? 0) > 0;
  if (isSoft) {
    delete node.inputParams.iouThreshold;
    node.attrParams.iouThreshold = {value: 1};
  }
  return {
    after([, , limit, , , sigma], selected) {
      if (!isSoft && numberOf(sigma) > 0) throw new Error('soft_nms_sigma must be a constant');
      const count = selected[0].size;
      const padding = boolAttr(node, 'pad_to_max_output_size') ? numberOf(limit) - count : 0;
      const padded = (x: tf.Tensor): tf.Tensor => tf.concat([x, tf.zeros([padding], x.dtype)]);
      return [...(padding > 0 ? selected.map(padded) : selected), int(count)];
    },
  };
};
