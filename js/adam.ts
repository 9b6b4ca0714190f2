// Adam and Adamax keep the temporaries of every variable until their whole update is done, which is
// up to fourteen times the size of the model. This runs their own update on a few variables at a time.
import {Variable} from '@tensorflow/tfjs-core';
import type {Optimizer, Tensor} from '@tensorflow/tfjs-core';

import {alias} from './autodiff/alias.js';
import {ENGINE} from './engine.js';

type Gradients = Parameters<Optimizer['applyGradients']>[0];
type Entry = {name: string; tensor: Tensor};

/** A model of up to this many weights is updated in one go. */
const GROUP_SIZE = 2 ** 19;

/** The optimizers find a variable's state by its position, so each group is a list with holes. */
function groupsOf(gradients: Gradients): Entry[][] {
  const entries = Array.isArray(gradients)
    ? gradients
    : Object.entries(gradients).map(([name, tensor]) => ({name, tensor}));
  const groups: Entry[][] = [[]];
  let size = 0;
  entries.forEach((entry, i) => {
    const added = entry.tensor?.size ?? 0;
    if (size > 0 && size + added > GROUP_SIZE) {
      groups.push([]);
      size = 0;
    }
    groups[groups.length - 1][i] = entry;
    size += added;
  });
  return groups;
}

export function applyInGroups(
  optimizer: Optimizer,
  gradients: Gradients,
  apply: (gradients: Gradients) => void,
): void {
  const groups = groupsOf(gradients);
  if (groups.length === 1) return apply(gradients);
  // Each call advances the step count and the powers of beta, but all groups make one step.
  const counters = Object.values(optimizer).filter((field) => field instanceof Variable);
  const {iterations} = optimizer;
  ENGINE.tidy(() => {
    const before = counters.map((counter) => alias(counter));
    for (const group of groups) {
      counters.forEach((counter, i) => counter.assign(before[i]));
      Object.assign(optimizer, {iterations_: iterations});
      apply(group);
    }
  });
}
