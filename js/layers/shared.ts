// This folder is bundled apart from the main entry, and maybe twice. So it imports nothing that has
// state, and is handed these members of `shared` in js/api/shared.ts.
import type {dropoutMask, streamOf, uniform} from '../ops/draw.js';
import type {nn} from '../ops/nn/index.js';
import type {Patch} from '../patches/patch.js';
import type {Resolve} from './options.js';

export interface Shared {
  readonly addPatches: (patches: readonly Patch[]) => void;
  readonly features: {readonly nn: typeof nn};
  readonly forLayers: {
    readonly dropoutMask: typeof dropoutMask;
    readonly streamOf: typeof streamOf;
    readonly uniform: typeof uniform;
    readonly resolve: Resolve;
    readonly ownPrototypes: Set<object>;
    readonly stockRun: {readonly isActive: boolean};
  };
}
