// The backward pass: walks the tape from the outputs to the inputs, and frees as it goes.
import {getBackend, util} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {ENGINE, selectBackend} from '../runtime/engine.js';
import {alias} from './alias.js';
import {guardedGradients} from './reads.js';
import {isDifferentiable, kernel, zeros} from './rule.js';
import {evict, restore} from './segment.js';
import {GradientSum} from './sum.js';
import {recordingTape, releaseSaved, withTape} from './tape.js';
import type {TapeNode} from './tape.js';
import type {Vjp} from './vjp.js';

/** A node between the xs and the ys, and the names of its inputs that depend on the xs. */
interface Step {
  readonly node: TapeNode;
  readonly vjp: Vjp;
  readonly wanted: string[];
}

const idsOf = (tensors: readonly Tensor[]): Set<number> => new Set(tensors.map(({id}) => id));

/**
 * Gives a gradient the dtype that x needs. The gradient of a complex tensor is dL/dre + i dL/dim,
 * so that of a real tensor is its real part.
 */
function asGradientOf(x: Tensor, dx: Tensor): Tensor {
  const dtype = x.dtype === 'complex64' ? 'complex64' : 'float32';
  return dx.dtype === dtype ? dx : kernel('Cast', {x: dx}, {dtype});
}

/** The messages are tfjs's. */
function checkGradient(node: TapeNode, name: string, dx: Tensor): void {
  const prefix = `Error in gradient for op ${node.name}. The gradient of input`;
  if (!isDifferentiable(dx)) {
    throw new Error(`${prefix} ${name} must have 'float32' dtype, but has '${dx.dtype}'`);
  }
  const {shape} = node.inputs[name];
  if (!util.arraysEqual(dx.shape, shape)) {
    throw new Error(
      `${prefix} '${name}' has shape '${dx.shape.join()}', which does not match the shape of the input '${shape.join()}'`,
    );
  }
}

/** The gradients of the ys by the xs, for the nodes of one forward pass. */
export class BackwardPass {
  /** In the order in which they run. */
  private readonly steps: Step[] = [];
  private readonly unused: TapeNode[] = [];
  private readonly xIds: Set<number>;
  /** The tensors that a y was computed from, even if only through comparisons or other steps. */
  private readonly ancestors: Set<number>;
  /** A tensor that has no entry has a zero gradient. */
  private readonly sums = new Map<number, GradientSum>();

  constructor(
    nodes: readonly TapeNode[],
    private readonly xs: readonly Tensor[],
    private readonly ys: readonly Tensor[],
  ) {
    this.xIds = idsOf(xs);
    const descendants = idsOf(xs);
    const wantedOf = nodes.map(({inputs, outputs, vjp}) => {
      const wanted = vjp
        ? Object.keys(inputs).filter((key) => descendants.has(inputs[key].id))
        : [];
      if (wanted.length > 0) for (const {id} of outputs) descendants.add(id);
      return wanted;
    });
    const ancestors = (this.ancestors = idsOf(ys));
    for (let i = nodes.length - 1; i >= 0; i--) {
      const [node, wanted] = [nodes[i], wantedOf[i]];
      const leadsToY = node.outputs.some(({id}) => ancestors.has(id));
      if (leadsToY) for (const key in node.inputs) ancestors.add(node.inputs[key].id);
      if (leadsToY && node.vjp && wanted.length > 0) this.steps.push({node, vjp: node.vjp, wanted});
      else this.unused.push(node);
    }
  }

  isConnected(x: Tensor): boolean {
    return this.ancestors.has(x.id);
  }

  /**
   * Returns a new tensor in the current scope for each x that is connected. If `isLastUse`, each
   * node's saved tensors are freed as soon as it is done.
   */
  run(dys: readonly Tensor[], isLastUse: boolean): (Tensor | undefined)[] {
    const backendName = getBackend();
    if (isLastUse) this.unused.forEach(releaseSaved);
    try {
      return ENGINE.tidy('backward', () => {
        this.ys.forEach((y, i) => this.sumOf(y).add(asGradientOf(y, dys[i])));
        for (const step of this.steps) {
          ENGINE.tidy(() => this.runStep(step));
          if (isLastUse) releaseSaved(step.node);
          else evict(step.node.saved);
        }
        return this.xs.map((x) => (this.isConnected(x) ? this.resultFor(x) : undefined));
      });
    } finally {
      for (const sum of this.sums.values()) sum.dispose();
      this.sums.clear();
      selectBackend(backendName);
    }
  }

  private sumOf(x: Tensor): GradientSum {
    let sum = this.sums.get(x.id);
    if (!sum) this.sums.set(x.id, (sum = new GradientSum(x)));
    return sum;
  }

  private totalOf({id, shape, dtype}: Tensor, zerosDtype = dtype): Tensor {
    return this.sums.get(id)?.total() ?? zeros(shape, zerosDtype);
  }

  private runStep(step: Step): void {
    const {outputs, saved, backendName} = step.node;
    if (!outputs.some(({id}) => this.sums.has(id))) return;
    if (saved.some((x) => x.isDisposed)) withTape(undefined, () => restore(saved));
    // An op's gradient runs where the op ran.
    selectBackend(backendName);
    this.addInputGradients(step);
    for (const {id} of outputs) {
      if (this.xIds.has(id)) continue;
      this.sums.get(id)?.dispose();
      this.sums.delete(id);
    }
  }

  private addInputGradients({node, vjp, wanted}: Step): void {
    const isUsed = node.outputs.map(({id}) => this.sums.has(id));
    const dys = node.outputs.map((y) => this.totalOf(y));
    const tape = recordingTape();
    const gradients =
      tape && !vjp.isRule
        ? guardedGradients(tape, node, dys, () => vjp.gradients(dys, isUsed))
        : vjp.gradients(dys, isUsed);
    for (const name of wanted) {
      if (!(name in gradients)) {
        if (vjp.isRule) continue;
        throw new Error(
          `Cannot backprop through input ${name}. Available gradients found: ${Object.keys(gradients).join()}.`,
        );
      }
      const x = node.inputs[name];
      const sum = this.sumOf(x);
      if (vjp.rows) {
        sum.addRows(dys[0], vjp.rows);
      } else if (vjp.select && sum.prefersSparse(dys[0])) {
        sum.addSparse(dys[0], vjp.select);
      } else {
        const dx = gradients[name]();
        checkGradient(node, name, dx);
        sum.add(asGradientOf(x, dx));
      }
    }
  }

  private resultFor(x: Tensor): Tensor {
    const total = this.totalOf(x, x.dtype === 'complex64' ? x.dtype : 'float32');
    const outer = recordingTape();
    if (!outer) return alias(total);
    const result = kernel('Identity', {x: total});
    // This makes the second derivative of a linear function zero, rather than an error.
    outer.add('Gradient', {x}, [result]);
    return result;
  }
}
