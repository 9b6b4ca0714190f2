// Freeing a model's layers. tfjs counts a reference for each call of a layer, but `dispose` gives
// back only one for each layer, and a second for a model that is nested in a functional one.
import {baseOf, has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import {isModel, isSequential} from './types.js';
import type {Layer, Model, Node} from './types.js';

interface Counted extends Layer {
  _refCount: number;
}

interface Container extends Model, Counted {
  readonly nodesByDepth: Record<number, Node[]>;
  readonly internalContainerRefs: Layer[];
  dispose(): unknown;
}

/**
 * The layers, once for each call after their first. A nested model is left out, since a program that
 * has built it often goes on to use it, as it does the tower of a Siamese network.
 */
function furtherCallsIn(model: Container): Counted[] {
  // A Sequential lists a layer once for each call.
  if (isSequential(model)) return [];
  const uncalled = new Set(model.layers);
  return Object.values(model.nodesByDepth)
    .flat()
    .map((node) => node.outboundLayer as Counted)
    .filter((layer) => !uncalled.delete(layer) && !isModel(layer));
}

/** Sets the counts inside a model that was just loaded, so that `dispose` frees all its parts. */
export function ownAllParts(model: Layer, seen = new Set<Layer>()): void {
  if (!isModel(model)) return;
  const container = model as Container;
  const releases = [container.layers, container.internalContainerRefs, furtherCallsIn(container)];
  for (const layer of releases.flat() as Counted[]) {
    layer._refCount = seen.has(layer) ? layer._refCount + 1 : 1;
    if (!seen.has(layer)) ownAllParts(layer, seen.add(layer));
  }
}

export const disposalPatch: Patch = patch<Container>({
  name: 'dispose-shared-layers',
  reason: '`dispose` leaks the weights of a layer that the model calls more than once.',
  target: baseOf('Model', 'runInternalGraph'),
  probe: has('dispose'),
  replace: (stock) => ({
    dispose() {
      for (const layer of this._refCount === 1 ? furtherCallsIn(this) : []) {
        if (layer._refCount > 1) layer._refCount--;
      }
      return stock.dispose.call(this);
    },
  }),
});
