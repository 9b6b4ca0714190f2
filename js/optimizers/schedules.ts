// Learning rates that depend on the step. Each is a function that also carries its config, so that
// it can be saved with an optimizer.

/** The learning rate at a step. The first step is 0. */
export type Schedule = (step: number) => number;
export type Rate = number | Schedule;

export type RateConfig =
  | number
  | {kind: 'cosine'; rate: number; steps: number; finalRate: number}
  | {kind: 'warmup'; rate: RateConfig; steps: number};

type Described = Schedule & {readonly scheduleConfig?: RateConfig};

export const isNonNegative = (x: unknown): x is number => Number.isFinite(x) && (x as number) >= 0;

export const isRate = (rate: unknown): rate is Rate =>
  typeof rate === 'function' || isNonNegative(rate);

export const rateAt = (rate: Rate, step: number): number =>
  typeof rate === 'function' ? rate(step) : rate;

/** Undefined if the rate is, or holds, a function of the user's own. */
export const configOfRate = (rate: Rate): RateConfig | undefined =>
  typeof rate === 'function' ? (rate as Described).scheduleConfig : rate;

function check(condition: boolean, message: string): void {
  if (!condition) throw new Error(`schedules.${message}`);
}

/** Falls from `rate` to `finalRate` along half a cosine wave of `steps` steps, and stays there. */
function cosine(rate: number, steps: number, finalRate = 0): Schedule {
  check(
    isNonNegative(rate) && isNonNegative(finalRate) && isNonNegative(steps) && steps > 0,
    'cosine(rate, steps, finalRate): the rates must be numbers >= 0, and steps a number > 0',
  );
  const schedule: Schedule = (step) =>
    finalRate + ((rate - finalRate) * (1 + Math.cos(Math.PI * Math.min(step / steps, 1)))) / 2;
  return Object.assign(schedule, {scheduleConfig: {kind: 'cosine', rate, steps, finalRate}});
}

/** Rises in a line from 0 for `steps` steps. Then `rate` takes over, from its own step 0. */
function warmup(rate: Rate, steps: number): Schedule {
  check(
    isRate(rate) && Number.isInteger(steps) && steps >= 0,
    'warmup(rate, steps): the rate must be a number >= 0 or a schedule, and steps an integer >= 0',
  );
  const schedule: Schedule = (step) =>
    step < steps ? (rateAt(rate, 0) * step) / steps : rateAt(rate, step - steps);
  const inner = configOfRate(rate);
  if (inner === undefined) return schedule;
  return Object.assign(schedule, {scheduleConfig: {kind: 'warmup', rate: inner, steps}});
}

export const schedules = {cosine, warmup};

export function rateFromConfig(config: RateConfig): Rate {
  if (typeof config === 'number') return config;
  if (config?.kind === 'cosine') return cosine(config.rate, config.steps, config.finalRate);
  if (config?.kind === 'warmup') return warmup(rateFromConfig(config.rate), config.steps);
  throw new Error(`The saved schedule ${JSON.stringify(config)} is unknown. Upgrade the package`);
}
