// Finds the face in Human's own sample picture, on the backend that the query names.
import {Human} from '../node_modules/@vladmandic/human/dist/human.esm-nobundle.js';

import {publish} from '../exercise.mjs';

const off = {enabled: false};
const human = new Human({
  backend: new URLSearchParams(location.search).get('backend'),
  wasmPath: '/absent/',
  modelBasePath: '/node_modules/@vladmandic/human/models/',
  cacheModels: false,
  warmup: 'face',
  face: {iris: off, description: off},
  filter: off,
  body: off,
  hand: off,
  gesture: off,
});
await human.load();
const {face} = await human.warmup();
publish({
  backend: human.tf.getBackend(),
  info: human.tf.backendInfo(),
  faces: face.map(({meshRaw, emotion}) => ({mesh: meshRaw.flat(), emotion: emotion[0].emotion})),
});
