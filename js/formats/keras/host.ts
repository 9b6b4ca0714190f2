// What the reader is given by the entry that loads it. The reader is bundled on its own, so it must
// not import any module of ours that has state.
import type {io} from '@tensorflow/tfjs-core';

import type {Shared as SharedWithLayers} from '../../layers/shared.js';
import type {construct} from '../../patches/layers/options.js';
import type {updateMethods} from '../../patches/optimizers/index.js';
import type {RULES} from '../../patches/optimizers/rules.js';
import type {prototypeOf} from '../../patches/patch.js';
import type {ForwardPass} from '../../patches/training/forward-pass.js';
import type {keyFor, LOSSES} from '../../patches/training/losses.js';
import type {meanOf, METRICS} from '../../patches/training/metrics.js';

export interface Shared extends SharedWithLayers {
  construct: typeof construct;
  prototypeOf: typeof prototypeOf;
  forOptional: {RULES: typeof RULES; updateMethods: typeof updateMethods};
  training: {
    ForwardPass: typeof ForwardPass;
    keyFor: typeof keyFor;
    LOSSES: typeof LOSSES;
    meanOf: typeof meanOf;
    METRICS: typeof METRICS;
  };
}

export interface Host {
  shared: Shared;
  /** In bytes, from setMemoryLimit. */
  memoryLimit: number;
}

/** A URL or a path, a file's contents, or the handler of a model.json. */
export type KerasSource = string | URL | Blob | ArrayBuffer | ArrayBufferView | io.IOHandler;

export interface KerasOptions extends io.LoadOptions {
  /** Computes in float32 where the file asks for float16, bfloat16, float64 or mixed precision. */
  asFloat32?: boolean;
}

export interface Reader {
  load(source: KerasSource, options: KerasOptions, host: Host): Promise<io.ModelArtifacts>;
}
