// Keras's schedules of the learning rate.

export interface Schedule {
  readonly className: string;
  readonly config: object;
}

type Numbers = Record<
  | 'initialLearningRate'
  | 'endLearningRate'
  | 'decaySteps'
  | 'firstDecaySteps'
  | 'decayRate'
  | 'power'
  | 'alpha'
  | 'warmupSteps'
  | 'tMul'
  | 'mMul',
  number
>;
type Config = Numbers & {
  staircase: boolean;
  cycle: boolean;
  warmupTarget?: number | null;
  boundaries: number[];
  values: number[];
};

const periods = ({decaySteps, staircase}: Config, step: number): number =>
  staircase ? Math.floor(step / decaySteps) : step / decaySteps;

/** Falls from `top` to 0 as `share` goes from 0 to 1, and is then lifted by `alpha`. */
const cosine = ({alpha}: Config, share: number, top = 1): number =>
  alpha + ((1 - alpha) * top * (1 + Math.cos(Math.PI * share))) / 2;

/** Each gives the rate after so many steps. */
export const SCHEDULES = new Map<string, (config: Config, step: number) => number>(
  Object.entries({
    ExponentialDecay: (c, step) => c.initialLearningRate * c.decayRate ** periods(c, step),
    InverseTimeDecay: (c, step) => c.initialLearningRate / (1 + c.decayRate * periods(c, step)),
    PiecewiseConstantDecay: (c, step) => c.values[c.boundaries.filter((at) => at < step).length],
    PolynomialDecay(c, step) {
      const length = c.decaySteps * (c.cycle ? Math.ceil(step / c.decaySteps) || 1 : 1);
      const left = (1 - Math.min(step / length, 1)) ** c.power;
      return c.endLearningRate + (c.initialLearningRate - c.endLearningRate) * left;
    },
    CosineDecay(c, step) {
      const peak = c.warmupTarget ?? c.initialLearningRate;
      const warmup = typeof c.warmupTarget === 'number' ? c.warmupSteps : 0;
      if (step >= warmup) return peak * cosine(c, Math.min((step - warmup) / c.decaySteps, 1));
      return c.initialLearningRate + ((peak - c.initialLearningRate) * step) / warmup;
    },
    CosineDecayRestarts(c, step) {
      const {tMul} = c;
      const time = step / c.firstDecaySteps;
      // Each period is tMul times as long as the one before, so their starts form a geometric series.
      const restarts = Math.floor(
        tMul === 1 ? time : Math.log1p(time * (tMul - 1)) / Math.log(tMul) + 1e-12,
      );
      const start = tMul === 1 ? restarts : (tMul ** restarts - 1) / (tMul - 1);
      return (
        c.initialLearningRate * cosine(c, (time - start) / tMul ** restarts, c.mMul ** restarts)
      );
    },
  } satisfies Record<string, (config: Config, step: number) => number>),
);

export const rateAfter = ({className, config}: Schedule, steps: number): number =>
  SCHEDULES.get(className)!(config as Config, steps);
