// A program for tfjs-node, on a library that requires tfjs-node itself.
const fs = require('node:fs');
const path = require('node:path');

const tf = require('@tensorflow/tfjs-node');
const faceapi = require('@vladmandic/face-api');

const library = path.dirname(require.resolve('@vladmandic/face-api/package.json'));

async function main() {
  await faceapi.nets.tinyFaceDetector.loadFromDisk(path.join(library, 'model'));
  const file = fs.readFileSync(path.join(library, 'demo/sample1.jpg'));
  const boxes = {};
  for (const name of ['tensorflow', 'cpu']) {
    await faceapi.tf.setBackend(name);
    const options = new faceapi.TinyFaceDetectorOptions();
    const faces = await faceapi.detectAllFaces(tf.node.decodeImage(file, 3), options);
    boxes[faceapi.tf.getBackend()] = faces.map(({box}) => [box.x, box.y, box.width, box.height]);
  }
  console.log(JSON.stringify(boxes));
}
main();
