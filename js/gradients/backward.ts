// A forward call on the tape, and how its row of the gradient table is run.
import {engine, getBackend, setBackend} from '@tensorflow/tfjs-core';
import type {NamedTensorMap, Tensor} from '@tensorflow/tfjs-core';

import type {Outputs} from '../bridge.js';
import {kernel, zeros} from './rule.js';
import type {Gradients, Rule} from './rule.js';
import {addNode, alias, isSource, save} from './tape.js';

const ENGINE = engine();

/** The tape disposes gradients as it accumulates them, so each must be a tensor of its own. */
function owned(dx: Tensor): Tensor {
  if (dx.scopeId === ENGINE.state.activeScope.id) return dx;
  return ENGINE.isTapeOn() ? kernel('Identity', {x: dx}) : alias(dx);
}

export class RecordedCall {
  /** The saved outputs. */
  outputs: Tensor[] = [];
  private readonly saved: NamedTensorMap = {};
  private readonly backendName = getBackend();
  private connected = false;

  /** The inputs may be disposed by the backward pass, which reads only their ids and shapes. */
  constructor(
    private readonly rule: Rule,
    private readonly inputs: NamedTensorMap,
    private readonly attrs: object,
    outputs?: Outputs,
  ) {
    const {savesInputs, savesOutputs} = rule;
    for (const name of savesInputs === 'all' ? Object.keys(inputs) : (savesInputs ?? [])) {
      if (name in inputs) this.saved[name] = save(inputs[name]);
    }
    if (savesOutputs && outputs) {
      this.outputs = Array.isArray(outputs) ? outputs.map(save) : [save(outputs)];
    }
  }

  gradients(dy: Tensor | Tensor[]): Gradients {
    const {inputs, saved, outputs: ys} = this;
    const dys = Array.isArray(dy) ? dy : [dy];
    const shapes: Record<string, number[]> = {};
    for (const name in inputs) shapes[name] = inputs[name].shape;
    const attrs = this.attrs as never;
    const given = this.run((recording) =>
      this.rule.gradients({dy: dys[0], dys, saved, y: ys[0], ys, shapes, attrs, recording}),
    );

    const gradients: Gradients = {};
    for (const name in inputs) {
      const compute = (recording: boolean): Tensor => {
        const dx = name in given ? owned(given[name]()) : zeros(shapes[name]);
        return recording && isSource(inputs[name]) ? this.dependentOn(inputs[name], dx) : dx;
      };
      gradients[name] = () => this.run(compute);
    }
    return gradients;
  }

  /** Runs a piece of the backward pass. It needs our kernels, and the backend may have changed. */
  run<T>(action: (recording: boolean) => T): T {
    const recording = ENGINE.isTapeOn();
    if (recording && !this.connected) this.connect();
    const active = getBackend();
    if (active === this.backendName) return action(recording);
    // Between two started backends, setBackend takes effect at once.
    void setBackend(this.backendName);
    try {
      return action(recording);
    } finally {
      void setBackend(active);
    }
  }

  /**
   * The engine throws if it finds no path from x to a gradient, as for a linear function. This
   * gives it one that adds zero.
   */
  private dependentOn(x: Tensor, dx: Tensor): Tensor {
    const zero = (recording: boolean): Tensor =>
      recording ? this.dependentOn(x, zeros(x.shape)) : zeros(x.shape);
    addNode({x}, [dx], () => ({x: () => this.run(zero)}));
    return dx;
  }

  /** Tells the tape where the saved tensors came from. Only a higher order needs to know. */
  private connect(): void {
    this.connected = true;
    const {inputs, saved, outputs} = this;
    for (const name in saved) {
      addNode({x: inputs[name]}, [saved[name]], (dy) => ({
        x: () => this.run(() => owned(dy as Tensor)),
      }));
    }
    if (outputs.length > 0) addNode(inputs, outputs, (dy) => this.gradients(dy));
  }
}
