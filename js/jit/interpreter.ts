// Runs a trace call by call, as it would have run eagerly. This is the way out when its program has
// failed: it needs no more memory than the eager calls did, and it computes all that still can be.
import type {Storage} from '../runtime/backend.js';
import {send} from '../runtime/bridge.js';
import {isCompact} from '../runtime/compact.js';
import {SIGNATURES} from '../runtime/generated/manifest.js';
import {checked, nameKernelIn} from '../runtime/module.js';
import type {Pointer} from '../runtime/module.js';
import {ABSENT} from './trace.js';
import type {Call, Trace} from './trace.js';

class Interpreter {
  private readonly lastUses = new Map<number, Call>();
  /** The interpreter holds a reference to each, and frees it after the value's last use. */
  private readonly owned = new Map<number, Pointer>();
  private readonly borrowed = new Map<number, Pointer>([[ABSENT, 0]]);
  /** The data that only the trace has held. It waits outside the heap until its first use. */
  private readonly spilled = new Map<number, Uint8Array>();

  constructor(
    private readonly trace: Trace,
    preserved: ReadonlySet<number>,
  ) {
    const {module} = trace.backend;
    const {exports, heap} = module;
    for (const call of trace.calls) for (const input of call.inputs) this.lastUses.set(input, call);
    for (const source of trace.sources) {
      const {value, storage, buffer} = source;
      if (!storage.isFreed || preserved.has(value) || isCompact(module, buffer)) {
        this.borrowed.set(value, buffer);
        continue;
      }
      const start = exports.buffer_data(buffer) >>> 0;
      this.spilled.set(value, heap.bytes.slice(start, start + storage.bytes));
      trace.release(source);
    }
  }

  run(): void {
    const errors: unknown[] = [];
    for (const call of this.trace.calls) {
      try {
        this.runCall(call);
      } catch (error) {
        errors.push(nameKernelIn(error, SIGNATURES[call.type.kernel][0]));
      }
      for (const input of call.inputs) if (this.lastUses.get(input) === call) this.finish(input);
    }
    if (errors.length > 0) throw errors[0];
  }

  private runCall({type, inputs, firstOutput}: Call): void {
    const {backend} = this.trace;
    const buffers = inputs.map((input) => this.bufferOf(input));
    // An input is missing if the call that makes it has failed.
    if (!buffers.every((buffer) => buffer !== undefined)) return;
    send(backend, type, buffers).forEach(({dataId}: {dataId: Storage}, i) => {
      backend.module.exports.retain_buffer(dataId.buffer);
      this.owned.set(firstOutput + i, dataId.buffer);
      backend.disposeData(dataId);
      if (!this.lastUses.has(firstOutput + i)) this.finish(firstOutput + i);
    });
  }

  private bufferOf(value: number): Pointer | undefined {
    const bytes = this.spilled.get(value);
    if (bytes) {
      const {module} = this.trace.backend;
      const buffer = checked(module, module.exports.create_buffer(bytes.length));
      module.heap.bytes.set(bytes, module.exports.buffer_data(buffer) >>> 0);
      this.owned.set(value, buffer);
      this.spilled.delete(value);
    }
    return this.owned.get(value) ?? this.borrowed.get(value);
  }

  private finish(value: number): void {
    const buffer = this.owned.get(value);
    if (buffer !== undefined) this.trace.fill(value, buffer);
    this.owned.delete(value);
  }
}

/**
 * After an error it goes on with all that does not depend on the failed call, and then throws the
 * first error. The `preserved` sources stay as they are.
 */
export function interpret(trace: Trace, preserved: ReadonlySet<number>): void {
  new Interpreter(trace, preserved).run();
}
