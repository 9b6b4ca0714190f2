// What a step's loss needs from the forward pass beside the outputs: the activity penalties, and the
// logits from which a softmax or a sigmoid made its probabilities.
import {div, util} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {retain} from '../../autodiff/alias.js';
import {whileReplaced} from '../../runtime/replace.js';
import {baseOf, has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import {listOf} from './types.js';
import type {Layer, TensorFunction} from './types.js';

export type Squashing = 'softmax' | 'sigmoid';

interface Activated {
  readonly activation: Squashing;
  readonly logits: Tensor;
  readonly y: Tensor;
}

export class ForwardPass {
  /** That of the step which is running, if any. */
  static current: ForwardPass | undefined;

  /** The pass holds its tensors itself, since the layers' scopes end before the loss is computed. */
  readonly penalties: Tensor[] = [];
  private readonly activated: Activated[] = [];
  /** The last softmax or sigmoid, which may turn out to be an output of the model. */
  private last: Activated | undefined;

  /** Runs `action` with a pass of its own, which ends with it. */
  static run<T>(action: (pass: ForwardPass) => T): T {
    const [outer, pass] = [ForwardPass.current, new ForwardPass()];
    ForwardPass.current = pass;
    try {
      return action(pass);
    } finally {
      ForwardPass.current = outer;
      pass.last?.logits.dispose();
      for (const {logits} of pass.activated) logits.dispose();
      for (const penalty of pass.penalties) penalty.dispose();
    }
  }

  onActivation(activation: Squashing, logits: Tensor, y: Tensor): void {
    this.last?.logits.dispose();
    this.last = {activation, logits: retain(logits), y};
  }

  /** Keeps the logits of a layer's output, if that is the result of the last activation. */
  onLayerOutput(output: Tensor): void {
    if (this.last?.y.dataId !== output.dataId) return;
    this.activated.push(this.last);
    this.last = undefined;
  }

  logitsOf(output: Tensor, wanted: Squashing): Tensor | undefined {
    return this.activated.find(
      ({activation, y}) =>
        activation === wanted &&
        y.dataId === output.dataId &&
        util.arraysEqual(y.shape, output.shape),
    )?.logits;
  }
}

interface Activation extends TensorFunction {
  apply(x: Tensor, axis?: number): Tensor;
}

const keepingLogits = (activation: Squashing): Patch =>
  patch<Activation>({
    name: `${activation}-logits`,
    reason:
      'Cross-entropy sees only the clipped probabilities, so a sample that is confidently wrong has no gradient.',
    target: activation,
    probe: has('apply'),
    replace: (stock) => ({
      apply(x, axis) {
        const y = stock.apply.call(this, x, axis);
        const isOverLastAxis = axis === undefined || axis === -1 || axis === x.rank - 1;
        if (isOverLastAxis) ForwardPass.current?.onActivation(activation, x, y);
        return y;
      },
    }),
  });

export const forwardPassPatches: Patch[] = [
  keepingLogits('softmax'),
  keepingLogits('sigmoid'),

  patch<Layer>({
    name: 'activity-regularizer',
    reason: 'A layer with an `activityRegularizer` is refused.',
    target: baseOf('Dense', 'apply'),
    probe: has('addLoss'),
    replace: (stock) => ({
      apply(inputs, kwargs) {
        const regularizer = this.activityRegularizer;
        if (!regularizer) return stock.apply.call(this, inputs, kwargs);
        const run = () => stock.apply.call(this, inputs, kwargs);
        const outputs = whileReplaced(this, 'activityRegularizer', () => null, run);
        for (const y of listOf(outputs)) {
          // As in Keras, the penalty is that of the average sample.
          ForwardPass.current?.penalties.push(retain(div(regularizer.apply(y), y.shape[0])));
        }
        return outputs;
      },
    }),
  }),
];
