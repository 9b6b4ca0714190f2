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
