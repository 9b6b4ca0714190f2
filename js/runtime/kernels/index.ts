// Registers every kernel with tfjs.
import {getKernel, registerKernel} from '@tensorflow/tfjs-core';
import type {KernelFunc} from '@tensorflow/tfjs-core';

import type {WasmgradBackend} from '../backend.js';
import {nativeKernel} from '../bridge.js';
import type {Kernel} from '../bridge.js';
import {registeredKernel} from '../dispatch.js';
import type {KernelCall} from '../engine.js';
import {SIGNATURES} from '../generated/manifest.js';
import {nameKernelIn} from '../module.js';
import {fillKernels} from './fill.js';
import {drawKernels} from './draw.js';
import type {GlueKernels} from './glue.js';
import {raggedKernels} from './ragged.js';
import {textKernels} from './text.js';
import {viewKernels} from './views.js';

const GLUE_KERNELS: GlueKernels = {
  ...fillKernels,
  ...raggedKernels,
  ...textKernels,
  ...drawKernels,
  ...viewKernels,
};

function allKernels(): Map<string, Kernel> {
  const natives = new Map(
    SIGNATURES.map((signature, id) => [signature[0], nativeKernel(id, signature)]),
  );
  const native = (name: string): Kernel => {
    const kernel = natives.get(name);
    if (!kernel) throw new Error(`The binary has no kernel ${name}`);
    return kernel;
  };
  const kernels = new Map(natives);
  for (const [name, make] of Object.entries(GLUE_KERNELS)) kernels.set(name, make(native));
  return kernels;
}

const ownKernels = new WeakSet<KernelFunc>();
const ownNames = new Set<string>();

/** The name of one of our kernels that a user's has replaced on the active backend, if any. */
export function replacedKernel(): string | undefined {
  return [...ownNames].find(
    (name) => !ownKernels.has(registeredKernel(name)?.kernelFunc as KernelFunc),
  );
}

function toKernelFunc(kernelName: string, backendName: string, kernel: Kernel): KernelFunc {
  const kernelFunc: KernelFunc = ({backend, inputs = {}, attrs = {}}) => {
    const ours = backend as WasmgradBackend;
    try {
      const outputs = kernel(ours, inputs, attrs);
      // If a user's kernel has taken this name and calls ours, the name would not repeat the call.
      if (ours.onCall && getKernel(kernelName, backendName).kernelFunc === kernelFunc) {
        const dataIds = [outputs].flat().map(({dataId}) => dataId);
        ours.onCall({kernelName, inputs: inputs as KernelCall['inputs'], attrs}, dataIds);
      }
      return outputs;
    } catch (error) {
      throw nameKernelIn(error, kernelName);
    }
  };
  ownKernels.add(kernelFunc);
  ownNames.add(kernelName);
  return kernelFunc;
}

export function registerKernels(backendName: string): void {
  for (const [kernelName, kernel] of allKernels()) {
    registerKernel({
      kernelName,
      backendName,
      kernelFunc: toKernelFunc(kernelName, backendName, kernel),
    });
  }
}
