// Records what an optimizer keeps in JavaScript: its learning rate, its other hyperparameters, and
// its count of steps.
import type {Optimizer, Tensor} from '@tensorflow/tfjs-core';

import {REASONS} from './reasons.js';
import type {Recorder} from './recorder.js';

/** SGD and momentum keep minus the learning rate in the tensor `c`. */
type Fields = Record<string, unknown> & {learningRate: number; c?: Tensor; iterations_?: number};

/**
 * tfjs turns the learning rate into a tensor like any other number. To tell which tensor that is,
 * a stock optimizer sees this odd value instead, and the upload gets the real one.
 */
const MARKER = Math.fround(1.2345678e-33);

interface Watched {
  learningRate: number;
  readonly c: Tensor | undefined;
  readonly iterations: number;
  /** Whether anything but a stock update has read the learning rate. */
  isRateRead: boolean;
  usesC: boolean;
  /** How often `iterations` was read. Counting a step reads it once. */
  countReads: number;
}

export class OptimizerRecorder {
  private readonly watched = new Map<Fields, Watched>();
  /** The stock optimizer whose update is running. */
  private updating: Fields | undefined;

  constructor(private readonly recorder: Recorder) {}

  get optimizers(): Optimizer[] {
    return [...this.watched.keys()] as unknown as Optimizer[];
  }

  /** Sees every use of the learning rate and of the count of steps, from now until `finish`. */
  watch(optimizer: Optimizer): Watched {
    const fields = optimizer as unknown as Fields;
    const known = this.watched.get(fields);
    if (known) return known;
    const {learningRate, c, iterations_: iterations = 0} = fields;
    const own: Watched = {
      learningRate,
      c,
      iterations,
      isRateRead: false,
      usesC: false,
      countReads: 0,
    };
    this.watched.set(fields, own);
    if (!Object.hasOwn(fields, 'iterations')) {
      Object.defineProperty(fields, 'iterations', {
        configurable: true,
        get: () => (own.countReads++, fields.iterations_ ?? 0),
      });
    }
    if (!Object.hasOwn(fields, 'learningRate')) return own;
    Object.defineProperty(fields, 'learningRate', {
      get: () => {
        if (this.updating === fields) return MARKER;
        own.isRateRead = true;
        return own.learningRate;
      },
      set: (value: number) => {
        own.learningRate = value;
        this.recorder.refuse(REASONS.learningRate);
      },
    });
    return own;
  }

  /** Runs a stock optimizer's own `applyGradients`. */
  update(optimizer: Optimizer, apply: () => void): void {
    const fields = optimizer as unknown as Fields;
    const state = this.watch(optimizer);
    if (state.c && !state.usesC) {
      state.usesC = true;
      this.recorder.declare(state.c, {identity: [fields, 'c'], get: () => fields.c as Tensor});
    }
    this.updating = fields;
    try {
      apply();
    } finally {
      this.updating = undefined;
    }
  }

  /** If these values are the marker, the tensor of the real learning rate, as an input. */
  learningRateFor(values: unknown, upload: (values: Float32Array) => Tensor): Tensor | undefined {
    const fields = this.updating;
    if (!fields || !(values instanceof Float32Array) || Math.abs(values[0]) !== MARKER) return;
    const sign = Math.sign(values[0]);
    const tensor = upload(Float32Array.of(sign * (this.watched.get(fields)?.learningRate ?? NaN)));
    const current = new Float32Array(1);
    this.recorder.declare(tensor, {
      identity: [fields, sign],
      get: () => current.fill(sign * fields.learningRate),
    });
    return tensor;
  }

  /** Makes the learning rates plain fields again, and adds the guards and the step counts. */
  finish(): void {
    const {facts, guards, effects} = this.recorder.recording;
    for (const [fields, {learningRate, iterations, isRateRead, usesC, countReads}] of this
      .watched) {
      if (!Object.keys(fields).includes('iterations')) delete fields.iterations;
      if (Object.hasOwn(fields, 'learningRate')) {
        Object.defineProperty(fields, 'learningRate', {value: learningRate, writable: true});
      }
      const steps = (fields.iterations_ ?? 0) - iterations;
      // A schedule that reads the count may change at any step, however steady it is now.
      const inputs = [
        countReads <= steps && 'iterations_',
        !isRateRead && 'learningRate',
        usesC && 'c',
      ];
      const names = Object.keys(fields).filter((name) => !inputs.includes(name));
      const values = names.map((name) => fields[name]);
      facts.push(fields, steps, ...values);
      guards.push(() => names.every((name, i) => Object.is(fields[name], values[i])));
      // A function whose optimizer is gone must have been given another, or else would throw.
      if (usesC) guards.push(() => !fields.c?.isDisposed);
      if (steps !== 0) effects.push(() => (fields.iterations_ = (fields.iterations_ ?? 0) + steps));
    }
  }
}
