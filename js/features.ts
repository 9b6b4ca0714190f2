// The functions that every entry exports, beside those that configure the backend.
import {checkpoint} from './autodiff/checkpoint.js';
import {jacobian, jvp, stopGradient} from './autodiff/transforms.js';
import {jit} from './jit/index.js';
import {random} from './random/index.js';
import {trainable} from './trainable.js';

export const FEATURES = {checkpoint, jacobian, jit, jvp, random, stopGradient, trainable};
