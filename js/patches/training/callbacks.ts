// Puts a callback of our own in front of the user's.
import {dispose, keep} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import type {Totals} from './totals.js';
import {listOf} from './types.js';
import type {Model, OneOrMore} from './types.js';

export type Logs = Record<string, number | Tensor>;

interface Hooks {
  onTrainBegin?(): void;
  onEpochBegin?(): void;
  onEpochEnd?(epoch: number, logs: Logs): Promise<void>;
}

/** An object of hooks, or an instance of one of tfjs's classes. The last fields are EarlyStopping's. */
interface Callback extends Hooks {
  setModel?(model: Model): void;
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

export function withOwnCallback(model: Model, given: Callbacks, hooks: Hooks): Callback[] {
  if (!given) return [hooks];
  const users = listOf(given);
  // tfjs takes all callbacks for instances if the first one is, and else all for objects of hooks.
  let [base] = users;
  while (base && 'setParams' in (Object.getPrototypeOf(base) ?? {}))
    base = Object.getPrototypeOf(base) as Callback;
  if (base === users[0]) return [{...hooks, nextFrameFunc() {}} as Hooks, ...users];
  users.forEach(maximiseScores);
  // tfjs's loop has handed them our view of the model.
  const onTrainBegin = (): void => users.forEach((callback) => callback.setModel?.(model));
  return [Object.assign(Object.create(base) as Callback, hooks, {onTrainBegin}), ...users];
}
