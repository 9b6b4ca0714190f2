// Here Node's own globals are hidden, and a Buffer is not an instance of Uint8Array.
/* global expect, test */
const fs = require('node:fs');

const tf = require('tfjs-backend-wasmgrad/node');

test("a kernel's error has its message", () => {
  expect(() => tf.gather([1, 2], [5])).toThrow(/\b5\b/);
  expect(tf.getBackend()).toBe('wasmgrad');
});

test('a model is saved and loaded', async () => {
  const layer = tf.layers.dense({inputShape: [1], units: 1, kernelInitializer: 'ones'});
  await tf.sequential({layers: [layer]}).save('file://jsdom/model');
  const model = await tf.loadLayersModel('file://jsdom/model/model.json');
  expect(model.predict(tf.tensor([[7]])).arraySync()).toEqual([[7]]);
});

test('a Keras model of the sine is loaded from its file and from its bytes', async () => {
  for (const source of ['file://jsdom/model.keras', fs.readFileSync('jsdom/model.keras')]) {
    const model = await tf.loadLayersModel(source);
    expect(model.predict(tf.tensor([[1]])).dataSync()[0]).toBeCloseTo(Math.sin(1), 0);
  }
});

test('images are encoded and decoded', async () => {
  const image = tf.fill([2, 2, 3], 77);
  for (const file of [await tf.node.encodeJpeg(image), await tf.node.encodePng(image)]) {
    expect(tf.node.decodeImage(file).arraySync()).toEqual(image.arraySync());
    expect(tf.node.decodeImage(Buffer.from(file)).arraySync()).toEqual(image.arraySync());
  }
});

test('a CSV file is read', async () => {
  fs.writeFileSync('jsdom/table.csv', 'a;b\n1;é');
  expect(await tf.data.csv('file://jsdom/table.csv').toArray()).toEqual([{a: 1, b: 'é'}]);
});

test('a summary is written', () => {
  tf.node.summaryFileWriter('jsdom/logs').scalar('a loss', 1, 1);
  const [name] = fs.readdirSync('jsdom/logs');
  expect(fs.readFileSync(`jsdom/logs/${name}`, 'latin1')).toContain('a loss');
});
