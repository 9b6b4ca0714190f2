// The optimizer of a model from Keras. It has the state, the saving and the replay of tfjs's seven.
import {dispose, Optimizer, serialization, tidy, util} from '@tensorflow/tfjs-core';
import type {Variable} from '@tensorflow/tfjs-core';

import type {Rule} from '../../patches/optimizers/rules.js';
import type {Shared} from './host.js';
import {registered} from './part.js';
import {rateAfter} from './schedules.js';
import type {StoredArray} from './stored.js';
import {clipFor, updateFor} from './update-rules.js';
import type {OptimizerConfig} from './update-rules.js';

export const OPTIMIZER_CLASS = 'KerasOptimizer';

interface Slot {
  originalName: string;
  variable: Variable;
}

export interface KerasOptimizer extends Optimizer {
  learningRate: number | undefined;
  /**
   * Takes the count of steps and Keras's state for `trained`, which are in Keras's order. It keeps
   * them in the order of `kept`. Returns false, and changes nothing, if the state does not fit.
   */
  restore(steps: number, arrays: StoredArray[], trained: Variable[], kept: Variable[]): boolean;
}

function optimizerClass({forOptional}: Shared) {
  class Keras extends Optimizer implements KerasOptimizer {
    static className = OPTIMIZER_CLASS;
    /** Undefined while a schedule gives the rate. A program may set it. */
    learningRate: number | undefined;
    readonly initialAccumulatorValue: number;
    readonly rule: Rule;
    readonly #config: OptimizerConfig;
    readonly #groups: string[][];
    /** A list for each part of the state. OptimizerState finds each in the field of its name. */
    readonly #lists: Record<string, Slot[]>;

    constructor(config: OptimizerConfig) {
      super();
      const update = updateFor(config, forOptional.RULES);
      const names = update.groups.flat();
      this.#config = config;
      this.#groups = config.legacy ? names.map((name) => [name]) : update.groups;
      this.#lists = Object.fromEntries(names.map((name) => [name, []]));
      Object.assign(this, this.#lists);
      this.learningRate = config.learningRate;
      this.initialAccumulatorValue = config.initialAccumulatorValue;
      this.rule = {
        ...update,
        state: Object.fromEntries(names.map((name) => [name, name])),
        settings: (_, step) =>
          update.settings(this.learningRate ?? rateAfter(config.schedule!, step - 1), step),
        clip: clipFor(config),
      };
    }

    static override fromConfig<T extends serialization.Serializable>(
      type: serialization.SerializableConstructor<T>,
      config: serialization.ConfigDict,
    ): T {
      // tfjs adds this to the config of whatever it loads.
      delete config.customObjects;
      return new type(config);
    }

    getConfig(): serialization.ConfigDict {
      const {learningRate} = this;
      return {...this.#config, ...(learningRate !== undefined && {learningRate})} as never;
    }

    /** `updateMethods` replaces it. */
    declare applyGradients: Optimizer['applyGradients'];

    override dispose(): void {
      dispose(Object.values(this.#lists).flatMap((list) => list.map(({variable}) => variable)));
    }

    restore(steps: number, arrays: StoredArray[], trained: Variable[], kept: Variable[]): boolean {
      const places = this.#groups.flatMap((group) =>
        trained.flatMap((variable) => group.map((name) => ({name, variable}))),
      );
      // Some optimizers store more than they need, such as SGD its unused momentum.
      const spare = arrays.slice(places.length);
      const isComplete =
        places.every(({variable}, i) => util.arraysEqual(variable.shape, arrays[i]?.shape)) &&
        (places.length === 0 || spare.every(({shape}) => util.sizeFromShape(shape) === 1));
      if (!isComplete) return false;
      const order = new Map(kept.map((variable, i) => [variable, i]));
      places.forEach(({name, variable}, i) => {
        this.#lists[name][order.get(variable)!] = {
          originalName: `${variable.name}/${name}`,
          variable: tidy(() => arrays[i].read().variable(false)),
        };
      });
      this.iterations_ = steps;
      return true;
    }
  }
  // eslint-disable-next-line @typescript-eslint/unbound-method -- It is called on an optimizer.
  const own = {dispose: Keras.prototype.dispose} as Optimizer;
  Object.assign(Keras.prototype, forOptional.updateMethods(own));
  return Object.defineProperty(Keras, 'name', {value: OPTIMIZER_CLASS});
}

export function registerOptimizer(shared: Shared): void {
  if (!registered(OPTIMIZER_CLASS)) serialization.registerClass(optimizerClass(shared));
}
