// The exports that a bundler drops from a page that does not use them. They lie outside shared.js,
// so their modules run nothing at import, and import nothing of ours that has state.
import * as checkpoints from '../formats/checkpoint.js';
import type {TrainingState} from '../formats/checkpoint.js';
import type {Bytes} from '../formats/safetensors/load.js';
import type {FileBytes} from '../formats/safetensors/save.js';
import {registerAdamW} from '../optimizers/adamw.js';
import type {AdamW, AdamWOptions} from '../optimizers/adamw.js';
// The bundle knows shared.js by this spelling.
import {shared} from '../api/shared.js';

export {variableGradsWithMetrics} from '../autodiff/with-metrics.js';
export type {VariableTree} from '../formats/checkpoint.js';
export type {Metadata as SafetensorsMetadata} from '../formats/safetensors/header.js';
export {loadSafetensors, safetensorsMetadata} from '../formats/safetensors/load.js';
export {saveSafetensors} from '../formats/safetensors/save.js';
export type {SafetensorsSource} from '../formats/safetensors/source.js';
export {streamSafetensors} from '../formats/safetensors/stream.js';
export {quantize} from '../ops/quantize/index.js';
export type {WeightFormat} from '../ops/quantize/index.js';
export {linalg} from '../ops/linalg/index.js';
export {argsort, sort} from '../ops/linalg/sort.js';
export type {GeneratorState} from '../ops/random.js';
export {schedules} from '../optimizers/schedules.js';
export type {Schedule} from '../optimizers/schedules.js';
export type {AdamW, AdamWOptions, TrainingState};

/** Adam with decoupled weight decay, with PyTorch's formula and defaults. It is a tfjs optimizer. */
export function adamw(options: AdamWOptions = {}): AdamW {
  return new (registerAdamW(shared.forOptional))(options);
}

/** The variables, the optimizer's state and count of steps, and the generator, as safetensors. */
export function saveCheckpoint(state: TrainingState): FileBytes {
  return checkpoints.saveCheckpoint(shared.forOptional, state);
}

/** Restores all that `saveCheckpoint` has saved. If it throws, it has changed nothing. */
export function loadCheckpoint(bytes: Bytes, state: TrainingState): void {
  checkpoints.loadCheckpoint(shared.forOptional, bytes, state);
}
