// Keras's names for activations, regularisers and initializers.
import {add, div, exp, leakyRelu, logSigmoid, mul, relu6} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import {activationClass} from './layer.js';
import {registry} from './options.js';
import type {Registered} from './options.js';

type Registry = Record<string, Registered>;

function namesFor(known: Registry): Registry {
  const activation = (className: string, formula: (x: Tensor) => Tensor): Registered => {
    const Activation = activationClass(known.linear[0], className, formula);
    return [Activation, () => new Activation({})] as const;
  };
  const penalty = (name: string): Registered =>
    [known.L1L2[0], (type, config) => new type({l1: 0, l2: 0, [name]: config[name]})] as const;
  const ramp = (x: Tensor): Tensor => div(relu6(add(x, 3)), 6);
  const hardSilu = activation('hardSilu', (x) => mul(x, ramp(x)));
  return {
    exponential: activation('exponential', exp),
    // A loader turns the name gelu_new into this one.
    geluNew: known.gelu_new,
    hardSigmoidOfKeras3: activation('hardSigmoidOfKeras3', ramp),
    hardSilu,
    hardSwish: hardSilu,
    leakyRelu: activation('leakyRelu', (x) => leakyRelu(x, 0.2)),
    logSigmoid: activation('logSigmoid', logSigmoid),
    silu: known.swish,
    l1: penalty('l1'),
    l2: penalty('l2'),
    L1: penalty('l1'),
    L2: penalty('l2'),
    LecunNormal: known.LeCunNormal,
    LecunUniform: known.LeCunUniform,
  };
}

export const namePatches: Patch[] = [
  patch<Registry>({
    name: 'keras-names',
    reason:
      "Names such as 'silu', 'exponential' and 'l2' are unknown, and so is 'gelu_new' in a saved model.",
    target: () => (has('swish', 'L1L2', 'LeCunUniform')(registry()) ? registry() : undefined),
    probe: has('linear'),
    // A class that the program has registered keeps its name.
    replace: (stock) =>
      Object.fromEntries(
        Object.entries(namesFor(stock)).filter(([name, added]) => added && !(name in stock)),
      ),
  }),
];
