import * as tf from '@tensorflow/tfjs';
import * as wasmgrad from 'tfjs-backend-wasmgrad';

import {exercise, publish} from '../exercise.mjs';

publish(await exercise(tf, wasmgrad));
