// The optimizers' kernels. `step` has each formula on numbers: it gets the gradient, the variable
// with its state, and the settings.
import {floats, ones} from '../support/arrays.mjs';

const {abs, max, sqrt} = Math;

function row(kernel, state, settingCount, step) {
  const names = ['x', ...state];
  const inputsOf = (settings, make) => ({
    settings,
    ...Object.fromEntries(['gradient', ...names].map((name) => [name, make(name)])),
  });
  const pairs = () => ones(2);
  return {
    kernel,
    sample(random) {
      const shape = random.shape();
      // A mean of squares is above the square of the mean.
      const low = (name) => (['gradient', 'x', 'm', 'mg'].includes(name) ? -0.5 : 2);
      const make = (name) => random.floats(shape, low(name), low(name) + 1);
      return {inputs: inputsOf(random.floats([settingCount], 0.3, 0.9), make)};
    },
    reference(inputs) {
      const stepAt = (i) =>
        step(
          inputs.gradient.data[i],
          names.map((name) => inputs[name].data[i]),
          inputs.settings.data,
        );
      return names.map((_, k) => inputs.x.map((_, i) => stepAt(i)[k]));
    },
    bad: [
      {inputs: inputsOf(ones(settingCount + 1), pairs), error: /settings/},
      {inputs: {...inputsOf(ones(settingCount), pairs), x: floats([1])}, error: /to update/},
    ],
    noGradient: 'an assignment follows it',
  };
}

function rmsProp(g, [x, squares, velocity, mean], [rate, epsilon, decay, rest, momentum]) {
  squares = decay * squares + rest * g * g;
  mean = mean === undefined ? 0 : decay * mean + rest * g;
  velocity = momentum * velocity + (rate * g) / sqrt(max(squares - mean * mean, 0) + epsilon);
  return [x - velocity, squares, velocity, mean];
}

export const rows = [
  row('SgdUpdate', [], 1, (g, [x], [rate]) => [x - rate * g]),
  row('MomentumUpdate', ['momentum'], 4, (g, [x, v], [rate, momentum, ofGradient, ofVelocity]) => {
    v = momentum * v + g;
    return [x - rate * ((ofGradient ? g : 0) + ofVelocity * v), v];
  }),
  row('AdagradUpdate', ['accumulator'], 2, (g, [x, sum], [rate, epsilon]) => [
    x - (rate * g) / sqrt(sum + g * g + epsilon),
    sum + g * g,
  ]),
  row('AdadeltaUpdate', ['accum_grad', 'accum_var'], 4, (g, [x, a, b], [rate, eps, rho, rest]) => {
    a = rho * a + rest * g * g;
    const change = g * sqrt((b + eps) / (a + eps));
    return [x - rate * change, a, rho * b + rest * change * change];
  }),
  row('AdamUpdate', ['m', 'v'], 7, (g, [x, m, v], [rate, eps, b1, rest1, b2, rest2, scale]) => {
    [m, v] = [b1 * m + rest1 * g, b2 * v + rest2 * g * g];
    return [x - (rate * m) / (sqrt(v * scale) + eps), m, v];
  }),
  row('AdamWUpdate', ['m', 'v'], 9, (g, [x, m, v], settings) => {
    const [rate, eps, b1, rest1, b2, rest2, correction, decay, scale] = settings;
    [m, v] = [b1 * m + rest1 * scale * g, b2 * v + rest2 * (scale * g) ** 2];
    return [x * (1 - decay) - (rate * m) / (sqrt(v * correction) + eps), m, v];
  }),
  row('AdamaxUpdate', ['m', 'v'], 5, (g, [x, m, v], [rate, epsilon, b1, rest1, b2]) => {
    [m, v] = [b1 * m + rest1 * g, max(b2 * v, abs(g))];
    return [x - (rate * m) / (v + epsilon), m, v];
  }),
  row('RmsPropUpdate', ['rms', 'momentum'], 5, rmsProp),
  row('CenteredRmsPropUpdate', ['rms', 'momentum', 'mg'], 5, rmsProp),
];
