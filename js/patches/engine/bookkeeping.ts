// Makes the engine's bookkeeping cheaper. With small tensors, it takes longer than the kernels do.
import type {Tensor} from '@tensorflow/tfjs-core';

import {activeBackend} from '../../runtime/backend.js';
import {ENGINE, IS_KNOWN_ENGINE} from '../../runtime/engine.js';
import {Storage} from '../../runtime/storage.js';
import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';

type Records = WeakMap<object, object>;

/**
 * Lets the engine's map find the records that our storages hold. This cannot be taken back, since
 * such tensors may outlive the patch that puts the records there.
 */
function lookingInStorages(map: Records): Records {
  const get = map.get.bind(map);
  const remove = map.delete.bind(map);
  map.get = (dataId) => (Storage.is(dataId) && dataId.record) || get(dataId);
  map.has = (dataId) => map.get(dataId) !== undefined;
  map.delete = (dataId) => {
    if (!Storage.is(dataId) || !dataId.record) return remove(dataId);
    dataId.record = undefined;
    return true;
  };
  return map;
}

let records: Records | undefined;

export const bookkeepingPatches: Patch[] = [
  patch<Records>({
    name: 'tensor-records',
    reason:
      "The engine keeps its record of each tensor's data in a WeakMap, which is slow to add to and slows the garbage collector.",
    target: () =>
      (records ??= IS_KNOWN_ENGINE ? lookingInStorages(ENGINE.state.tensorInfo) : undefined),
    probe: has('set'),
    replace: (stock) => ({
      set(dataId, record) {
        if (!Storage.is(dataId)) return stock.set.call(this, dataId, record);
        dataId.record = record;
        return this;
      },
    }),
  }),

  patch<typeof ENGINE>({
    name: 'light-scopes',
    reason: "Every op has a scope, whose end builds two sets to find the op's one result.",
    target: () => ENGINE,
    probe: () => IS_KNOWN_ENGINE,
    replace: (stock) => ({
      endScope(result) {
        const output = result as Tensor | undefined;
        // A plain object may hold a dataId beside tensors, but it has no `dispose`.
        const isSimple =
          output === undefined || (Storage.is(output?.dataId) && 'dispose' in output);
        if (!isSimple || !activeBackend()) return stock.endScope.call(this, result);
        const {state} = this;
        const ending = state.activeScope;
        for (const x of ending.track) if (x.id !== output?.id && !x.kept) x.dispose();
        state.scopeStack.pop();
        state.activeScope = state.scopeStack.at(-1) ?? (null as never);
        if (output?.scopeId === ending.id && !output.kept) this.track(output);
      },
    }),
  }),
];
