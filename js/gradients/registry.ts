// tfjs's one gradient registry, which all backends share. We lend it a config for the length of one
// kernel call, so at any other time it is as if this package were absent.
import {getGradient} from '@tensorflow/tfjs-core';
import type {GradConfig} from '@tensorflow/tfjs-core';

type Configs = Map<string, GradConfig>;

// tfjs registers its own gradients in one run, from the first of these to the second. Any other
// registration is a user's.
const FIRST_STOCK = 'Abs';
const LAST_STOCK = 'ZerosLike';
const FEWEST_STOCK = 50;

export class GradientRegistry {
  private readonly stock = new WeakSet<GradConfig>();
  private run: GradConfig[] = [];

  /** Undefined if this tfjs-core keeps its registry elsewhere. */
  static find(): GradientRegistry | undefined {
    const {_tfGlobals: globals} = globalThis as {_tfGlobals?: Map<string, unknown>};
    const configs = globals?.get('gradRegistry');
    if (!(configs instanceof Map)) return undefined;
    const probe = {kernelName: 'WasmgradProbe', gradFunc: () => ({})};
    Map.prototype.set.call(configs, probe.kernelName, probe);
    const found = getGradient(probe.kernelName) === probe;
    configs.delete(probe.kernelName);
    return found ? new GradientRegistry(configs as Configs) : undefined;
  }

  private constructor(private readonly configs: Configs) {
    for (const config of configs.values()) this.observe(config);
    // Only the order of registration tells the two kinds apart, and tfjs has no event for it.
    const set = configs.set.bind(configs);
    configs.set = (name, config) => {
      this.observe(config);
      return set(name, config);
    };
  }

  hasUsersGradient(name: string): boolean {
    const config = this.configs.get(name);
    return config !== undefined && !this.stock.has(config);
  }

  /** Returns the function that puts the previous config back. */
  lend(config: GradConfig): () => void {
    const {configs} = this;
    const {kernelName} = config;
    const previous = configs.get(kernelName);
    Map.prototype.set.call(configs, kernelName, config);
    return () => {
      if (configs.get(kernelName) !== config) return;
      if (previous) Map.prototype.set.call(configs, kernelName, previous);
      else configs.delete(kernelName);
    };
  }

  private observe(config: GradConfig): void {
    if (config.kernelName === FIRST_STOCK) this.run = [];
    this.run.push(config);
    if (config.kernelName !== LAST_STOCK) return;
    if (this.run.length >= FEWEST_STOCK) for (const member of this.run) this.stock.add(member);
    this.run = [];
  }
}
