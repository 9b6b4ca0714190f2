// Registers every kernel with tfjs.
import {registerKernel} from '@tensorflow/tfjs-core';
import type {KernelFunc} from '@tensorflow/tfjs-core';

import type {WasmgradBackend} from '../backend.js';
import {nativeKernel} from '../bridge.js';
import type {Kernel} from '../bridge.js';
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

function toKernelFunc(name: string, kernel: Kernel): KernelFunc {
  return ({backend, inputs = {}, attrs = {}}) => {
    try {
      return kernel(backend as WasmgradBackend, inputs, attrs);
    } catch (error) {
      throw nameKernelIn(error, name);
    }
  };
}

export function registerKernels(backendName: string): void {
  for (const [kernelName, kernel] of allKernels()) {
    registerKernel({kernelName, backendName, kernelFunc: toKernelFunc(kernelName, kernel)});
  }
}
