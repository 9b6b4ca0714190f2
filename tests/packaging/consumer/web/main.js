import * as tf from '@tensorflow/tfjs-core';
import * as wasmgrad from 'tfjs-backend-wasmgrad';

import {exercise, publish} from '../exercise.mjs';

wasmgrad.setThreadsCount(2);
exercise(tf, wasmgrad).then(publish);
