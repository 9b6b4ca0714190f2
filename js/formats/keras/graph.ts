// Builds the graph of a functional model, by calling each layer on symbolic tensors.
import {listOf, oneOrList} from '../../patches/training/types.js';
import {applyLayer} from './apply.js';
import {callsOf, referencesIn, withReferences} from './calls.js';
import type {Call, Reference} from './calls.js';
import type {Entry} from './json.js';
import {layerCallOf} from './layer-call.js';
import type {LayerCall} from './layer-call.js';
import {areSame, madeBy, MERGE, NO_MASK, originsOf, union} from './masks.js';
import type {Origins} from './masks.js';
import {isOp, opLayer} from './ops.js';
import {about, nameOf} from './part.js';
import type {Loading, Part, Symbolic} from './part.js';

interface Vertex {
  readonly entry: Entry;
  readonly calls: Call[];
  /** Those of the calls that have been made, by their numbers. */
  readonly results: {outputs: Symbolic[]; mask: Origins}[];
  /** Keras runs the layers in this order. */
  readonly order: number;
  part?: Part;
}

const damaged = (fault: string): Error => new Error(`the model's config is damaged: ${fault}`);

export class Graph {
  readonly inputs: Symbolic[];
  readonly outputs: Symbolic[];
  private readonly vertices = new Map<string, Vertex>();

  /** The tensors that lose their masks, each with the order of the last layer that still gets it. */
  private readonly unmasked = new Map<string, number>();

  constructor(
    model: Entry,
    private readonly loading: Loading,
  ) {
    for (const entry of model.config.layers as Entry[]) {
      if (this.vertices.has(nameOf(entry))) throw damaged('two layers have one name');
      const isInput = entry.class_name === 'InputLayer';
      const calls = isInput ? [{args: [], kwargs: {}}] : callsOf(entry);
      this.vertices.set(nameOf(entry), {entry, calls, results: [], order: this.vertices.size});
    }
    const [inputs, outputs] = [model.config.input_layers, model.config.output_layers].map((tree) =>
      referencesIn(withReferences(tree)),
    );
    if (inputs.length * outputs.length === 0) throw damaged('it has no input or no output');
    this.renumber(outputs);
    if (loading.isKeras3 && loading.hasMasks) this.findUnmasked();
    [this.inputs, this.outputs] = [inputs, outputs].map((list) => list.map((x) => this.build(x)));
  }

  /** The layers that lead to an output, in Keras's order. */
  get parts(): Part[] {
    return [...this.vertices.values()].flatMap(({part}) => part ?? []);
  }

  /** The layers that lead to no output, such as Keras 2's AddLoss. */
  get unused(): Entry[] {
    return [...this.vertices.values()]
      .filter(({entry, part}) => !part && !isOp(entry, this.loading.isKeras3))
      .map(({entry}) => entry);
  }

  /** Keras counts a nested model's calls from 1 in some places. We count from 0. */
  private renumber(outputs: Reference[]): void {
    const calls = [...this.vertices.values()].map(({calls}) => calls);
    const {isKeras3} = this.loading;
    const references = isKeras3 ? outputs : [...outputs, ...referencesIn(calls)];
    const fromZero = new Set(references.filter(({call}) => call === 0).map(({layer}) => layer));
    for (const reference of references) {
      const {config} = this.vertices.get(reference.layer)?.entry ?? {};
      const isModel = isKeras3 ? config?.input_layers : config?.layers;
      if (isModel && !fromZero.has(reference.layer)) reference.call--;
    }
  }

  /** In Keras 3, MultiHeadAttention takes the masks off its inputs, for all later layers too. */
  private findUnmasked(): void {
    for (const {entry, calls, order} of [...this.vertices.values()].reverse()) {
      if (entry.class_name !== 'MultiHeadAttention') continue;
      for (const input of referencesIn(calls)) this.unmasked.set(String(input), order);
    }
  }

  private isUnmasked(tensor: Reference, reader: Entry): boolean {
    const {order} = this.vertices.get(nameOf(reader))!;
    return order > (this.unmasked.get(String(tensor)) ?? Infinity);
  }

  private producerOf(tensor: Reference): Vertex & {call: Call} {
    const vertex = this.vertices.get(tensor.layer);
    const call = vertex?.calls[tensor.call];
    if (!call) throw damaged(`it refers to a call of ${tensor.layer} that is not in it`);
    return {...vertex, call};
  }

  private resultOf({layer, call}: Reference): Vertex['results'][number] | undefined {
    return this.vertices.get(layer)?.results[call];
  }

