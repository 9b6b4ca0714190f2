// Trains on three threads, and then grows the heap under the workers again and again.
import * as tf from '@tensorflow/tfjs-core';
import * as wasmgrad from 'tfjs-backend-wasmgrad';

import {exercise, publish} from '../exercise.mjs';

wasmgrad.setThreadsCount(3);
const outcome = await exercise(tf, wasmgrad);
const sums = Array.from({length: 12}, (_, i) => tf.sum(tf.fill([2 ** 22], i)).arraySync());
publish({...outcome, sums});
