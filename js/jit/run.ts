// One run of a jitted function as JavaScript, recorded or not. patches.ts sends it what tfjs does
// meanwhile. tfjs's dropout and noise layers get our random numbers in every run, so that a seed
// gives the same numbers whether or not a call is replayed.
import type {Optimizer, Tensor} from '@tensorflow/tfjs-core';

import {ENGINE} from '../engine.js';
import {generator} from '../random/generator.js';
import {random} from '../random/index.js';
import {whileReplaced} from '../replace.js';
import {OptimizerRecorder} from './optimizers.js';
import {REASONS} from './reasons.js';
import type {Recorder} from './recorder.js';

type Draw = (shape: number[]) => Tensor;

export class Run {
  /** The run in progress. A jitted function that is called inside it simply runs. */
  static current: Run | undefined;

  readonly optimizers: OptimizerRecorder | undefined;
  /** While a noise layer runs, how to draw what it is about to ask of tfjs. */
  layerDraw: Draw | undefined;
  /** Set once a random op that we know has chosen its seed. Its upload comes next. */
  private pendingDraw: Draw | undefined;

  constructor(readonly recorder?: Recorder) {
    this.optimizers = recorder && new OptimizerRecorder(recorder);
  }

  /** `optimizers` are those that the function is known to use. */
  perform<R>(action: () => R, optimizers: readonly Optimizer[] = []): R {
    const {seeds, draws} = generator;
    Run.current = this;
    generator.onDraw = (state, draw) =>
      this.recorder?.declare(state, {
        identity: [generator, draw - draws],
        get: () => generator.state(generator.draws + draw - draws),
      });
    try {
      for (const optimizer of optimizers) this.optimizers?.watch(optimizer);
      const watching = (draw: () => number) => (): number => (this.onMathRandom(), draw());
      return whileReplaced(Math, 'random', watching, action);
    } finally {
      Run.current = generator.onDraw = undefined;
      this.optimizers?.finish();
      if (generator.seeds !== seeds) this.recorder?.refuse(REASONS.seed);
      const count = generator.draws - draws;
      if (count > 0) this.recorder?.recording.effects.push(() => (generator.draws += count));
    }
  }

  /** The tensor to return in place of one that tfjs is about to upload, if any. */
  substitute(
    values: unknown,
    shape: number[],
    upload: (values: Float32Array) => Tensor,
  ): Tensor | undefined {
    const draw = this.pendingDraw;
    this.pendingDraw = undefined;
    return draw ? draw(shape) : this.optimizers?.learningRateFor(values, upload);
  }

  /** tfjs calls Math.random once for each random op that has no seed. */
  private onMathRandom(): void {
    const [outer, inner] = [-2, -1].map((at) => ENGINE.state.scopeStack.at(at)?.name);
    if (outer === 'dropout__op') this.pendingDraw = random.uniform;
    else if (inner?.startsWith('random')) this.pendingDraw = this.layerDraw;
    if (!this.pendingDraw) this.recorder?.refuse(REASONS.random);
  }
}