  private tensorOf(tensor: Reference): Symbolic {
    const symbolic = this.resultOf(tensor)!.outputs[tensor.output] as Symbolic | undefined;
    if (!symbolic) throw damaged(`${tensor.layer} has no output ${tensor.output}`);
    return symbolic;
  }

  /** Makes the calls that a tensor needs. A model can be deeper than JavaScript's stack. */
  private build(wanted: Reference): Symbolic {
    const path = [wanted];
    const waiting = new Set<Call>();
    while (path.length > 0) {
      const tensor = path.at(-1)!;
      const {entry, call} = this.producerOf(tensor);
      const missing = this.resultOf(tensor) ? undefined : this.missingFor(entry, call);
      if (missing) {
        waiting.add(call);
        if (waiting.has(this.producerOf(missing).call)) throw damaged('its graph has a cycle');
        path.push(missing);
        continue;
      }
      const vertex = this.vertices.get(tensor.layer)!;
      vertex.results[tensor.call] ??= about(entry, () => this.makeCall(vertex, tensor.call));
      waiting.delete(call);
      path.pop();
    }
    return this.tensorOf(wanted);
  }

  private missingFor(entry: Entry, call: Call): Reference | undefined {
    const isMissing = (tensor: Reference | undefined) => tensor && !this.resultOf(tensor);
    if (isOp(entry, this.loading.isKeras3)) return referencesIn(call).find(isMissing);
    const layerCall = about(entry, () => layerCallOf(call, this.loading.isKeras3));
    return layerCall.inputs.find(isMissing) ?? this.ownMasks(entry, layerCall).find(isMissing);
  }

  /** A layer's further outputs, such as its states, have no mask. */
  private maskOf(tensor: Reference, reader: Entry): Origins {
    const hasNone = tensor.output > 0 || this.isUnmasked(tensor, reader);
    return hasNone ? NO_MASK : this.resultOf(tensor)!.mask;
  }

  /** For each input, the call's mask unless the input comes with that mask anyway. */
  private ownMasks(entry: Entry, {inputs, masks}: LayerCall): (Reference | undefined)[] {
    return inputs.map((input, i) => {
      const mask = masks[i];
      const origins = mask && originsOf(mask, (tensor) => this.producerOf(tensor));
      return origins && !areSame(origins, this.maskOf(input, entry)) ? mask : undefined;
    });
  }

  private makeCall(vertex: Vertex, index: number): Vertex['results'][number] {
    const {entry, calls} = vertex;
    if (isOp(entry, this.loading.isKeras3)) {
      const {layer, inputs} = opLayer(entry, calls[index], index);
      const outputs = listOf(layer.apply(oneOrList(inputs.map((x) => this.tensorOf(x)))));
      return {outputs, mask: NO_MASK};
    }
    if (entry.class_name === 'InputLayer') {
      vertex.part = this.loading.partOf(entry);
      return {outputs: [vertex.part.layer.output], mask: NO_MASK};
    }

    const call = layerCallOf(calls[index], this.loading.isKeras3);
    const ownMasks = this.ownMasks(entry, call);
    const inputs = call.inputs.map((input) => this.tensorOf(input));
    const masks = call.inputs.map((input, i) => {
      if (ownMasks[i]) return this.tensorOf(ownMasks[i]);
      return this.isUnmasked(input, entry) ? null : undefined;
    });
    vertex.part ??= this.loading.partOf(entry, inputs[0].shape);
    return {
      outputs: applyLayer(vertex.part, call, inputs, masks, this.loading),
      mask: madeBy(entry, call.inputs[0]) ?? this.handedOn(vertex.part, call, ownMasks),
    };
  }

  /** The mask that is sure to come with a layer's output. Where it is not known, there is none. */
  private handedOn({entry, layer}: Part, call: LayerCall, own: (Reference | undefined)[]): Origins {
    if (own.some(Boolean)) return NO_MASK;
    const masks = call.inputs.map((input) => this.maskOf(input, entry));
    if (MERGE.test(entry.class_name)) {
      const isLost = entry.class_name !== 'Concatenate' && masks.some(({size}) => size === 0);
      return isLost ? NO_MASK : union(masks);
    }
    const {returnSequences = true} = layer as {returnSequences?: boolean};
    const keepsMask = layer.supportsMasking && entry.class_name !== 'Dot' && returnSequences;
    return keepsMask || (isOfAttention(entry) && masks.length > 1) ? masks[0] : NO_MASK;
  }
}

const isOfAttention = ({class_name: className}: Entry): boolean =>
  /^(Additive|GroupedQuery|GroupQuery|MultiHead)?Attention$/.test(className);
