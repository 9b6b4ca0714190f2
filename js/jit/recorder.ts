// Records one run of a function, while it runs as usual.
//
// A value is one Storage. Every kernel's output has a new one, even if it shares a buffer with an
// input. Arguments and variables get one of their own before the run. So two values are never
// confused because they happen to share data at this call.
import {util} from '@tensorflow/tfjs-core';
import type {Tensor, TensorInfo, Variable} from '@tensorflow/tfjs-core';

import type {Observer, Storage, WasmgradBackend} from '../backend.js';
import {ENGINE} from '../engine.js';
import {DATA_DEPENDENT_SHAPE_KERNELS, DTYPES, SIGNATURES} from '../generated/manifest.js';
import {isTensor, mapLeaves, tensorsIn} from '../tree.js';
import {REASONS} from './reasons.js';
import {Recording, ResultArgument, ResultTensor, Word} from './recording.js';
import type {Input} from './recording.js';
import {isTensorArgument, signatureOf} from './signature.js';

interface Value {
  readonly id: number;
  /** Whether it is the same at every replay. */
  readonly isConstant: boolean;
}

export const hasMask = (tensor: Tensor): boolean => Boolean(tensor.kerasMask);

export class Recorder implements Observer {
  readonly recording: Recording;
  /** The first reason why the run cannot be replayed. */
  refusal: string | undefined;
  /** While this is set, a read is a condition of the replay, and does not prevent it. */
  readsAreConditions = false;

  private readonly values = new Map<Storage, Value>();
  private valueCount = 0;
  /** Inputs that no kernel has used yet. */
  private readonly declared = new Map<Storage, Input>();
  /** The storages that did not exist before the run, or that a variable alone had. */
  private readonly created = new Set<Storage>();
  /** By the signatures of their identities, since an optimizer uploads one rate many times. */
  private readonly inputValues = new Map<string, Value>();
  private readonly variables = new Map<Variable, Storage>();
  private readonly reads: {storage: Storage; values: ArrayLike<unknown>}[] = [];

  constructor(private readonly backend: WasmgradBackend) {
    this.recording = new Recording(backend);
  }

  refuse(reason: string): void {
    this.refusal ??= reason;
  }

  /** Makes a tensor an input of the program, rather than a constant. */
  declare(tensor: TensorInfo, input: Input): void {
    this.declared.set(this.backend.storage(tensor.dataId), input);
  }

  /** Runs `tf.tidy(() => f(...args))`, and returns its result. */
  record<R>(f: (...args: never[]) => R, args: unknown[], tensors: Tensor[]): R {
    const firstId = ENGINE.nextTensorId();
    const standIns: Tensor[] = [];
    const run = (): R => {
      this.declareVariables();
      const given = mapLeaves(args, (leaf) => {
        if (!isTensorArgument(leaf)) return leaf;
        const index = standIns.push(this.withOwnStorage(leaf)) - 1;
        this.declare(standIns[index], {identity: [index], get: (current) => current[index]});
        return standIns[index];
      });
      this.backend.observer = this;
      const result = f(...(given as never[]));
      standIns.forEach((standIn, i) => standIn.isDisposed && this.disposeArgument(tensors, i));
      // The caller gets its own tensors back, and not their stand-ins.
      const originalOf = (leaf: unknown): unknown =>
        tensors[standIns.indexOf(leaf as Tensor)] ?? leaf;
      this.recording.result = this.templateOf(result, standIns, firstId);
      return tensorsIn(result).some((y) => standIns.includes(y))
        ? mapLeaves(result, originalOf)
        : result;
    };
    try {
      const result = ENGINE.tidy(run as () => never);
      this.finish(tensorsIn(result).filter((y) => y.id > firstId && !y.isDisposed));
      return result;
    } finally {
      this.backend.observer = undefined;
    }
  }

  onUpload(storage: Storage): void {
    this.created.add(storage);
    if (ENGINE.state.activeScope?.name === 'fromPixels__op') this.refuse(REASONS.pixels);
  }

  onRead(storage: Storage, values: ArrayLike<unknown>): void {
    if (this.valueOf(storage).isConstant) return;
    if (this.readsAreConditions) this.reads.push({storage, values});
    else this.refuse(REASONS.read);
  }

  onKernel(
    id: number,
    inputs: (TensorInfo | null | undefined)[],
    attributes: Float64Array,
    outputs: TensorInfo[],
  ): void {
    if (this.refusal) return;
    if ([...inputs, ...outputs].some((x) => x?.dtype === 'string'))
      return this.refuse(REASONS.strings);
    const operands = inputs.map((x) => x && this.valueOf(this.backend.storage(x.dataId)));
    const isConstant = operands.every((value) => !value || value.isConstant);
    const [name] = SIGNATURES[id];
    if (!isConstant && DATA_DEPENDENT_SHAPE_KERNELS.includes(name))
      this.refuse(REASONS.shape(name));

    const {words} = this.recording;
    words.push(Word.Call, id, inputs.length);
    inputs.forEach((x, i) =>
      words.push(operands[i]?.id ?? -1, x?.shape.length ?? 0, ...(x?.shape ?? [])),
    );
    for (const word of attributes) words.push(word);
    words.push(outputs.length);
    for (const {dataId, dtype, shape} of outputs) {
      words.push(DTYPES.indexOf(dtype), shape.length, ...shape);
      this.created.add(dataId as Storage);
      this.values.set(dataId as Storage, this.newValue(isConstant));
    }
  }

