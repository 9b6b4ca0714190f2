// Calls a layer on symbolic tensors, so that it gets the masks that it gets in Keras.
import {savedNameOf} from '../../layers/index.js';
import {listOf, oneOrList} from '../../patches/training/types.js';
import type {Entry} from './json.js';
import type {LayerCall} from './layer-call.js';
import {ownClassName} from './layers.js';
import {instanceOf, registered} from './part.js';
import type {Loading, Part, Symbolic} from './part.js';
import {isStockClass} from './stock-options.js';

const RECURRENT = /^(Bidirectional|ConvLSTM2D|GRU|LSTM|RNN|SimpleRNN)$/;

/** tfjs's own layers and models would ignore an argument, or misread these. */
function checkCall(
  entry: Entry,
  {kwargs}: LayerCall,
  inputs: Symbolic[],
  masks: (Symbolic | null | undefined)[],
): void {
  const {class_name: className, config} = entry;
  if ((!isStockClass(className) && !config.layers) || registered(ownClassName(entry))) return;
  const unknown = (kwargs.extraInputs as string[] | undefined) ?? Object.keys(kwargs);
  const name = unknown.find((key) => key !== 'training');
  if (name) throw new Error(`the argument ${name} of its call is not supported`);
  const isStacked = (config.cell as Entry | undefined)?.config.cells;
  if (isStacked && (config.return_state || inputs.length > 1)) {
    throw new Error('the states of stacked cells are not supported');
  }
  // Keras lines this layer's mask up with the last axes, and our patch with the first.
  if (className === 'Softmax' && masks[0] && masks[0].rank < inputs[0].rank) {
    throw new Error('a mask of a lower rank than its input is not supported');
  }
}

/** `masks` has the tensors that are to take the place of the inputs' own masks, or null for none. */
export function applyLayer(
  {entry, layer, activation}: Part,
  call: LayerCall,
  inputs: Symbolic[],
  masks: (Symbolic | null | undefined)[],
  {isKeras3, hasMasks}: Loading,
): Symbolic[] {
  checkCall(entry, call, inputs, masks);
  let count = 0;
  const prefix = `${layer.name}/mask_${layer.inboundNodes.length}`;
  const remask = (className: string, ...tensors: Symbolic[]): Symbolic => {
    const masking = instanceOf(savedNameOf(className), {name: `${prefix}_${count++}`});
    return masking.apply(oneOrList(tensors)) as Symbolic;
  };
  const given = inputs.map((x, i) => {
    if (masks[i] === undefined) return x;
    return masks[i] ? remask('WithMask', x, masks[i]) : remask('WithMaskOf', x);
  });

  // Given an initial state, a recurrent layer of Keras 3 hands its input's mask on, but ignores it.
  const hasState = RECURRENT.test(entry.class_name) && inputs.length > 1;
  const ignoresMask = isKeras3 && hasMasks && hasState && !call.masks[0];
  if (ignoresMask) given[0] = remask('WithMaskOf', inputs[0]);
  const made = layer.apply(oneOrList(given), call.kwargs);
  return listOf(activation?.apply(made) ?? made).map((y) =>
    ignoresMask && y.rank === inputs[0].rank ? remask('WithMaskOf', y, inputs[0]) : y,
  );
}
