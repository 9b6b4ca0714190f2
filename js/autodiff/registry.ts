// Tells a user's gradients from tfjs's own, in the one registry that all backends share.
import {env, getGradient} from '@tensorflow/tfjs-core';
import type {GradConfig} from '@tensorflow/tfjs-core';

import {RULES} from './table.js';

const FORCE_FLAG = 'WASMGRAD_FORCE_GRADIENTS';
env().registerFlag(FORCE_FLAG, () => false);

// tfjs registers its own gradients in one run, from the first of these to the second. Any other
// registration counts as a user's.
const FIRST_STOCK = 'Abs';
const LAST_STOCK = 'ZerosLike';
const FEWEST_STOCK = 50;

const stock = new WeakSet<GradConfig>();
let run: GradConfig[] = [];

function observe(config: GradConfig): void {
  if (config.kernelName === FIRST_STOCK) run = [];
  run.push(config);
  if (config.kernelName !== LAST_STOCK) return;
  if (run.length >= FEWEST_STOCK) for (const member of run) stock.add(member);
  run = [];
}

/** Only the order of registration tells the two kinds apart, and tfjs has no event for it. */
export function observeRegistry(configs: Map<string, GradConfig>): void {
  for (const config of configs.values()) observe(config);
  const set = configs.set.bind(configs);
  configs.set = (name, config) => {
    observe(config);
    return set(name, config);
  };
}

/** The registered gradient that wins over ours, if there is one. */
export function overridingGradient(name: string): GradConfig | undefined {
  const config = getGradient(name) as GradConfig | undefined;
  return config && !stock.has(config) && !env().getBool(FORCE_FLAG) ? config : undefined;
}

/** The kernels whose gradient is a registered one, although we have our own. */
export function overriddenKernels(): string[] {
  return Object.keys(RULES).filter(overridingGradient).sort();
}
