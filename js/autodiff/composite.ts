// A composite op has a fused kernel, a gradient kernel, and one definition in ordinary ops. The
// definition serves the other backends and the higher derivatives.
import type {NamedTensorMap, Tensor} from '@tensorflow/tfjs-core';

import {ENGINE} from '../runtime/engine.js';
import {kernel, once, zeros} from './rule.js';
import type {Backward, Gradients, Rule} from './rule.js';

export interface Composite<Attrs> {
  /**
   * The first output is the op's result. Any further ones are statistics, such as the mean of each
   * row, and no gradient flows through them.
   */
  readonly kernel: string;
  /** The result, and then those of the statistics that the op's callers use. */
  definition(inputs: NamedTensorMap, attrs: Attrs): Tensor | Tensor[];
  /** Whether `gradients` reads the kernel's outputs. It may always read the inputs. */
  readonly savesOutputs?: Rule['savesOutputs'];
  /** The first derivatives, from the gradient kernel. */
  gradients(backward: Backward<Attrs>): Gradients;
}

/** Differentiates the definition. The tape records that too, so it has derivatives in its turn. */
function gradientsOfDefinition<Attrs>(
  op: Composite<Attrs>,
  {dy, saved, attrs}: Backward<Attrs>,
): Gradients {
  const names = Object.keys(saved).filter((name) => saved[name].dtype === 'float32');
  const all = once(() => {
    // Each input gets an id of its own, since one tensor may be given for several.
    const xs = names.map((name) => kernel('Identity', {x: saved[name]}));
    const inputs = {...saved, ...Object.fromEntries(names.map((name, i) => [name, xs[i]]))};
    return ENGINE.gradients(() => [op.definition(inputs, attrs)].flat()[0], xs, dy, true).grads;
  });
  return Object.fromEntries(
    names.map((name, i) => [name, () => all()[i] ?? zeros(saved[name].shape)]),
  );
}

/** The entries of the gradient table for these ops. */
export function compositeRules(...ops: Composite<never>[]): Record<string, Rule> {
  const ruleOf = (op: Composite<never>): Rule => ({
    savesInputs: 'all',
    savesOutputs: op.savesOutputs,
    gradients: (backward) =>
      backward.recording ? gradientsOfDefinition(op, backward) : op.gradients(backward),
  });
  return Object.fromEntries(ops.map((op) => [op.kernel, ruleOf(op)]));
}
