// Why a function is not replayed, and what its author can do about it.
export const REASONS = {
  read: 'it reads the values of a tensor. Return the tensor and read it outside, and choose with tf.where',
  shape: (kernel: string): string =>
    `the shape of ${kernel}'s result depends on its data. Call that op outside, or use a mask`,
  random:
    "it draws random numbers in JavaScript. Use this package's random.uniform and random.normal, or pass the numbers in as a tensor",
  seed: 'it calls random.seed. Call that outside',
  pixels: 'it reads pixels. Call tf.browser.fromPixels outside, and pass the tensor in',
  strings: 'it uses a string tensor. Turn the strings into numbers outside',
  mask: 'a tensor that it takes or returns carries a mask of tfjs-layers. Move the masking layer and the layers that use its mask into one function',
  kept: 'it leaves a tensor or a new variable behind, as a stateful RNN does. Return the tensor, or assign it to a variable that is made outside',
  mutation: 'it changes an array or an object among its arguments. Return the new values instead',
  learningRate: 'it sets a learning rate. Set that between the calls',
  unsteady:
    'its runs differ, although its arguments have the same shapes. Pass whatever changes as a tensor argument',
  arguments:
    'its arguments select a new program at every call. Pass numbers that change as tensors, and pad tensors to a few shapes',
  gradient: 'it is called inside a gradient. Apply jit to the whole step, around the gradient',
  large: 'its program is too large to keep. Make its large constants outside',
  compile: (cause: string): string => `its program could not be compiled: ${cause}`,
  engine: 'this version of tfjs-core has an engine that the package does not know',
};
