// A setting made through one form must reach the backend that the other form reports on.
import {createRequire} from 'node:module';

import * as tf from '@tensorflow/tfjs';
import * as imported from 'tfjs-backend-wasmgrad';

import {exercise, publish} from '../exercise.mjs';

const required = createRequire(import.meta.url)('tfjs-backend-wasmgrad');
required.setThreadsCount(3);
const names = [imported, required].map((api) => Object.keys(api).sort());
publish({...(await exercise(tf, imported)), names});
