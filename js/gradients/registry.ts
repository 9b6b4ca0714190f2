// tfjs's one gradient registry, which all backends share. We lend it a gradient for the length of
// one call, so at any other time it is as if this package were absent.
import {engine} from '@tensorflow/tfjs-core';
import type {GradConfig, GradFunc} from '@tensorflow/tfjs-core';

type Configs = Map<string, GradConfig>;

// tfjs registers its own gradients in one run, from the first of these to the second. Any other
// registration is a user's.
const FIRST_STOCK = 'Abs';
const LAST_STOCK = 'ZerosLike';
const FEWEST_STOCK = 50;

/** A config that asks the engine to save nothing, and ends when its function has been read. */
class Loan implements GradConfig {
  open = true;

  constructor(
    readonly kernelName: string,
    /** The engine's scope at the call. If the call throws, the loan ends with that scope. */
    readonly scope: object,
    private readonly gradient: GradFunc,
  ) {}

  get gradFunc(): GradFunc {
    this.open = false;
    return this.gradient;
  }
}

export class GradientRegistry {
  private readonly stock = new WeakSet<GradConfig>();
  private readonly registered: Configs['get'];
  private run: GradConfig[] = [];
  private loan: Loan | undefined;

  /** Undefined if this tfjs-core keeps its registry elsewhere. */
  static find(): GradientRegistry | undefined {
    const {_tfGlobals: globals} = globalThis as {_tfGlobals?: unknown};
    const configs: unknown = globals instanceof Map ? globals.get('gradRegistry') : undefined;
    const usable = configs instanceof Map && Object.isExtensible(configs);
    return usable ? new GradientRegistry(configs as Configs) : undefined;
  }

  private constructor(configs: Configs) {
    for (const config of configs.values()) this.observe(config);
    // Only the order of registration tells the two kinds apart, and tfjs has no event for it.
    const set = configs.set.bind(configs);
    configs.set = (name, config) => {
      this.observe(config);
      return set(name, config);
    };
    this.registered = configs.get.bind(configs);
    configs.get = (name) =>
      this.isLent(name, engine().state.activeScope) ? this.loan : this.registered(name);
  }

  hasUsersGradient(name: string): boolean {
    const config = this.registered(name);
    return config !== undefined && !this.stock.has(config);
  }

  /** The engine's next tape node of this name, in this scope, gets the gradient. */
  lend(name: string, scope: object, gradient: GradFunc): void {
    this.loan = new Loan(name, scope, gradient);
  }

  isLent(name: string, scope: object): boolean {
    const {loan} = this;
    return loan !== undefined && loan.open && loan.scope === scope && loan.kernelName === name;
  }

  private observe(config: GradConfig): void {
    if (config.kernelName === FIRST_STOCK) this.run = [];
    this.run.push(config);
    if (config.kernelName !== LAST_STOCK) return;
    if (this.run.length >= FEWEST_STOCK) for (const member of this.run) this.stock.add(member);
    this.run = [];
  }
}
