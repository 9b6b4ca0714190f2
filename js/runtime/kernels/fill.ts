// Fill, for what the call ABI cannot carry: a string value, and a dtype that follows from the value.
import {util} from '@tensorflow/tfjs-core';
import type {TensorInfo} from '@tensorflow/tfjs-core';

import type {GlueKernels} from './glue.js';

export const fillKernels: GlueKernels = {
  Fill: (native) => {
    const fill = native('Fill');
    return (backend, inputs, attrs) => {
      const {shape, value} = attrs;
      const dtype = attrs.dtype || util.inferDtype(value as number);
      // The default dtype is left out, since sending its name is much of the cost of a small call.
      if (dtype === 'float32') return fill(backend, inputs, {shape, value, dtype: undefined});
      if (dtype !== 'string') return fill(backend, inputs, {shape, value, dtype});
      if (typeof value !== 'string') throw new Error('value must be a string for the dtype string');
      // The native kernel checks the shape, and gives empty strings.
      const blank = fill(backend, inputs, {shape, value: 0, dtype}) as TensorInfo;
      backend.disposeData(blank.dataId);
      const strings = new Array<Uint8Array>(util.sizeFromShape(blank.shape));
      return {...blank, dataId: backend.holdStrings(strings.fill(util.encodeString(value)))};
    };
  },
};