  private withOwnStorage({dataId, shape, dtype}: Tensor): Tensor {
    const storage = this.backend.share(this.backend.storage(dataId));
    this.created.add(storage);
    return ENGINE.makeTensorFromTensorInfo({dataId: storage, shape, dtype});
  }

  private declareVariables(): void {
    for (const variable of Object.values(ENGINE.registeredVariables)) {
      const references = this.backend.refCount(variable.dataId);
      if (references === 0) continue;
      // A string variable is only watched, since to use or assign it prevents replay.
      if (variable.dtype === 'string') {
        this.variables.set(variable, this.backend.storage(variable.dataId));
        continue;
      }
      if (references > 1) {
        const own = this.withOwnStorage(variable);
        variable.assign(own);
        own.dispose();
      }
      const storage = this.backend.storage(variable.dataId);
      this.variables.set(variable, storage);
      this.created.add(storage);
      this.declare(variable, {identity: [variable], get: () => variable});
    }
  }

  private newValue(isConstant: boolean): Value {
    return {id: this.valueCount++, isConstant};
  }

  /** At its first use, a storage that no kernel made becomes an input or a constant. */
  private valueOf(storage: Storage): Value {
    const known = this.values.get(storage);
    if (known) return known;
    if (storage.dtype === 'string') {
      this.refuse(REASONS.strings);
      return {id: -1, isConstant: true};
    }
    const input = this.declared.get(storage);
    const value = input ? this.addInput(storage, input) : this.addConstant(storage);
    this.values.set(storage, value);
    return value;
  }

  private addInput({dtype, size}: Storage, input: Input): Value {
    const key = signatureOf(input.identity, []);
    let value = this.inputValues.get(key);
    if (value) return value;
    this.inputValues.set(key, (value = this.newValue(false)));
    const {words, inputs, facts} = this.recording;
    words.push(Word.Input, DTYPES.indexOf(dtype), size);
    inputs.push(input);
    facts.push(key);
    return value;
  }

  private addConstant(storage: Storage): Value {
    const {backend} = this;
    const {words, constants, guards} = this.recording;
    const captured = this.created.has(storage) ? undefined : storage;
    const {dtype, size, buffer} = storage;
    const bytes = size * util.bytesPerElement(dtype);
    words.push(Word.Constant, DTYPES.indexOf(dtype), size);
    backend.module.exports.retain_buffer(buffer);
    constants.push({position: words.push(0) - 1, buffer, bytes, captured});
    // A function whose tensor is gone must have been given another, or else would throw.
    if (captured) guards.push(() => backend.refCount(captured) > 0);
    return this.newValue(true);
  }

  private addOutput(storage: Storage): number {
    const {id} = this.valueOf(storage);
    this.recording.words.push(Word.Output, id);
    return this.recording.outputCount++;
  }

  private disposeArgument(tensors: Tensor[], index: number): void {
    tensors[index].dispose();
    this.recording.facts.push(index);
    this.recording.effects.push((current) => current[index].dispose());
  }

  /** The result, with a placeholder for each tensor that differs from call to call. */
  private templateOf(result: unknown, standIns: Tensor[], firstId: number): unknown {
    const {facts, resultTensors} = this.recording;
    facts.push(signatureOf(result, []));
    const placeholders = new Map<Tensor, ResultTensor>();
    return mapLeaves(result, (leaf) => {
      if (!isTensor(leaf)) return leaf;
      if (standIns.includes(leaf)) {
        facts.push(standIns.indexOf(leaf));
        return new ResultArgument(standIns.indexOf(leaf));
      }
      if (leaf.id < firstId || leaf.isDisposed) return (facts[facts.length] = leaf);
      if (hasMask(leaf)) this.refuse(REASONS.mask);
      let placeholder = placeholders.get(leaf);
      if (!placeholder) {
        const output = this.addOutput(this.backend.storage(leaf.dataId));
        placeholder = new ResultTensor(output, leaf.dtype, leaf.shape, leaf.size, leaf.kept);
        placeholders.set(leaf, placeholder);
        resultTensors.push(placeholder);
      }
      facts.push(placeholder.output, leaf.kept);
      return placeholder;
    });
  }

  /** Finds the assignments, and checks that nothing else has outlived the run. */
  private finish(results: Tensor[]): void {
    const {backend, recording} = this;
    for (const {storage, values} of this.reads) {
      recording.conditions.push({output: this.addOutput(storage), dtype: storage.dtype, values});
      recording.facts.push(...Array.from(values));
    }
    const holders = new Set<Tensor>(results);
    for (const [variable, before] of this.variables) {
      if (variable.isDisposed) {
        this.refuse(REASONS.kept);
        continue;
      }
      holders.add(variable);
      const after = backend.storage(variable.dataId);
      if (after !== before) recording.assignments.push({variable, output: this.addOutput(after)});
      if (after === before && !this.values.has(before)) continue;
      const {trainable} = variable;
      recording.facts.push(variable, trainable);
      recording.guards.push(() => !variable.isDisposed && variable.trainable === trainable);
    }
    let strays = 0;
    for (const storage of this.created) strays += backend.refCount(storage);
    for (const {dataId} of holders) strays -= Number(this.created.has(backend.storage(dataId)));
    if (strays > 0) this.refuse(REASONS.kept);
  }
}
