// Turns the op table's row of a product into the row of its fused kernel.
import {ones, sizeOf, zip} from './arrays.mjs';
import {isChannelsFirst} from './windows.mjs';

const ACTIVATIONS = {
  linear: (x) => x,
  relu: (x) => Math.max(x, 0),
  relu6: (x) => Math.min(Math.max(x, 0), 6),
  prelu: (x, slope) => (x < 0 ? x * slope : x),
  leakyrelu: (x, slope) => (x < 0 ? x * slope : x),
  elu: (x) => (x < 0 ? Math.expm1(x) : x),
  sigmoid: (x) => 1 / (1 + Math.exp(-x)),
  tanh: Math.tanh,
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
          ...(random.chance(0.4) && {addend: random.floats(random.pick([shape, [sizeOf(shape)]]))}),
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
      const y = product.reference(inputs, attrs);
      const addend = inputs.addend?.reshape(y.shape) ?? ones().map(() => 0);
      return zip([y, aligned(bias), addend, aligned(slope)], (x, b, a, s) =>
        ACTIVATIONS[attrs.activation ?? 'linear'](x + b + a, s),
      );
    },
    cases: (product.cases ?? [])
      .filter(({inputs}) => Object.values(inputs).every(({dtype}) => dtype === 'float32'))
      .flatMap(({inputs, attrs = {}}) => {
        const y = product.reference(inputs, attrs);
        const bias = ones(y.shape.at(-1)).map((_, i) => (i % 5) - 2);
        const addend = y.map((_, i) => (i % 7) - 3);
        return [
          {inputs: {...inputs, bias}, attrs: {...attrs, activation: 'relu6'}},
          {inputs: {...inputs, addend}, attrs},
          {
            inputs: {...inputs, bias, addend, preluActivationWeights: bias},
            attrs: {...attrs, activation: 'prelu'},
          },
        ];
      }),
    bad: [
      ...product.bad,
      {...legal, attrs: {...legal.attrs, activation: 'swish'}, error: /activation/},
      {...legal, attrs: {...legal.attrs, activation: 'prelu'}, error: /preluActivationWeights/},
      {...legal, inputs: {...legal.inputs, bias: ones(7)}, error: /broadcast/},
      {...legal, inputs: {...legal.inputs, addend: ones(7)}, error: /addend/},
    ],
  };
}
