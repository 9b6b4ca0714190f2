// In training, a batch norm applies the ReLU or ReLU6 that follows it. That saves a pass over memory
// each way, and a tensor on the tape. Nothing may be able to tell that the second layer did not run.
import type {Rectifier} from '../../autodiff/composites/norms.js';
import {overridingGradient} from '../../autodiff/registry.js';
import {isKnownMethod, prototypeOf} from '../patch.js';
import type {Layer, TensorFunction} from './types.js';

/** The fields of a ReLU layer, and that of an Activation layer. */
export interface RectifierFields {
  readonly maxValue?: number | null;
  readonly negativeSlope?: number;
  readonly threshold?: number;
  readonly activation?: TensorFunction;
}

type Part = Partial<Pick<Layer, 'activityRegularizer'>> & {
  readonly apply: object;
  readonly call?: object;
  readonly _callHook?: unknown;
};

/** Whether it is of tfjs's own class, with no method, hook or penalty of the user's. */
function isPlain(part: Part, className: string): boolean {
  return (
    Object.getPrototypeOf(part) === prototypeOf(className) &&
    [part.apply, part.call].every((method) => !method || isKnownMethod(method)) &&
    !part._callHook &&
    !part.activityRegularizer
  );
}

/** Guided backpropagation registers its own gradient for one of these kernels. */
export const hasOwnRectifierGradient = (): boolean =>
  ['Relu', 'Relu6', 'ClipByValue'].some(overridingGradient);

function rectifierOf(layer: Layer & RectifierFields): Rectifier | undefined {
  const {activation, maxValue = null, negativeSlope, threshold} = layer;
  if (activation && isPlain(layer, 'Activation')) {
    return (['relu', 'relu6'] as const).find((name) => isPlain(activation, name));
  }
  if (!isPlain(layer, 'ReLU') || negativeSlope || threshold) return undefined;
  return maxValue === null ? 'relu' : maxValue === 6 ? 'relu6' : undefined;
}

/** What `layer` can apply in the place of `next`, which is the only reader of its output. */
export function absorbedRectifier(layer: Layer, next: Layer): Rectifier | undefined {
  const canAbsorb = layer.takesRectifier && isPlain(layer, 'BatchNormalization');
  return canAbsorb && !hasOwnRectifierGradient() ? rectifierOf(next) : undefined;
}
