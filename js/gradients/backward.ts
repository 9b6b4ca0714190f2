// Runs a row of the gradient table for one recorded call.
import {engine, getBackend, setBackend} from '@tensorflow/tfjs-core';
import type {NamedAttrMap, NamedTensorMap, Tensor} from '@tensorflow/tfjs-core';

import {kernel, zeros} from './rule.js';
import type {Backward, Gradients, Rule} from './rule.js';

/** A forward call, as the tape has it. */
export interface Recorded {
  readonly kernelName: string;
  readonly backendName: string;
  readonly rule: Rule;
  readonly attrs: object;
  readonly shapes: Record<string, number[]>;
  readonly takesArray: boolean;
  /** The tape saves these inputs, and then the outputs if it saves those. */
  readonly savedNames: readonly string[];
}

class Context implements Backward<never> {
  readonly dy: Tensor;
  readonly saved: Record<string, Tensor> = {};
  readonly shapes: Record<string, number[]>;
  readonly attrs: never;
  readonly recording = engine().isTapeOn();
  private outputs: Tensor[] | undefined;

  constructor(
    private readonly call: Recorded,
    readonly dys: Tensor[],
    tensors: Tensor[],
  ) {
    this.dy = dys[0];
    this.shapes = call.shapes;
    this.attrs = call.attrs as never;
    call.savedNames.forEach((name, i) => (this.saved[name] = tensors[i]));
    // The tape holds no path from the inputs to a saved output, so a higher order recomputes it.
    if (!this.recording) this.outputs = tensors.slice(call.savedNames.length);
  }

  get ys(): Tensor[] {
    if (this.outputs && !this.outputs[0]?.isDisposed) return this.outputs;
    const {kernelName, takesArray, attrs} = this.call;
    const inputs = takesArray ? Object.values(this.saved) : this.saved;
    const outputs = engine().runKernel<Tensor | Tensor[]>(
      kernelName,
      inputs as NamedTensorMap,
      attrs as NamedAttrMap,
    );
    return (this.outputs = [outputs].flat());
  }

  get y(): Tensor {
    return this.ys[0];
  }
}

/** Rows need our kernels, and the backend may have changed since the forward pass. */
function onBackend<T>(name: string, action: () => T): T {
  const active = getBackend();
  if (active === name) return action();
  // Between two started backends, setBackend takes effect at once.
  void setBackend(name);
  try {
    return action();
  } finally {
    void setBackend(active);
  }
}

export function runRule(call: Recorded, dy: Tensor | Tensor[], saved: Tensor[]): Gradients {
  const dys = Array.isArray(dy) ? dy : [dy];
  const given = onBackend(call.backendName, () =>
    call.rule.gradients(new Context(call, dys, saved)),
  );
  const gradients: Gradients = {};
  for (const name in call.shapes) {
    const compute = (): Tensor => {
      const dx = name in given ? given[name]() : zeros(call.shapes[name]);
      // The tape disposes what it is given as it accumulates.
      return dys.includes(dx) || saved.includes(dx) ? kernel('Identity', {x: dx}) : dx;
    };
    gradients[name] = () => onBackend(call.backendName, compute);
  }
  return gradients;
}
