// Tells a user's gradients from tfjs's own, in the one registry that all backends share.
import {getGradient} from '@tensorflow/tfjs-core';
import type {GradConfig} from '@tensorflow/tfjs-core';

import {flag} from '../runtime/flags.js';
import {fingerprint} from './fingerprint.js';
import {STOCK_FINGERPRINTS} from './stock-fingerprints.js';
import {RULES} from './table.js';

const STOCK = STOCK_FINGERPRINTS.split(/\s/);
const verdicts = new WeakMap<GradConfig, {gradFunc: GradConfig['gradFunc']; isStock: boolean}>();

function hasStockFingerprint(config: GradConfig): boolean {
  try {
    return STOCK.includes(fingerprint(config, (start) => STOCK.some((s) => s.startsWith(start))));
  } catch {
    return false;
  }
}

/** The registered gradient that wins over ours, if there is one. */
export function overridingGradient(name: string): GradConfig | undefined {
  const config = getGradient(name) as GradConfig | undefined;
  if (!config) return undefined;
  let verdict = verdicts.get(config);
  // A program may also replace the function in tfjs's own config.
  if (verdict?.gradFunc !== config.gradFunc) {
    verdict = {gradFunc: config.gradFunc, isStock: hasStockFingerprint(config)};
    verdicts.set(config, verdict);
  }
  return verdict.isStock || flag('WASMGRAD_FORCE_GRADIENTS') ? undefined : config;
}

/** The kernels whose gradient is a registered one, although we have our own. */
export function overriddenKernels(): string[] {
  return Object.keys(RULES).filter(overridingGradient).sort();
}
