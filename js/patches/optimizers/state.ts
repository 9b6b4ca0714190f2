// An optimizer's state. It lies in tfjs's own lists, so it is saved in tfjs's format. But a variable
// finds its place in them by its identity, and not by its position among the gradients.
import {fill, scalar, tidy, util} from '@tensorflow/tfjs-core';
import type {Tensor, Variable} from '@tensorflow/tfjs-core';

import {eagerly} from '../../jit/deferral.js';
import type {Feed} from '../../jit/feed.js';
import type {Guard} from '../../jit/replay.js';
import {areEqual} from '../../jit/shapes.js';
import {CENTERED_RMS_PROP} from './rules.js';
import type {Hyperparameters, Rule} from './rules.js';

export interface NamedTensor {
  name: string;
  tensor: Tensor;
}

interface Slot {
  /** That of the variable, a slash, and the name of this part of its state. */
  originalName: string;
  variable: Variable;
}

export type OptimizerFields = Hyperparameters & {iterations_?: number};

/** tfjs numbers a variable whose name is taken, as when a model is loaded for the second time. */
const stemOf = (name: string): string => name.replace(/(^|_)\d+$/, '');

export class OptimizerState implements Feed {
  private isDisposed = false;
  private places = new WeakMap<Variable, number>();
  /** The places that belong to a variable. The others hold state that `setWeights` has restored. */
  readonly taken = new Set<number>();
  /** It is above the lists' length if memory ran out while a variable's state was made. */
  private placeCount = 0;
  /** Holds the count of steps for `getWeights`, whose callers free nothing. */
  private count: Variable | undefined;

  constructor(
    private readonly optimizer: OptimizerFields,
    private readonly plainRule: Rule,
  ) {}

  get rule(): Rule {
    return this.optimizer.centered ? CENTERED_RMS_PROP : this.plainRule;
  }

  /** A list for each part of the state, with a slot for each variable. */
  get lists(): Slot[][] {
    const fields = this.optimizer as unknown as Record<string, Slot[]>;
    return Object.values(this.rule.state).map((field) => fields[field]);
  }

  get learningRate(): number {
    return this.optimizer.learningRate;
  }

  get initialValue(): number {
    return this.optimizer.initialAccumulatorValue ?? 0;
  }

  /** It holds while the optimizer has the same kind of state, in the same lists. */
  guard(): Guard {
    const {lists, rule} = this;
    return () => !this.isDisposed && this.rule === rule && areEqual(this.lists, lists);
  }

  /** The settings of the next step. */
  next(): Float32Array {
    const {optimizer} = this;
    const step = (optimizer.iterations_ ?? 0) + 1;
    // A user's schedule may throw, and the step then does not count.
    const settings = Float32Array.from(this.rule.settings(optimizer, step));
    optimizer.iterations_ = step;
    return settings;
  }

  undo(): void {
    (this.optimizer.iterations_ as number)--;
  }

  /** Each variable's state, which is made at the variable's first step. */
  of(variables: Variable[]): Variable[][] {
    const {lists} = this;
    if (lists.length === 0) return variables.map(() => []);
    this.assignRestoredPlaces(variables, lists[0]);
    return variables.map((variable) => {
      if (!this.places.has(variable)) {
        this.give(Math.max(lists[0].length, this.placeCount), variable);
      }
      const place = this.places.get(variable) as number;
      return lists.map((list, i) => (list[place] ??= this.makeSlot(variable, i)).variable);
    });
  }

  /** Like `of`, but a variable that has taken no step has no state. */
  find(variables: Variable[]): Variable[][] {
    const {lists} = this;
    this.assignRestoredPlaces(
      variables.filter(({trainable}) => trainable),
      lists[0],
    );
    return variables.map((variable) =>
      lists.flatMap((list) => list[this.places.get(variable) ?? -1]?.variable ?? []),
    );
  }

  getWeights(): NamedTensor[] {
    if (!this.count || this.count.isDisposed) {
      this.count = tidy(() => scalar(0, 'int32').variable(false));
    }
    tidy(() => this.count?.assign(scalar(this.optimizer.iterations_ ?? 0, 'int32')));
    const slots = this.lists.flat();
    return [
      {name: 'iter', tensor: this.count},
      ...slots.map(({originalName, variable}) => ({name: originalName, tensor: variable})),
    ];
  }

  async setWeights([count, ...weights]: NamedTensor[]): Promise<void> {
    const {lists} = this;
    if (!count) throw new Error('setWeights needs the count of steps');
    const length = weights.length / lists.length || 0;
    if (!Number.isInteger(length)) {
      // tfjs takes the weights of another kind of optimizer, and keeps their count of steps.
      console.warn(
        `wasmgrad: setWeights needs ${lists.length} tensors for each variable, so the state starts afresh.`,
      );
      weights = [];
    }
    const slots = weights.map(({name, tensor}) => ({
      originalName: name,
      variable: tensor.variable(false),
    }));
    [this.optimizer.iterations_] = await count.tensor.data();
    lists.forEach((list, i) => {
      const replaced = list.splice(0, list.length, ...slots.slice(i * length, (i + 1) * length));
      for (const {variable} of replaced) variable.dispose();
    });
    this.places = new WeakMap();
    this.taken.clear();
    this.placeCount = 0;
  }

  /** The optimizer's own `dispose` frees the lists. */
  dispose(): void {
    this.isDisposed = true;
    this.count?.dispose();
  }

  private give(place: number, variable: Variable): void {
    this.places.set(variable, place);
    this.taken.add(place);
    this.placeCount = Math.max(this.placeCount, place + 1);
  }

  /**
   * Restored state has only names and shapes. The names decide if they account for all of it, or
   * for all the variables. Otherwise the model was built under other names, and the order decides.
   */
  private assignRestoredPlaces(wanted: Variable[], slots: Slot[] = []): void {
    const variables = wanted.filter((variable) => !this.places.has(variable));
    if (variables.length === 0) return;
    const free = [...slots.keys()].filter((place) => !this.taken.has(place));
    const match = (keyOf: (name: string) => string): [number, Variable][] => {
      const left = [...free];
      return variables.flatMap((variable) => {
        const at = left.findIndex(
          (place) =>
            util.arraysEqual(slots[place].variable.shape, variable.shape) &&
            keyOf(slots[place].originalName.replace(/\/[^/]*$/, '')) === keyOf(variable.name),
        );
        return at < 0 ? [] : [[left.splice(at, 1)[0], variable]];
      });
    };
    const byName = [match(String), match(stemOf)].find(
      ({length}) => length === Math.min(free.length, variables.length),
    );
    for (const pair of byName ?? match(() => '')) this.give(...pair);
  }

  private makeSlot(variable: Variable, part: number): Slot {
    const {name, shape, dtype} = variable;
    return {
      originalName: `${name}/${Object.keys(this.rule.state)[part]}`,
      // If a deferred step fails, the state must have its values all the same.
      variable: eagerly(() => tidy(() => fill(shape, this.initialValue, dtype).variable(false))),
    };
  }
}
