// Runs the graph of a layers model. Each use of a layer gets its own arguments and its own mask.
import {cast, Variable} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {prototypeOf} from '../patch.js';
import {ForwardPass} from './forward-pass.js';
import {absorbedRectifier} from './rectifiers.js';
import {runAsTfjs} from './stock-executor.js';
import {isModel, isSequential, listOf} from './types.js';
import type {CallArguments, Layer, Mask, Masked, Model, Node, SymbolicTensor} from './types.js';

interface Step {
  readonly node: Node;
  /** The node's own arguments, such as `training`, which win over those of the call. */
  readonly ownArguments: CallArguments;
  /** The values that nothing reads after this step. */
  readonly lastUses: SymbolicTensor[];
  /** The one node that reads the first output, unless the graph returns that or reads it twice. */
  soleReader?: Node;
}

/** A recurrent layer also lists these among its node's inputs, and the mask comes with them. */
const GIVEN_AS_INPUTS = ['initialState', 'constants', 'mask'];

function ownArgumentsOf({callArgs}: Node): CallArguments {
  const isOwn = ([name, value]: [string, unknown]): boolean =>
    value !== null && value !== undefined && !GIVEN_AS_INPUTS.includes(name);
  return Object.fromEntries(Object.entries(callArgs ?? {}).filter(isOwn));
}

/** The nodes that lead from the inputs to the outputs, each after those that it reads. */
function makePlan(inputs: SymbolicTensor[], outputs: SymbolicTensor[]): Step[] {
  const steps: Step[] = [];
  const known = new Set(inputs);
  const lastReaders = new Map<SymbolicTensor, Step>();
  const visit = (symbolic: SymbolicTensor): void => {
    if (known.has(symbolic)) return;
    const node = symbolic.sourceLayer.inboundNodes[symbolic.nodeIndex];
    for (const output of node.outputTensors) known.add(output);
    node.inputTensors.forEach(visit);
    const step: Step = {node, ownArguments: ownArgumentsOf(node), lastUses: []};
    for (const used of [...node.inputTensors, ...node.outputTensors]) lastReaders.set(used, step);
    steps.push(step);
  };
  outputs.forEach(visit);
  const soleReaders = new Map<SymbolicTensor, Node | undefined>(outputs.map((y) => [y, undefined]));
  for (const {node} of steps) {
    for (const x of node.inputTensors) soleReaders.set(x, soleReaders.has(x) ? undefined : node);
  }
  for (const step of steps) step.soleReader = soleReaders.get(step.node.outputTensors[0]);
  for (const [symbolic, step] of lastReaders) {
    // A user's stateful layer may keep its output as its state.
    const isHeld = inputs.includes(symbolic) || symbolic.sourceLayer.stateful;
    if (!isHeld && !outputs.includes(symbolic)) step.lastUses.push(symbolic);
  }
  return steps;
}

/** By the list of outputs. */
const plans = new WeakMap<SymbolicTensor[], Step[]>();

/** The model whose graph a layer runs, unless it is no model or has a `call` of its own. */
function graphOf(layer: Layer): Model | undefined {
  if (!isModel(layer)) return undefined;
  if (layer.call !== prototypeOf<Model>(isSequential(layer) ? 'Sequential' : 'Model')?.call) return;
  if (!isSequential(layer)) return layer;
  if (!layer.model) layer.build();
  return layer.model;
}

export function runLayer(layer: Layer, {values, masks}: Masked, kwargs: CallArguments): Masked {
  const nested = graphOf(layer);
  if (nested) return runGraph(nested, {values, masks}, kwargs);
  const ran = layer.runMasked?.({values, masks}, kwargs);
  if (ran) return ran;
  if (masks[0]) kwargs.mask = masks[0];
  const outputs = listOf(layer.apply(values, kwargs));
  ForwardPass.current?.onLayerOutput(outputs[0]);
  const outputMasks = layer.supportsMasking ? listOf(layer.computeMask(values, masks)) : [];
  return {values: outputs, masks: outputMasks};
}

/** Call it inside a `tidy`. `kwargs` go to every layer. */
export function runGraph(
  model: Model,
  given: Masked,
  kwargs: CallArguments,
  outputs = model.outputs,
): Masked {
  let plan = plans.get(outputs);
  if (!plan) plans.set(outputs, (plan = makePlan(model.inputs, outputs)));
  if (plan.some(({node}) => node.outboundLayer.runsAsTfjs)) {
    const [mask] = given.masks;
    const shared = mask || kwargs.training ? {...kwargs, mask} : undefined;
    return {values: runAsTfjs({inputs: model.inputs, outputs}, given.values, shared), masks: []};
  }
  const results = new Map<SymbolicTensor, {value: Tensor; mask: Mask}>();
  const store = (symbolics: SymbolicTensor[], {values, masks}: Masked): void =>
    symbolics.forEach((symbolic, i) => results.set(symbolic, {value: values[i], mask: masks[i]}));
  const load = (symbolics: SymbolicTensor[]): Masked => {
    const found = symbolics.map((symbolic) => results.get(symbolic) as {value: Tensor; mask: Mask});
    return {values: found.map(({value}) => value), masks: found.map(({mask}) => mask)};
  };
  // A loss or a penalty may read any layer's output, so nothing is freed early during a step.
  const freesEarly = !kwargs.training && !ForwardPass.current;
  const absorbed = new Set<Node>();

  store(model.inputs, given);
  for (const {node, ownArguments, lastUses, soleReader} of plan) {
    const {values, masks} = load(node.inputTensors);
    const typed = values.map((value, i) => {
      const {dtype, sourceLayer} = node.inputTensors[i];
      const isKept = sourceLayer.keepsDtypes && node.outboundLayer.keepsDtypes;
      return isKept || !dtype || value.dtype === dtype ? value : cast(value, dtype);
    });
    const args = {...kwargs, ...ownArguments};
    if (args.training && soleReader) {
      const rectifier = absorbedRectifier(node.outboundLayer, soleReader.outboundLayer);
      if (rectifier) {
        args.rectifier = rectifier;
        absorbed.add(soleReader);
      }
    }
    const read = {values: typed, masks};
    const made = absorbed.has(node) ? read : runLayer(node.outboundLayer, read, args);
    // A nested model may hand an input on, and each value must be freed on its own.
    const own = made.values.map((y, i) =>
      typed.includes(y) || made.values.indexOf(y) < i ? y.clone() : y,
    );
    store(node.outputTensors, {values: own, masks: made.masks});
    if (!freesEarly) continue;
    for (const value of load(lastUses).values) {
      // A user's layer may give one of its weights as its output.
      if (value && !value.kept && !(value instanceof Variable)) value.dispose();
    }
    for (const value of typed) if (!values.includes(value)) value.dispose();
  }
  return load(outputs);
}
