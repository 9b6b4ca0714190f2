import * as tf from '@tensorflow/tfjs-core';
import * as compat from 'tfjs-backend-wasmgrad/compat';

import {exercise, publish} from '../exercise.mjs';

exercise(tf, compat, 'wasm').then(publish);
