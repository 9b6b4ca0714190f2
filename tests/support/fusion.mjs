// Turns the op table's row of a product into the row of its fused kernel.
import {ones, zip} from './arrays.mjs';
import {isChannelsFirst} from './windows.mjs';

const ACTIVATIONS = {
  linear: (x) => x,
  relu: (x) => Math.max(x, 0),
  relu6: (x) => Math.min(Math.max(x, 0), 6),
  prelu: (x, slope) => (x < 0 ? x * slope : x),
  leakyrelu: (x, slope) => (x < 0 ? x * slope : x),
  elu: (x) => (x < 0 ? Math.expm1(x) : x),
  sigmoid: (x) => 1 / (1 + Math.exp(-x)),
};

export function fusedRow(kernel, product, legal) {
  return {
    kernel,
    sample(random) {
      const {inputs, attrs} = product.sample(random);
      const {shape} = product.reference(inputs, attrs);
      const channels = [shape.at(isChannelsFirst(attrs) ? 1 : -1)];
      const general = random.broadcastable(shape);
      const operand = () =>
        random.floats(random.pick([channels, channels, [], general.length > 1 ? general : [1]]));
      const activation = random.pick(Object.keys(ACTIVATIONS));
      return {
        inputs: {
          ...inputs,
          ...(random.chance(0.8) && {bias: operand()}),
          ...(activation === 'prelu' && {preluActivationWeights: operand()}),
        },
        attrs: {...attrs, activation, leakyreluAlpha: random.real(-1, 2)},
      };
    },
    reference(inputs, attrs) {
      const aligned = (x) =>
        isChannelsFirst(attrs) && x.rank === 1 ? x.reshape([x.size, 1, 1]) : x;
      const {bias = ones().map(() => 0)} = inputs;
      const {preluActivationWeights: slope = ones().map(() => attrs.leakyreluAlpha)} = inputs;
      return zip([product.reference(inputs, attrs), aligned(bias), aligned(slope)], (x, b, s) =>
        ACTIVATIONS[attrs.activation ?? 'linear'](x + b, s),
      );
    },
    cases: (product.cases ?? [])
      .filter(({inputs}) => Object.values(inputs).every(({dtype}) => dtype === 'float32'))
      .flatMap(({inputs, attrs = {}}) => {
        const channels = product.reference(inputs, attrs).shape.at(-1);
        const bias = ones(channels).map((_, i) => (i % 5) - 2);
        return ['relu6', 'prelu'].map((activation) => ({
          inputs: {...inputs, bias, preluActivationWeights: bias},
          attrs: {...attrs, activation},
        }));
      }),
    bad: [
      ...product.bad,
      {...legal, attrs: {...legal.attrs, activation: 'swish'}, error: /activation/},
      {...legal, attrs: {...legal.attrs, activation: 'prelu'}, error: /preluActivationWeights/},
      {...legal, inputs: {...legal.inputs, bias: ones(7)}, error: /broadcast/},
    ],
  };
}
