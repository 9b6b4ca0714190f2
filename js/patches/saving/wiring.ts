// Tells whether tfjs's executor gives a model's layers other masks than ours does. It walks the graph
// under both sets of rules, with a name in the place of each mask, and compares what the layers get.
//
// In tfjs a layer whose inputs have no mask gets the mask that an earlier layer got. Where the walk
// cannot be sure, as with a user's layer, it finds a difference, which is safe for both its uses.
import {zeroesMaskedSteps} from '../layers/recurrent.js';
import type {Recurrent} from '../layers/recurrent.js';
import {prototypeOf} from '../patch.js';
import {stockRun, withStockRun} from '../training/stock-executor.js';
import {isModel} from '../training/types.js';
import type {Layer, Model, SymbolicTensor} from '../training/types.js';
import {RECURRENT} from './config.js';

type MaskName = string | null | undefined;

interface Known extends Recurrent {
  readonly id: number;
  readonly layer?: Known;
  readonly forwardLayer?: Known;
  readonly mergeMode?: string | null;
  getClassName(): string;
}

/** What tfjs's executor keeps in the one object of arguments that all layers share. */
interface Shared {
  mask?: MaskName;
  hasInitialState?: boolean;
}

/** The stock layers that make no use of a mask that they are given. */
const INDIFFERENT =
  /^(Activation|Add|Average|(Average|Max)Pooling[123]D|(Batch|Layer)Normalization|CategoryEncoding|CenterCrop|Concatenate|Conv[123]D(Transpose)?|(Cropping|DepthwiseConv|GlobalAveragePooling|SeparableConv|UpSampling|ZeroPadding)2D|Dense|Dot|(Alpha|Gaussian|Spatial)?Dropout(1D)?|ELU|Embedding|Flatten|GaussianNoise|GlobalMaxPooling[12]D|Masking|Maximum|Minimum|Multiply|Permute|(Leaky|P|Thresholded)?ReLU|RepeatVector|Rescaling|Reshape|Resizing)$/;

/** Stands in the log for a layer that could use a mask in any way, and gets none. */
const UNKNOWN = false;

/** Returns the masks of the layer's outputs. Appends to `log` what could change its values. */
function visitLayer(layer: Known, masks: MaskName[], shared: Shared, log: unknown[]): MaskName[] {
  const isStock = stockRun.isActive;
  const hasMask = masks.some(Boolean);
  if (hasMask) shared.mask = masks[0];
  const mask = isStock ? shared.mask : masks[0];
  const className = layer.getClassName();
  // A name with this in it equals none of the other walk.
  const differently = (name: MaskName | boolean): MaskName =>
    name ? `${name},${isStock}` : undefined;

  if (isModel(layer)) {
    const inner = {...shared, mask};
    const outputs = visitGraph(layer, masks, inner, log);
    // A mask of the inner model is disposed with it.
    if (inner.mask !== mask) shared.mask = undefined;
    shared.hasInitialState = inner.hasInitialState;
    return isStock ? [] : outputs;
  }
  if (className === 'TimeDistributed') {
    // In tfjs the inner layer sees one step at a time, with all the shared arguments.
    const hasInnerAxes = layer.inboundNodes.some((node) => node.inputTensors[0].rank > 3);
    const innerMask = hasInnerAxes ? differently(masks[0]) : undefined;
    const innerLog: unknown[] = [];
    const [own] = visitLayer(layer.layer!, [innerMask], shared, innerLog);
    const mayDiffer = innerLog.some((got) => got === UNKNOWN || shared.hasInitialState);
    log.push(innerLog, differently(mayDiffer));
    return [own && !isStock ? own : (innerMask ?? masks[0])];
  }
  if (RECURRENT.test(className) || className === 'Bidirectional') {
    const hasInitialState = masks.length > 1;
    shared.hasInitialState ||= hasInitialState;
    const isMended = zeroesMaskedSteps(layer.forwardLayer ?? layer, hasInitialState);
    log.push(isMended ? differently(mask) : mask);
    return layer.returnSequences ? [masks[0], layer.mergeMode === null ? masks[0] : null] : [];
  }
  const isKnown = INDIFFERENT.test(className);
  if (className === 'GlobalAveragePooling1D') log.push(isStock ? undefined : mask);
  else if (!isKnown) log.push(differently(mask) ?? UNKNOWN);

  if (!layer.supportsMasking || className === 'Dot') return [];
  if (layer.computeMask === prototypeOf<Layer>('Dense')!.computeMask) return masks;
  if (isKnown && masks.length > 1 && !hasMask) return [];
  // These make the same mask under both rules. Its place in the log tells their calls apart.
  const isAlike = /^(Concatenate|Embedding|Masking)$/.test(className);
  return [isAlike ? `${layer.id},${log.push(masks)}` : differently(true)];
}

function visitGraph(model: Model, given: MaskName[], shared: Shared, log: unknown[]): MaskName[] {
  const runsAsTfjs = stockRun.isActive || model.layers.some((layer) => layer.runsAsTfjs);
  const masks = new Map(model.inputs.map((input, i) => [input, runsAsTfjs ? undefined : given[i]]));
  const visited = new Set(model.inputs);
  // As tfjs does, it takes a layer's last input first, and runs a layer once for each of its outputs.
  const visit = (symbolic: SymbolicTensor): void => {
    if (visited.has(symbolic)) return;
    visited.add(symbolic);
    const layer = symbolic.sourceLayer as Known;
    const {inputTensors, outputTensors} = layer.inboundNodes[symbolic.nodeIndex];
    [...inputTensors].reverse().forEach(visit);
    const made = visitLayer(
      layer,
      inputTensors.map((input) => masks.get(input)),
      shared,
      log,
    );
    if (masks.has(symbolic)) log.push(layer.stateful && runsAsTfjs ? 'stepped again' : undefined);
    else outputTensors.forEach((output, i) => masks.set(output, made[runsAsTfjs ? 0 : i]));
  };
  withStockRun(runsAsTfjs, () => model.outputs.forEach(visit));
  return runsAsTfjs ? [] : model.outputs.map((output) => masks.get(output));
}

export function wiringDiffers(model: Model): boolean {
  const [ours, theirs] = [false, true].map((isStock) => {
    const log: unknown[] = [];
    withStockRun(isStock, () => visitGraph(model, [], {}, log));
    return JSON.stringify(log);
  });
  return ours !== theirs;
}
