// Makes a subclass of tfjs's Layer from a definition. The subclass checks the options and the inputs,
// and looks after the weights, the masks and the config.
import * as tf from '@tensorflow/tfjs-core';

import {listOf} from '../patches/training/types.js';
import type {CallArguments, Mask, Masked, Node, OneOrMore} from '../patches/training/types.js';
import {messageOf} from '../runtime/errors.js';
import {FIELD_NAMES} from './definition.js';
import type {Definition, WeightSpec} from './definition.js';
import {ignored, readOption} from './options.js';
import type {Options} from './options.js';
import {check, show} from './shapes.js';
import type {Shape} from './shapes.js';
import type {Shared} from './shared.js';

type Config = Record<string, unknown>;

interface Weight {
  readonly shape: number[];
  read(): tf.Variable;
}

/** The members of tfjs's Layer that the subclass uses. */
interface Layer {
  readonly name: string;
  readonly inboundNodes: Node[];
  built: boolean;
  supportsMasking: boolean;
  activityRegularizer: unknown;
  addWeight(name: string, shape: number[], ...rest: unknown[]): Weight;
  apply(inputs: OneOrMore<tf.Tensor>, kwargs?: CallArguments): OneOrMore<tf.Tensor>;
  invokeCallHook(inputs: unknown, kwargs: CallArguments): void;
  getConfig(): Config;
}

export type LayerClass = new (config: Config) => object;

/** Every layer takes these. A loader adds the last. */
const COMMON_OPTIONS =
  /^(name|trainable|dtype|inputShape|batchInputShape|batchSize|inputDType|weights|activityRegularizer|customObjects)$/;

/** The class of each config that one of these layers gave. */
export const classOfConfig = new WeakMap<object, unknown>();

const fieldOf = (option: string): string => (FIELD_NAMES as Config)[option]?.toString() ?? option;
const isGiven = (value: unknown): boolean => value !== undefined && value !== null;
const shapeList = (shapes: Shape | Shape[]) =>
  (Array.isArray(shapes[0]) ? shapes : [shapes]) as Shape[];

function saved(option: string, value: unknown): unknown {
  if (!(value instanceof tf.serialization.Serializable)) return value;
  const className = value.getClassName();
  return option === 'activation' ? className : {className, config: value.getConfig()};
}

