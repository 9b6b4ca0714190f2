// Puts a callback of our own in front of the user's, and holds back the errors of theirs.
import {dispose, keep} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import type {Failure} from './failure.js';
import type {Totals} from './totals.js';
import {listOf} from './types.js';
import type {Model, OneOrMore} from './types.js';

export type Logs = Record<string, number | Tensor>;

interface Hooks {
  onEpochBegin?(): void;
  onEpochEnd?(epoch: number, logs: Logs): Promise<void>;
}

/** An object of hooks, or an instance of one of tfjs's classes. The last fields are EarlyStopping's. */
interface Callback extends Hooks {
  setModel?(model: Model): void;
  setParams?(params: object): void;
  onTrainFailure?(): void;
  mode?: string;
  monitor?: string;
  minDelta?: number;
  monitorFunc?: (value: number, best: number) => boolean;
}

export type Callbacks = OneOrMore<Callback> | null | undefined;

/** tfjs has averaged each log over the batches. This replaces those that are no plain means. */
export async function finishLogs(logs: Logs, labels: string[], totals: Totals): Promise<void> {
  const results = labels.map((_, i) => totals.resultAt(i));
  totals.reset();
  for (const [i, result] of results.entries()) {
    if (!result) continue;
    const average = logs[labels[i]];
    // The logs hold tensors until a callback has read them.
    const isRead = typeof average === 'number';
    logs[labels[i]] = isRead ? (await result.data())[0] : keep(result);
    dispose(isRead ? result : average);
  }
}

/** EarlyStopping takes a metric for one to minimise, unless its name holds 'acc'. */
function maximiseScores(callback: Callback): void {
  const isScore = /(^|_)(auc|precision|recall|r2_?score)(_\d+)?$/i.test(callback.monitor ?? '');
  if (!isScore || callback.mode !== 'auto' || !callback.monitorFunc) return;
  callback.monitorFunc = (value, best) => value > best;
  callback.minDelta = Math.abs(callback.minDelta ?? 0);
}

const HOOKS = ['Train', 'Epoch', 'Batch'].flatMap((span) => [`on${span}Begin`, `on${span}End`]);

/** Stands in for a user's callback, which hears nothing more of a run that has failed. */
function guarded(callback: Callback, model: Model, failure: Failure): Callback {
  const hooks = callback as Record<string, ((...args: unknown[]) => unknown) | undefined>;
  const members: Record<string, unknown> = {
    // tfjs's loop would hand over our view of the model.
    setModel: () => callback.setModel?.(model),
    setParams: (params: object) => callback.setParams?.(params),
  };
  for (const name of [...HOOKS, 'onYield'].filter((key) => hooks[key])) {
    members[name] = function (this: unknown, ...args: unknown[]) {
      // tfjs calls the members of an object of hooks on a callback of its own.
      const self = this === members ? callback : this;
      return failure.attemptAsync(() => hooks[name]?.apply(self, args), undefined);
    };
  }
  return Object.setPrototypeOf(members, callback) as Callback;
}

export function withOwnCallback(
  model: Model,
  given: Callbacks,
  failure: Failure,
  hooks: Hooks,
): Callback[] {
  if (!given) return [hooks];
  const users = listOf(given);
  const standIns = users.map((callback) => guarded(callback, model, failure));
  // tfjs takes all callbacks for instances if the first one is, and else all for objects of hooks.
  let [base] = users;
  while (base && 'setParams' in (Object.getPrototypeOf(base) ?? {}))
    base = Object.getPrototypeOf(base) as Callback;
  if (base === users[0]) return [{...hooks, nextFrameFunc() {}} as Hooks, ...standIns];
  users.forEach(maximiseScores);
  return [Object.assign(Object.create(base) as Callback, hooks), ...standIns];
}

/** Lets our own callbacks free what they would at `onTrainEnd`, which a failed run never reaches. */
export function reportFailure(given: Callbacks): void {
  for (const callback of listOf(given ?? [])) callback.onTrainFailure?.();
}
