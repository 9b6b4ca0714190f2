// Records a call of a function that `tf.customGrad` made.
//
// Its gradient function may use intermediates of the forward function. So under a nested gradient
// the tape also records the forward function's ops, through which higher derivatives then flow.
import {getGradient} from '@tensorflow/tfjs-core';
import type {GradConfig, Tensor} from '@tensorflow/tfjs-core';

import {ENGINE, runUnrecorded} from '../runtime/engine.js';
import type {CustomCall} from '../runtime/engine.js';
import {alias, retain} from './alias.js';
import {notingReads, readAmong} from './reads.js';
import {isDifferentiable} from './rule.js';
import type {Tape, TapeNode} from './tape.js';

const RAN_OUTSIDE =
  'it saved an intermediate tensor before the inner gradient began. Call it inside that gradient.';
const READ_IN_FORWARD =
  'it reads a tensor into JavaScript, and saves one that no op computed from its inputs.';

/** The saved tensors that the nodes do not derive from y, or from a tensor older than the call. */
function untracedAmong(saved: Tensor[], nodes: TapeNode[], y: Tensor, firstId: number): Tensor[] {
  const derived = new Set([y.id]);
  const isDerived = ({id}: Tensor): boolean => id < firstId || derived.has(id);
  for (const {inputs, outputs} of nodes) {
    if (Object.values(inputs).some(isDerived)) for (const {id} of outputs) derived.add(id);
  }
  return saved.filter((x) => !isDerived(x));
}

export function recordCustomGrad(tape: Tape, call: CustomCall): Tensor {
  const {name} = ENGINE.state.activeScope;
  const inputs = Object.values(call.inputs);
  const [firstId, firstNode] = [ENGINE.nextTensorId(), tape.nodes.length];
  const isTraced = tape.depth > 1;
  const reads = new Set<object>();
  // The function's own scope ends before the node is added, so its tensors are held until then.
  let held: Tensor[] = [];
  const hold = (tensors: Tensor[]): void => {
    const earlier = held;
    held = tensors.map(retain);
    for (const tensor of earlier) tensor.dispose();
  };
  const forward = (): Tensor => ENGINE.tidy(() => call.forwardFunc(ENGINE.backend, hold));
  try {
    const value = isTraced
      ? notingReads(reads, () => tape.watchingAll(forward))
      : runUnrecorded(forward);
    // A function may return its input, but an output needs an id of its own.
    const y = value.id < firstId ? alias(value) : value;
    const inner = tape.nodes.splice(firstNode);

    const registered = getGradient(name) as GradConfig | undefined;
    tape.add('customGrad', call.inputs, [y], ({save}) => {
      const saved = held.map(save);
      return {
        gradients: ([dy]) => registered?.gradFunc(dy, saved, {}) ?? call.backwardsFunc(dy, saved),
      };
    });
    // The gradient of y goes to the custom node alone, and not to the op that computed y.
    const detached = {id: ENGINE.nextTensorId(), shape: y.shape, dtype: y.dtype} as Tensor;
    for (const node of inner) {
      tape.nodes.push({...node, outputs: node.outputs.map((x) => (x === y ? detached : x))});
    }

    const computed = inner.flatMap(({outputs}) => outputs);
    if (!isTraced || readAmong(reads, [...inputs, ...computed]).length > 0) {
      const untraced = untracedAmong(held, inner, y, firstId).filter(isDifferentiable);
      const reason = isTraced ? READ_IN_FORWARD : RAN_OUTSIDE;
      if (untraced.length > 0) tape.addOpaque('customGrad', inputs, untraced, reason);
    }
    return y;
  } finally {
    for (const tensor of held) tensor.dispose();
  }
}
