// Checks the graph of a functional model's config, and puts its calls in an order that tfjs can load.
//
// tfjs sweeps over the layers, and makes each call whose inputs exist. It never stops if an input is
// missing. And it numbers a shared layer's calls as it makes them, whatever their numbers in the file.
import {isModelClass} from './config.js';
import type {ModelConfig, Reference} from './config.js';

function check(isSound: boolean, fault: string): void {
  if (!isSound) throw new Error(`The model's config is damaged: ${fault}`);
}

/** Renumbers each layer's calls in the order in which tfjs will make them. */
export function orderCalls({layers, inputLayers, outputLayers}: ModelConfig): void {
  if (!inputLayers) return;
  const progress = layers.map((entry) => {
    // The call 0 of an input or of a model is the one that made it.
    const first = Number(entry.className === 'InputLayer' || isModelClass(entry.className));
    return {
      entry,
      waiting: new Map(entry.inboundNodes!.map((inputs, i) => [first + i, inputs])),
      made: [] as Reference[][],
      newNumbers: new Map(first ? [[0, 0]] : []),
    };
  });
  const byName = new Map(progress.map((each) => [each.entry.name, each]));
  const ownNames = new Set(layers.map((entry) => entry.config.name ?? entry));
  check(Math.min(byName.size, ownNames.size) === layers.length, 'two layers have one name');
  const numberOf = ([name, call]: Reference) => byName.get(name)?.newNumbers.get(call);
  const exists = (reference: Reference): boolean => numberOf(reference) !== undefined;

  for (let isChanged = true; isChanged;) {
    isChanged = false;
    for (const {waiting, made, newNumbers} of progress) {
      for (let ready; (ready = [...waiting].find(([, call]) => call[0] && call.every(exists)));) {
        waiting.delete(ready[0]);
        newNumbers.set(ready[0], newNumbers.size);
        made.push(ready[1]);
        isChanged = true;
      }
    }
  }
  const references = [...inputLayers, ...outputLayers!];
  for (const {entry, waiting, made} of progress) {
    check(waiting.size === 0, `the inputs of the layer ${entry.name} are not in it`);
    entry.inboundNodes = made;
    references.push(...made.flat());
  }
  check(references.every(exists), 'an input or an output of the model is not among its layers');
  for (const reference of references) reference[1] = numberOf(reference)!;
}
