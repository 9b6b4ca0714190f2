// Human chooses its backend by itself, from what it finds of tfjs-node.
const fs = require('node:fs');
const path = require('node:path');

const {Human} = require('@vladmandic/human');

const libraries = path.resolve('node_modules/@vladmandic');

async function main() {
  const human = new Human({modelBasePath: `file://${libraries}/human/models/`});
  const file = fs.readFileSync(`${libraries}/face-api/demo/sample1.jpg`);
  const {face} = await human.detect(human.tf.node.decodeImage(file, 3));
  console.log(JSON.stringify({backend: human.tf.getBackend(), faces: face.length}));
}
main();
