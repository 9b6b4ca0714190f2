import {tidy} from '@tensorflow/tfjs-core';
import type {NamedAttrMap, NamedTensorMap, Tensor} from '@tensorflow/tfjs-core';

import type {Composite} from '../autodiff/composite.js';
import {recordingTape} from '../autodiff/tape.js';
import {activeBackend} from '../runtime/backend.js';
import {ENGINE} from '../runtime/engine.js';

/** Only our backend has the fused kernels, and only our tape knows their gradients. */
export function runsFusedKernels(): boolean {
  return ENGINE.backend === activeBackend() && (!ENGINE.isTapeOn() || !!recordingTape());
}

/** Returns the first `count` outputs. An optional input that is undefined is left out. */
export function runComposite<Attrs>(
  op: Composite<Attrs>,
  given: Record<string, Tensor | undefined>,
  attrs: Attrs,
  count = 1,
): Tensor[] {
  const inputs = Object.fromEntries(Object.entries(given).filter(([, x]) => x)) as NamedTensorMap;
  const run = (): Tensor | Tensor[] =>
    runsFusedKernels()
      ? ENGINE.runKernel(op.kernel, inputs, attrs as NamedAttrMap)
      : op.definition(inputs, attrs);
  return tidy(() => [run()].flat().slice(0, count));
}
