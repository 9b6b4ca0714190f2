import {memory} from '@tensorflow/tfjs';
import {backendInfo, setThreadsCount, setWasmPaths} from 'tfjs-backend-wasmgrad';
import type {BackendInfo} from 'tfjs-backend-wasmgrad';
import {setWasmPath} from 'tfjs-backend-wasmgrad/compat';
import * as tf from 'tfjs-backend-wasmgrad/node';

export const info: BackendInfo = backendInfo();
export const reason: string | undefined = info.fallbacks.threads;
setWasmPaths({'wasmgrad-simd.wasm': '/a.wasm'});
setWasmPath('/a.wasm', true);
// @ts-expect-error: the count is a number.
setThreadsCount('2');
// @ts-expect-error: there is no such file.
setWasmPaths({'other.wasm': '/a.wasm'});

export const heap: (number | undefined)[] = [memory().heapBytes, tf.memory().heapBytesInUse];
// @ts-expect-error: another backend has no such field.
export const caches: number = memory().heapBytesInCaches;

export const image: tf.Tensor3D = tf.node.decodePng(new Uint8Array(), 3);
export const loading: Promise<tf.GraphModel> = tf.loadGraphModel(tf.io.fileSystem('model.json'));
export const versions: string[] = [tf.version.tfjs, tf.version['tfjs-backend-wasmgrad']];
tf.setThreadsCount(2);
// @ts-expect-error: it takes bytes.
tf.node.decodeImage('cat.png');

// The forms that docs/recipes.md uses.
const optimizer = tf.train.adam();
Object.assign(optimizer, {learningRate: 0.1 / (1 + optimizer.iterations)});
const step = tf.jit((x: tf.Tensor) => optimizer.minimize(() => x.sum(), true));
export const noise: tf.Tensor2D = tf.random.normal([2, 3]);
export const loss: tf.Scalar | null = step(noise);
// @ts-expect-error: the step takes a tensor.
step(1);

// The layers of docs/layers.md.
export const attention: tf.layers.Layer = tf.layers.multiHeadAttention({numHeads: 2, keyDim: 4});
tf.layers.einsumDense({equation: 'ab,bc->ac', outputShape: 2, kernelRegularizer: 'l1l2'});
tf.layers.dense({units: 1, activation: 'celu'});
tf.layers.normalization({axis: null, inputShape: [2]}).adapt([[1, 2]]);
tf.layers.subtract();
// @ts-expect-error: keyDim is needed.
tf.layers.multiHeadAttention({numHeads: 2});
// @ts-expect-error: there is no such mode.
tf.layers.randomFlip({mode: 'diagonal'});
// @ts-expect-error: there is no such option.
tf.layers.rmsNormalization({center: true});
