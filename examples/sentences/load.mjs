// Loads a BERT encoder and its tokenizer from their files, and checks that they fit model.mjs.
import {loadTokenizer, loadWeights, readConfig} from '../hub/load.mjs';

/** @typedef {import('./model.mjs').Config} Config */
/** @typedef {import('./model.mjs').Bert & {tokenizer: import('@huggingface/tokenizers').Tokenizer}} Encoder */

const ARCHITECTURE = {
  type: 'bert',
  numbers: [
    'num_hidden_layers',
    'num_attention_heads',
    'hidden_size',
    'intermediate_size',
    'max_position_embeddings',
    'type_vocab_size',
    'vocab_size',
    'layer_norm_eps',
  ],
  settings: {hidden_act: 'gelu', position_embedding_type: 'absolute', is_decoder: false},
};

/** @param {Config} config */
function shapesOf(config) {
  const {hidden_size: width, intermediate_size: inner} = config;
  /** @type {import('../hub/load.mjs').Shapes} */
  const shapes = {
    'embeddings.word_embeddings.weight': [config.vocab_size, width],
    'embeddings.position_embeddings.weight': [config.max_position_embeddings, width],
    'embeddings.token_type_embeddings.weight': [config.type_vocab_size, width],
  };
  /** @type {(name: string, ...shape: number[]) => void} */
  const addLayer = (name, ...shape) => {
    shapes[`${name}.weight`] = shape;
    shapes[`${name}.bias`] = shape.slice(0, 1);
  };
  addLayer('embeddings.LayerNorm', width);
  for (let i = 0; i < config.num_hidden_layers; i++) {
    const name = `encoder.layer.${i}`;
    for (const part of ['self.query', 'self.key', 'self.value', 'output.dense']) {
      addLayer(`${name}.attention.${part}`, width, width);
    }
    addLayer(`${name}.attention.output.LayerNorm`, width);
    addLayer(`${name}.intermediate.dense`, inner, width);
    addLayer(`${name}.output.dense`, width, inner);
    addLayer(`${name}.output.LayerNorm`, width);
  }
  return shapes;
}

/**
 * @param {import('../hub/load.mjs').ModelFiles} files
 * @returns {Promise<Encoder>}
 */
export async function loadEncoder(files) {
  const config = /** @type {Config} */ (await readConfig(files, ARCHITECTURE));
  const tokenizer = await loadTokenizer(files);
  const weights = await loadWeights(await files('model.safetensors'), shapesOf(config), {
    title: 'model.safetensors',
    rename: (name) => name.replace(/^bert\./, ''),
  });
  return {config, tokenizer, weights};
}
