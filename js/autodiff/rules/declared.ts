// The rules of the kernels that declare their gradients in C++: see Gradient in src/core/kernel.h.
import type {Tensor} from '@tensorflow/tfjs-core';

import {DECLARED_GRADIENTS} from '../../runtime/generated/manifest.js';
import type {DeclaredGradient} from '../../runtime/generated/manifest.js';
import {kernel, rule, sumTo, ZERO} from '../rule.js';
import type {Backward, Gradients, Rule, Rules} from '../rule.js';
import {multiplyOrZero, SLOPES} from './slopes.js';

/** The gradient in the output's shape, before it is summed over the broadcast axes. */
function run(gradient: DeclaredGradient, backward: Backward<object>): Tensor {
  const {dy, saved, attrs, recording} = backward;
  const tensors = gradient.reads.map((name) => (name === null ? backward.y : saved[name]));
  const slope = recording && SLOPES[gradient.kernel];
  if (slope) return slope(...tensors).reduce(multiplyOrZero, dy);
  const inputs = {[gradient.inputs[0]]: dy};
  tensors.forEach((tensor, i) => (inputs[gradient.inputs[i + 1]] = tensor));
  return kernel(gradient.kernel, inputs, attrs);
}

function ruleOf(declared: readonly DeclaredGradient[]): Rule {
  if (declared.length === 0) return ZERO;
  const reads = new Set(declared.flatMap((gradient) => gradient.reads));
  const soleReaders: Record<string, string> = {};
  for (const name of reads) {
    const readers = declared.filter((gradient) => gradient.reads.includes(name));
    if (readers.length === 1) soleReaders[name ?? 'y'] = readers[0].of;
  }
  return rule({
    savesInputs: [...reads].filter((name) => name !== null),
    savesOutputs: reads.has(null),
    savesOnlyFor: () => soleReaders,
    gradients(backward) {
      const gradients: Gradients = {};
      for (const gradient of declared) {
        gradients[gradient.of] = () => sumTo(run(gradient, backward), backward.shapes[gradient.of]);
      }
      return gradients;
    },
  });
}

export const declaredRules: Rules = Object.fromEntries(
  Object.entries(DECLARED_GRADIENTS).map(([name, declared]) => [name, ruleOf(declared)]),
);
