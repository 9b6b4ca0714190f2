// Runs a kernel without the engine's detours: its two look-ups under a new string, its closures,
// and its checks for the profiler and the debug mode. Those cost as much as a small kernel.
import type {
  KernelConfig,
  NamedAttrMap,
  NamedTensorMap,
  Tensor,
  TensorInfo,
} from '@tensorflow/tfjs-core';

import {activeBackend} from './backend.js';
import {ENGINE, globalRegistry} from './engine.js';
import type {KernelCall} from './engine.js';

const registry = globalRegistry<KernelConfig>('kernelRegistry');
/** The registry's key of each kernel, for one backend. */
const keys = new Map<string, string>();
let keyedBackend: string | undefined;

/** Undefined if the engine must run the kernel, or report that there is none. */
export function directKernel(name: string): KernelConfig | undefined {
  const {DEBUG, IS_TEST} = ENGINE.ENV.getFlags();
  if (!activeBackend() || ENGINE.state.profiling || DEBUG !== false || IS_TEST !== false) return;
  return registeredKernel(name);
}

/** Of the active backend. */
export function registeredKernel(name: string): KernelConfig | undefined {
  if (keyedBackend !== ENGINE.backendName) keys.clear();
  keyedBackend = ENGINE.backendName;
  let key = keys.get(name);
  if (!key) keys.set(name, (key = `${keyedBackend}_${name}`));
  return registry?.get(key);
}

/** A user's kernel may return tensors. */
const toTensor = (output: TensorInfo): Tensor =>
  'rank' in output ? (output as Tensor) : ENGINE.makeTensorFromTensorInfo(output);

export function runDirectly(
  {kernelFunc}: KernelConfig,
  {inputs, attrs}: KernelCall,
): Tensor | Tensor[] {
  const {state, backendInstance: backend} = ENGINE;
  state.kernelDepth++;
  try {
    const result = kernelFunc({
      inputs: inputs as NamedTensorMap,
      attrs: attrs as NamedAttrMap,
      backend: backend as object,
    });
    return Array.isArray(result) ? result.map(toTensor) : toTensor(result);
  } finally {
    state.kernelDepth--;
  }
}
