// The patches of the engine that only the entry /node installs.
import type {KernelBackend} from '@tensorflow/tfjs-core';

import {ENGINE} from '../../runtime/engine.js';
import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';

export const BACKEND = 'wasmgrad';
/** The name of tfjs-node's backend. */
export const ALIAS = 'tensorflow';

/** Stands under the alias in tfjs's registry, where libraries look for that name. */
export function aliasFactory(): never {
  throw new Error(`'${ALIAS}' is only another name for the backend '${BACKEND}'`);
}

/** The members that choose a backend. Some are private. */
interface Chooser extends Pick<
  typeof ENGINE,
  'findBackend' | 'ready' | 'registerBackend' | 'registryFactory' | 'setBackend'
> {
  readonly backend: KernelBackend;
  pendingBackendInit: Promise<boolean> | null;
  getSortedBackends(): string[];
  initializeBackendsAndReturnBest(): {name: string; asyncInit: boolean};
}

const target = (): Chooser => ENGINE as unknown as Chooser;

const isAlias = (engine: Chooser, name: string): boolean =>
  engine.registryFactory[name]?.factory === aliasFactory;

/** `failure` gives the reason why the backend's last start failed. */
export const nodePatches = (failure: () => string | undefined): Patch[] => [
  patch<Chooser>({
    name: 'tensorflow-backend-name',
    reason:
      'In /node: programs and libraries for tfjs-node select the backend by the name `tensorflow`, and tfjs has no way to give a backend two names.',
    target,
    probe: has('findBackend', 'registerBackend', 'setBackend'),
    replace: (stock) => ({
      findBackend(name) {
        return stock.findBackend.call(this, isAlias(this, name) ? BACKEND : name);
      },
      setBackend(name) {
        return stock.setBackend.call(this, isAlias(this, name) ? BACKEND : name);
      },
      // If tfjs-node itself is loaded later, it gets its name back.
      registerBackend(name, ...rest) {
        if (isAlias(this, name)) delete this.registryFactory[name];
        return stock.registerBackend.call(this, name, ...rest);
      },
    }),
  }),

  patch<Chooser>({
    name: 'no-fallback-to-cpu',
    reason:
      'In /node: if the backend cannot start, tfjs logs a warning, and goes on with the far slower cpu backend.',
    target,
    probe: has('getSortedBackends', 'initializeBackendsAndReturnBest', 'ready'),
    replace: (stock) => ({
      initializeBackendsAndReturnBest() {
        if (this.getSortedBackends()[0] !== BACKEND) {
          return stock.initializeBackendsAndReturnBest.call(this);
        }
        if (this.findBackend(BACKEND)) return {name: BACKEND, asyncInit: false};
        throw new Error(`The backend '${BACKEND}' cannot start: ${failure()}`);
      },
      async ready() {
        // Reading `backend` starts one, if none is in use, through the method above.
        if (!this.pendingBackendInit && this.getSortedBackends()[0] === BACKEND) void this.backend;
        return stock.ready.call(this);
      },
    }),
  }),
];
