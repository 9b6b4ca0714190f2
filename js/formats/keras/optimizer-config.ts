// Reads the optimizer of a file, and refuses any option with which it would train in another way.
import {camelCase, camelCased, isAbsent, isEntry, plain, shortName} from './json.js';
import type {Entry, Json} from './json.js';
import {rateAfter, SCHEDULES} from './schedules.js';
import type {Schedule} from './schedules.js';
import {ALGORITHMS} from './update-rules.js';
import type {OptimizerConfig} from './update-rules.js';

/** Every optimizer has these. */
const COMMON = /^(weightDecay|clipnorm|globalClipnorm|clipvalue)$/;

/** These change no result. A scaled loss is scaled back, and the rest serve `use_ema`. */
const INERT =
  /^(name|jitCompile|isLegacyOptimizer|lossScaleFactor|emaMomentum|emaOverwriteFrequency)$/;

function scheduleOf(given: unknown): Schedule {
  const schedule = camelCased(given) as Schedule;
  if (SCHEDULES.has(schedule.className) && Number.isFinite(rateAfter(schedule, 0))) return schedule;
  throw new Error(`the learning rate schedule ${schedule.className} is not supported`);
}

export function optimizerConfigOf(given: unknown): OptimizerConfig {
  const entry = (isEntry(given) ? plain(given) : {class_name: String(given), config: {}}) as Entry;
  const name = shortName(entry);
  const {inner_optimizer: inner, decay, lr, learning_rate: rate = lr, ...options} = entry.config;
  if (name.startsWith('LossScaleOptimizer')) return optimizerConfigOf(inner);
  const algorithm = [...ALGORITHMS.keys()].find((key) => key.toLowerCase() === name.toLowerCase());
  // Only the legacy optimizers of Keras 2 have a `decay`, and their Nadam has another formula.
  const legacy = decay !== undefined || 'schedule_decay' in options;
  const isUsers = entry.module === null || /^(?!(tf_)?keras\.)./.test(entry.module ?? '');
  if (!algorithm || isUsers || (legacy && /^(Nadam|AdamW)$/.test(algorithm))) {
    throw new Error(`the ${legacy ? 'legacy ' : ''}optimizer ${entry.class_name} is not supported`);
  }

  const config: Json = {algorithm, ...ALGORITHMS.get(algorithm)!.defaults, ...(legacy && {legacy})};
  for (const [option, value] of Object.entries(options)) {
    const key = camelCase(option);
    const isKnown = Object.hasOwn(config, key) || COMMON.test(key);
    if (isAbsent(value) || INERT.test(key) || (!isKnown && !value)) continue;
    if (!isKnown || typeof value !== typeof (config[key] ?? 0)) {
      throw new Error(`the optimizer's option ${option}=${JSON.stringify(value)} is not supported`);
    }
    config[key] = value;
  }
  if (typeof rate === 'number' && !decay) {
    config.learningRate = rate;
  } else if (!isAbsent(rate)) {
    if (decay && typeof rate !== 'number')
      throw new Error('a schedule with `decay` is not supported');
    const steps = {initial_learning_rate: rate, decay_rate: decay, decay_steps: 1};
    config.schedule = scheduleOf(decay ? {class_name: 'InverseTimeDecay', config: steps} : rate);
    delete config.learningRate;
  }
  return config as OptimizerConfig;
}
