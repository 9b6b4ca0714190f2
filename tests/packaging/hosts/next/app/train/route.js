import * as tf from '@tensorflow/tfjs-core';
import * as wasmgrad from 'tfjs-backend-wasmgrad';

import {exercise} from '../../../exercise.mjs';

export async function GET() {
  return Response.json(await exercise(tf, wasmgrad));
}
