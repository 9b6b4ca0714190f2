// Reads the files that transformers' save_pretrained writes: the config, the tokenizer and the weights.
import {Tokenizer} from '@huggingface/tokenizers';
import * as tf from 'tfjs-backend-wasmgrad/tfjs';

/** @typedef {(name: string) => Promise<Blob>} ModelFiles Opens one of a model's files. */
/** @typedef {Record<string, tf.Tensor>} Weights */
/** @typedef {Record<string, number[]>} Shapes */

/** @type {(files: ModelFiles, name: string) => Promise<Record<string, unknown>>} */
async function readJson(files, name) {
  const text = await (await files(name)).text();
  try {
    return {...JSON.parse(text)};
  } catch (cause) {
    throw new Error(`${name} is not JSON: ${/** @type {Error} */ (cause).message}`, {cause});
  }
}

/**
 * @param {ModelFiles} files
 * @param {object} architecture
 * @param {string} architecture.type
 * @param {string[]} architecture.numbers The fields that the model's code reads.
 * @param {Record<string, unknown>} architecture.settings transformers' defaults, which the code assumes.
 */
export async function readConfig(files, {type, numbers, settings}) {
  const config = await readJson(files, 'config.json');
  for (const [key, value] of Object.entries({model_type: type, ...settings})) {
    const found = config[key] ?? settings[key];
    if (found !== value) {
      throw new Error(`config.json has the ${key} ${found}, but this example needs ${value}`);
    }
  }
  const missing = numbers.find((key) => typeof config[key] !== 'number');
  if (missing) throw new Error(`config.json has no number for ${missing}`);
  return config;
}

/** @param {ModelFiles} files */
export async function loadTokenizer(files) {
  const definition = await readJson(files, 'tokenizer.json');
  return new Tokenizer(definition, await readJson(files, 'tokenizer_config.json'));
}

/**
 * Streams a file's tensors, one at a time, and keeps those that `shapes` lists.
 * @param {Blob} file
 * @param {Shapes} shapes
 * @param {object} options
 * @param {string} options.title What an error calls the file.
 * @param {(name: string) => string} [options.rename]
 * @param {(tensor: tf.Tensor, name: string) => tf.Tensor} [options.convert]
 */
export async function loadWeights(file, shapes, {title, rename = String, convert = tf.clone}) {
  /** @type {Weights} */
  const weights = {};
  try {
    await tf.streamSafetensors(file, (key, tensor) => {
      try {
        const name = rename(key);
        if (!Object.hasOwn(shapes, name)) return;
        if (!tf.util.arraysEqual(tensor.shape, shapes[name])) {
          throw new Error(`${key} has the shape [${tensor.shape}], and not [${shapes[name]}]`);
        }
        weights[name] = convert(tensor, name);
      } finally {
        tensor.dispose();
      }
    });
    const missing = Object.keys(shapes).find((name) => !weights[name]);
    if (missing) throw new Error(`it has no tensor ${missing}`);
  } catch (cause) {
    tf.dispose(weights);
    throw new Error(`Cannot load ${title}: ${/** @type {Error} */ (cause).message}`, {cause});
  }
  return weights;
}
