// Compares models of keras.applications with Keras. Each gets seeded random weights, and is built
// once, into the cache. Together they take about 1 GB there.
//
//   NAME...                 only these models
//   WASMGRAD_KERAS_PYTHON   a Python with tensorflow and keras; else one is installed
import {createHash} from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';

import * as tf from 'tfjs-backend-wasmgrad/node';

import {announce, cacheFolder, main, root, run, SetupError} from './lib/process.mjs';
import {ensureKeras} from './lib/toolchain.mjs';

const MODELS = `VGG16 ResNet50 ResNet50V2 DenseNet121 Xception MobileNetV2 NASNetMobile InceptionV3
  InceptionResNetV2 MobileNet MobileNetV3Small EfficientNetB0 EfficientNetV2B0 ConvNeXtTiny`.split(
  /\s+/,
);
const TOLERANCE = 1e-4;
/** The logits of the two images must differ by this much, or agreeing would show little. */
const LEAST_CONTRAST = 100 * TOLERANCE;

const script = path.join(root, 'scripts/keras/applications.py');
const hash = createHash('sha256').update(fs.readFileSync(script)).digest('hex').slice(0, 8);
const folder = path.join(cacheFolder, `keras-applications-${hash}`);

/** @type {(a: tf.Tensor, b: tf.Tensor) => number} */
const distance = (a, b) => tf.tidy(() => a.sub(b).abs().max().dataSync()[0]);

/**
 * @param {string} name
 * @returns {Promise<boolean>} Whether it agrees.
 */
async function check(name) {
  const {images, logits} = JSON.parse(fs.readFileSync(path.join(folder, `${name}.json`), 'utf8'));
  const start = performance.now();
  const model = await tf.loadLayersModel(path.join(folder, `${name}.keras`));
  const milliseconds = performance.now() - start;
  const [error, contrast] = tf.tidy(() => {
    const wanted = tf.tensor(logits);
    const [first, second] = tf.unstack(wanted);
    const found = /** @type {tf.Tensor} */ (model.predict(tf.tensor(images)));
    return [distance(found, wanted), distance(first, second)];
  });
  const agrees = error <= TOLERANCE && contrast >= LEAST_CONTRAST;
  console.log(
    `${agrees ? 'ok    ' : 'FAILED'} ${name.padEnd(18)} error ${error.toExponential(1)}, ` +
      `between the images ${contrast.toExponential(1)}, ` +
      `${model.layers.length} layers loaded in ${milliseconds.toFixed(0)} ms`,
  );
  model.dispose();
  return agrees;
}

await main(async () => {
  const names = process.argv.length > 2 ? process.argv.slice(2) : MODELS;
  const missing = names.filter((name) => !fs.existsSync(path.join(folder, `${name}.json`)));
  if (missing.length > 0) {
    announce(`Building ${missing.join(', ')} in Keras`);
    fs.mkdirSync(folder, {recursive: true});
    await run(await ensureKeras(), [script, folder, ...missing], {quiet: true});
  }
  const failed = [];
  for (const name of names) if (!(await check(name))) failed.push(name);
  if (failed.length > 0) throw new SetupError(`These differ from Keras: ${failed.join(', ')}`);
});
