// Reads the call of an op as Keras saved it, and matches its values to the op's parameters.
import * as tf from '@tensorflow/tfjs-core';

import {isPlainObject} from '../../runtime/tree.js';
import {check, shapeOfArray} from '../shapes.js';
import {dtypeOf} from './op.js';
import type {Op} from './op.js';

/** One of the layer's inputs. */
export class Input {
  constructor(readonly index: number) {}
}

/** A number or an array that is part of the call. It holds no tensor, so nothing must be freed. */
export class Constant {
  readonly shape: number[];
  readonly dtype: tf.DataType;
  readonly values: Float32Array | Int32Array | Uint8Array;

  constructor(
    readonly nested: unknown,
    dtype?: tf.DataType,
  ) {
    const flat = [nested].flat(Infinity) as number[];
    const isBoolean = (x: unknown): boolean => typeof x === 'boolean';
    check(
      flat.every((x) => typeof x === 'number' || isBoolean(x)),
      'a constant is not made of numbers',
    );
    this.shape = shapeOfArray(nested);
    check(tf.util.sizeFromShape(this.shape) === flat.length, 'a constant has rows of two lengths');
    const isWhole = flat.every((x) => x === (x | 0));
    this.dtype = dtype ?? (flat.every(isBoolean) ? 'bool' : isWhole ? 'int32' : 'float32');
    const type = this.dtype === 'bool' ? Uint8Array : this.dtype === 'int32' ? Int32Array : null;
    this.values = type ? type.from(flat) : Float32Array.from(flat);
  }
}

export class Slice {
  constructor(
    readonly start?: number,
    readonly stop?: number,
    readonly step = 1,
  ) {}
}

export const ELLIPSIS = Symbol('...');

function decode(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(decode);
  if (!isPlainObject(value)) return value ?? undefined;
  if ('input' in value) return new Input(value.input as number);
  const config = value.config as Record<string, unknown>;
  switch (value.class_name) {
    case '__tuple__':
      return decode(Array.isArray(config) ? config : config.value);
    case '__ellipsis__':
      return ELLIPSIS;
    case '__slice__':
      return new Slice(...(decode([config.start, config.stop, config.step]) as number[]));
    case '__numpy__':
    case '__tensor__':
      return new Constant(config.value, dtypeOf(config.dtype as string));
  }
  throw new Error(`an argument of the class ${JSON.stringify(value.class_name)} is not supported`);
}

const holds = (value: unknown, type: typeof Input | typeof Constant): boolean =>
  Array.isArray(value) ? value.some((item) => holds(item, type)) : value instanceof type;

function asTensors(value: unknown): unknown {
  if (value === undefined || value instanceof Input || value instanceof Constant) return value;
  const isList = holds(value, Input) || holds(value, Constant);
  return isList ? (value as unknown[]).map(asTensors) : new Constant(value);
}

function asPlain(value: unknown, name: string): unknown {
  if (Array.isArray(value)) return value.map((item) => asPlain(item, name));
  const parts = value instanceof Slice ? Object.values(value) : value;
  check(!holds(parts, Input), `its argument ${name} cannot be a tensor`);
  return value instanceof Constant ? value.nested : value;
}

interface SavedCall {
  readonly config?: Record<string, unknown>;
  readonly args?: unknown[];
  readonly kwargs?: Record<string, unknown>;
}

/** The value of each parameter. The tensors among them are Inputs and Constants. */
export function readCall({parameters}: Op, json: string): unknown[] {
  const {config, args = [], kwargs} = JSON.parse(json) as SavedCall;
  const marked = parameters.split(' ');
  const names = marked.map((name) => name.replace(/[$?]/g, ''));
  const byName = {...config, ...kwargs};
  for (const [name, value] of Object.entries(byName)) {
    check(name === 'name' || names.includes(name) || value === null, `it has no option ${name}`);
  }
  const isVariadic = parameters.startsWith('$$');
  check(isVariadic || args.length <= names.length, `it cannot take ${args.length} arguments`);
  const positional = isVariadic ? [args] : args;
  return names.map((name, i) => {
    const value = decode(i < positional.length ? positional[i] : byName[name]);
    check(value !== undefined || !/^\$.*[^?]$/.test(marked[i]), `its argument ${name} is missing`);
    return !marked[i].startsWith('$') ? asPlain(value, name) : asTensors(value);
  });
}
