// Why a function is not replayed, and what its author can do about it. It is deferred instead.
export const REASONS = {
  read: 'it reads the values of a tensor. Return the tensor and read it outside, and choose with tf.where',
  values: (kernel: string): string =>
    `${kernel} needs the values of its inputs to know the shape of its result. Call that op outside, or use a mask`,
  random:
    "it draws random numbers in JavaScript. Use this package's random.uniform and random.normal, or pass the numbers in as a tensor",
  seed: 'it calls random.seed, getState or setState. Call that outside',
  pixels: 'it reads pixels. Call tf.browser.fromPixels outside, and pass the tensor in',
  strings: 'it uses a string tensor. Turn the strings into numbers outside',
  mask: 'a tensor that it takes or returns carries a mask of tfjs-layers. Put the layers that use the mask in the function that makes it',
  data: 'it takes a large typed array. Make a tensor of it outside',
  kept: 'it leaves a tensor or a new variable behind. Return the tensor, or assign it to a variable that is made outside',
  mutation: 'it changes an array or an object among its arguments. Return the new values instead',
  learningRate: 'it sets a learning rate. Set that between the calls',
  iterations: "it reads an optimizer's iterations. Work out a schedule between the calls",
  unsteady: (difference: string): string =>
    `its runs differ: ${difference}. Pass whatever changes as a tensor argument`,
  arguments:
    'its arguments select a new program at every call. Pass numbers that change as tensors, and pad tensors to a few shapes',
  gradient: 'it is called inside a gradient. Apply jit to the whole step, around the gradient',
  large: 'its program needs too much memory. Make its large constants outside',
  compile: (cause: string): string => `its program could not be compiled: ${cause}`,
};