export function layerClassOf(definition: Definition, Base: LayerClass, shared: Shared): LayerClass {
  const {className, inputs: [least, most] = [1, 1], rank, tensorArguments = []} = definition;
  const {dropoutMask, resolve, stockRun, streamOf, uniform} = shared.forLayers;
  const knownArguments = ['training', 'extraInputs', ...(definition.arguments ?? [])];

  class DefinedLayer extends (Base as new (config: Config) => Layer) {
    static className = className;
    readonly keepsDtypes = definition.keepsDtypes;
    readonly #options: Options = {...definition.options};
    readonly #weights = new Map<string, Weight>();
    /** Those of the `apply` that is running. tfjs gives them only to `call`. */
    #kwargs: CallArguments | undefined;

    constructor(config: Config = {}) {
      super(config);
      this.supportsMasking = definition.keepsMask ?? false;
      this.#explained(() => this.#readOptions(config));
    }

    get #fields(): Config {
      return this as Config;
    }

    /** Says which layer an error is about. */
    #explained<T>(action: () => T): T {
      try {
        return action();
      } catch (cause) {
        throw new Error(`The ${className} layer ${this.name}: ${messageOf(cause)}`, {cause});
      }
    }

    #readOptions(config: Config): void {
      for (const name of Object.keys(config)) {
        if (COMMON_OPTIONS.test(name) || Object.hasOwn(this.#options, name)) continue;
        check(definition.keepsAnyOption && !(name in this), `it has no option ${name}`);
        this.#options[name] = ignored;
      }
      const dtype = JSON.stringify(config.dtype ?? 'float32');
      check(/^"(float32|int32|int64|bool)"$/.test(dtype), `the option dtype cannot be ${dtype}`);
      for (const [name, option] of Object.entries(this.#options)) {
        this.#fields[fieldOf(name)] = readOption(name, option, config[name], resolve);
      }
      definition.checkOptions?.(this.#fields);
      const penalty = definition.activityRegularizer?.(this.#fields) ?? config.activityRegularizer;
      if (penalty) this.activityRegularizer = resolve('activityRegularizer', penalty);
    }

    override getConfig(): Config {
      const config = super.getConfig();
      for (const name in this.#options) config[name] = saved(name, this.#fields[fieldOf(name)]);
      classOfConfig.set(config, this.constructor);
      return config;
    }

    /** A tensor among the arguments becomes an input, since only those are edges of a graph. */
    override apply(inputs: OneOrMore<tf.Tensor>, given?: CallArguments): OneOrMore<tf.Tensor> {
      const kwargs = {...given};
      for (const name of tensorArguments) {
        if (kwargs[name]) {
          inputs = [...listOf(inputs), kwargs[name] as tf.Tensor];
          kwargs.extraInputs = [...((kwargs.extraInputs as string[]) ?? []), name];
        }
        delete kwargs[name];
      }
      // A running model hands its own arguments to every layer, so only a graph's are checked.
      if (!(listOf(inputs)[0] instanceof tf.Tensor)) {
        const unknown = Object.keys(kwargs).find(
          (name) => isGiven(kwargs[name]) && !knownArguments.includes(name),
        );
        this.#explained(() => check(!unknown, `a call has no argument ${unknown}`));
      }
      this.#kwargs = kwargs;
      try {
        return super.apply(inputs, kwargs);
      } finally {
        this.#kwargs = undefined;
      }
    }

    /** A nested model asks for shapes without any arguments, so those of the graph stand in. */
    #argumentsFor(shapes: Shape[]): CallArguments {
      if (this.#kwargs) return this.#kwargs;
      const nodes = this.inboundNodes.filter((node) => node.inputTensors.length === shapes.length);
      const node = nodes.sort((a, b) => b.outputTensors.length - a.outputTensors.length).at(0);
      return node?.callArgs ?? {};
    }

    /** The weights and the outputs that go with these inputs. Throws if the inputs do not fit. */
    #plan(shapes: Shape[]): {weights: [string, WeightSpec][]; output: Shape | Shape[]} {
      return this.#explained(() => {
        const kwargs = this.#argumentsFor(shapes);
        const extra = (kwargs.extraInputs as string[] | undefined) ?? [];
        for (const name of extra) {
          check(tensorArguments.includes(name), `a call has no argument ${name}`);
        }
        const given = shapes.length - extra.length;
        const wanted = least === most ? least : `${least} to ${most}`;
        check(given >= least && given <= most, `it takes ${wanted} inputs, but got ${given}`);
        check(
          shapes[0].length === (rank ?? shapes[0].length),
          `the input must have rank ${rank}, but has the shape ${show(shapes[0])}`,
        );
        const output = definition.outputShape?.(this.#fields, shapes, kwargs) ?? shapes[0];
        const specs = Object.entries(definition.weights?.(this.#fields, shapes, kwargs) ?? {});
        const weights = specs.filter((entry): entry is [string, WeightSpec] => entry[1] !== false);
        for (const [name, {shape}] of weights) {
          const built = this.#weights.get(name)?.shape ?? shape;
          check(
            tf.util.arraysEqual(built, shape),
            `its weight ${name} has the shape ${show(built)}, but these inputs need ${show(shape)}`,
          );
        }
        return {weights, output};
      });
    }

    build(shapes: Shape | Shape[], scope = ''): void {
      for (const [name, spec] of this.#plan(shapeList(shapes)).weights) {
        const {shape, dtype, fill = 0, regularizer, trainable = true, constraint} = spec;
        const {initializer: given = {apply: () => tf.fill(shape, fill, dtype)}} = spec;
        const initializer = typeof given === 'string' ? resolve('Initializer', given) : given;
        const rest = [dtype, initializer, regularizer, trainable, constraint];
        this.#weights.set(name, this.addWeight(scope + name, shape, ...rest));
      }
      this.built = true;
    }

    computeOutputShape(shapes: Shape | Shape[]): Shape | Shape[] {
      return this.#plan(shapeList(shapes)).output;
    }

    call(inputs: OneOrMore<tf.Tensor>, kwargs: CallArguments = {}): OneOrMore<tf.Tensor> {
      if (stockRun.isActive) this.#refuseOwnArguments();
      this.#plan(listOf(inputs).map(({shape}) => shape));
      this.invokeCallHook(inputs, kwargs);
      const stream = streamOf(this, this.#fields.seed as number | undefined);
      return tf.tidy(() =>
        definition.call(this.#fields, listOf(inputs), {
          training: Boolean(kwargs.training),
          kwargs,
          masks: (kwargs.inputMasks as Mask[] | undefined) ?? [],
          weights: Object.fromEntries([...this.#weights].map(([name, w]) => [name, w.read()])),
          nn: shared.features.nn,
          uniform: (shape, min, max) => uniform(shape, min, max, stream),
          dropoutMask: (shape, rate) => dropoutMask(shape, rate, stream),
        }),
      );
    }

    /** tfjs's executor would drop them, and with them a causal mask, for example. */
    #refuseOwnArguments(): void {
      const own = ['extraInputs', ...(definition.arguments ?? [])].find((name) =>
        this.inboundNodes.some(({callArgs}) => callArgs?.[name]),
      );
      const message = `the argument ${own} cannot be used in a model that keeps tfjs's masks`;
      this.#explained(() => check(!own, message));
    }

    runMasked({values, masks}: Masked, kwargs: CallArguments): Masked | undefined {
      if (!definition.outputMask) return undefined;
      const outputs = listOf(this.apply(values, {...kwargs, inputMasks: masks}));
      return {values: outputs, masks: [definition.outputMask(values, masks, kwargs, this.#fields)]};
    }

    adapt(samples: tf.Tensor | tf.TensorLike): void {
      tf.tidy(() => {
        const x = tf.cast(samples, 'float32');
        const found = this.#explained(() => {
          check(definition.adapt, 'it has nothing to adapt');
          check(x.size > 0, 'adapt needs at least one sample');
          return definition.adapt(this.#fields, x);
        });
        if (this.built) this.#plan([x.shape]);
        else this.build(x.shape, `${this.name}/`);
        for (const name in found) this.#weights.get(name)!.read().assign(found[name]);
      });
    }
  }
  return Object.defineProperty(DefinedLayer, 'name', {value: className});
}
