// An app that still names tfjs-backend-wasm, by both of its usual paths.
import {setThreadsCount, setWasmPaths} from '@tensorflow/tfjs-backend-wasm';
import * as backend from '@tensorflow/tfjs-backend-wasm/dist/index.js';
import * as tf from '@tensorflow/tfjs-core';

import {exercise, publish} from '../exercise.mjs';

setWasmPaths('/absent/');
setThreadsCount(2);
exercise(tf, backend, 'wasm').then(publish);
