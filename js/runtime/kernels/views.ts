// Kernels whose output is their input's data under another shape. They never enter wasm.
import {util} from '@tensorflow/tfjs-core';
import type {TensorInfo} from '@tensorflow/tfjs-core';

import type {WasmgradBackend} from '../backend.js';
import {checkLimits} from '../limits.js';
import {isList, required} from './glue.js';
import type {GlueKernels} from './glue.js';

function view(backend: WasmgradBackend, {dataId, dtype}: TensorInfo, shape: number[]): TensorInfo {
  checkLimits(shape);
  backend.incRef(dataId);
  return {dataId, dtype, shape};
}

/** Resolves a dimension of -1, and checks the size. */
function resolveShape(requested: unknown, size: number): number[] {
  if (!isList(requested)) throw new Error('the attribute shape must be an array');
  const shape = [...requested] as number[];
  let known = 1;
  let free = -1;
  for (let axis = 0; axis < shape.length; axis++) {
    const dimension = shape[axis];
    if (dimension === -1 && free < 0) free = axis;
    else if ((dimension | 0) === dimension && dimension >= 0) known *= dimension;
    else throw new Error(`the shape [${shape.join()}] must hold integers >= 0, and at most one -1`);
  }
  if (free < 0 ? known !== size : known === 0 || size % known !== 0) {
    throw new Error(`the shape [${shape.join()}] does not fit the ${size} elements of x`);
  }
  if (free >= 0) shape[free] = size / known;
  return shape;
}

export const viewKernels: GlueKernels = {
  Identity: () => (backend, inputs) => {
    const x = required(inputs, 'x');
    return view(backend, x, x.shape);
  },

  Reshape: () => (backend, inputs, attrs) => {
    const x = required(inputs, 'x');
    return view(backend, x, resolveShape(attrs.shape, util.sizeFromShape(x.shape)));
  },

  ExpandDims: () => (backend, inputs, attrs) => {
    const input = required(inputs, 'input');
    const rank = input.shape.length;
    const dim = attrs.dim as number;
    if (!Number.isInteger(dim) || dim < -rank - 1 || dim > rank) {
      throw new Error(`Axis must be in the interval [${-rank - 1}, ${rank}], but dim is ${dim}`);
    }
    const shape = [...input.shape];
    shape.splice(dim < 0 ? dim + rank + 1 : dim, 0, 1);
    return view(backend, input, shape);
  },

  Cast: (native) => {
    const convert = native('Cast');
    return (backend, inputs, attrs) => {
      const x = required(inputs, 'x');
      return x.dtype === attrs.dtype ? view(backend, x, x.shape) : convert(backend, inputs, attrs);
    };
  },
};
