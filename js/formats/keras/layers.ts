// Makes one layer from its entry in a file, or says why it cannot.
import {registeredNameOf} from '../../layers/index.js';
import type {Registered} from '../../patches/layers/options.js';
import {messageOf} from '../../runtime/errors.js';
import {
  camelCased,
  isAbsent,
  isEntry,
  isObject,
  isOfKeras,
  plain,
  pythonName,
  shortName,
} from './json.js';
import type {Entry, Json} from './json.js';
import {instanceOf, nameOf, registered, validName} from './part.js';
import type {LoadedLayer, Loading, Part, Shape} from './part.js';
import {isStockClass, stockConfig} from './stock-options.js';

const FLOAT_POLICY = /^(mixed_)?b?float(16|64)$/;
const INTEGER = /^(u?int(8|16|32|64)|bool)$/;

export const howToRegister = (...classNames: string[]): string =>
  `To load it, write a class for it in JavaScript with the className ${classNames.map((name) => `'${name}'`).join(' or ')}, and pass that to tf.serialization.registerClass`;

/** The className of a user's class that is meant for one layer alone. */
export const ownClassName = (entry: Entry): string => `${shortName(entry)}/${nameOf(entry)}`;

function refuse(entry: Entry, fault: string): never {
  throw new Error(`${fault}. ${howToRegister(shortName(entry), ownClassName(entry))}`);
}

function isUsers({0: type}: Registered, className: string, {shared}: Loading): boolean {
  const prototype = type.prototype as object;
  const isStock = isStockClass(className) && prototype === shared.prototypeOf(className);
  return !isStock && !shared.forLayers.ownPrototypes.has(prototype);
}

function classNameFor(entry: Entry, loading: Loading): string {
  const name = pythonName(entry);
  const found = [ownClassName(entry), entry.registered_name, entry.class_name, name]
    .filter((each) => each && !(each in Object.prototype))
    .map((each) => registeredNameOf(each!))
    .find((each) => 'addWeight' in ((registered(each)?.[0].prototype as object) ?? {}));
  if (found && (isOfKeras(entry) || isUsers(registered(found)!, found, loading))) return found;
  if (name === 'Lambda') refuse(entry, 'a Lambda is Python code, which is never run');
  refuse(
    entry,
    `the class ${name} is ${isOfKeras(entry) ? 'not supported' : "not one of Keras's"}`,
  );
}

/** The dtype in which a layer is to compute, or that of an input. */
function dtypeOf(entry: Entry, {asFloat32}: Loading): string {
  const given = entry.config.dtype ?? 'float32';
  const policy = isEntry(given) ? (given.config.name ?? given.class_name) : given;
  const name = typeof policy === 'string' ? policy : JSON.stringify(policy);
  if (name === 'float32') return name;
  if (entry.class_name === 'InputLayer') {
    if (INTEGER.test(name)) return name === 'bool' ? name : 'int32';
    // The layers that follow would cast it.
    if (FLOAT_POLICY.test(name)) return 'float32';
    throw new Error(`an input of the dtype ${name} is not supported`);
  }
  if (INTEGER.test(name) && !isStockClass(entry.class_name)) return name;
  if (INTEGER.test(name) && entry.class_name === 'CategoryEncoding') return 'float32';
  if (!FLOAT_POLICY.test(name)) refuse(entry, `the dtype policy ${name} is not supported`);
  if (asFloat32) return 'float32';
  throw new Error(
    `the dtype policy ${name} is not supported. To compute in float32, which rounds in another way, load the file with the option {asFloat32: true}`,
  );
}

/** The file's weights replace all that an initializer makes, so one that tfjs lacks is left out. */
function isUsable(initializer: unknown): boolean {
  try {
    instanceOf('Dense', {name: 'probe', units: 1, biasInitializer: initializer});
    return true;
  } catch {
    return false;
  }
}

/** Checks the options that hold a function of Keras. */
function resolveFunctions(config: Json, {isKeras3, hasWeights}: Loading): void {
  for (const [key, value] of Object.entries(config)) {
    if (isAbsent(value)) continue;
    if (key.endsWith('Initializer') && hasWeights && !isUsable(value)) delete config[key];
    if (!/^(activation|recurrentActivation)$|Regularizer$|Constraint$/.test(key)) continue;
    const isFunction = isObject(value) && value.className === 'function';
    if (isFunction) config[key] = value.config;
    if (isKeras3 && config[key] === 'hardSigmoid') config[key] = 'hardSigmoidOfKeras3';
    const name = String(isObject(value) && !isFunction ? value.className : config[key]);
    if (!registered(name) || 'addWeight' in registered(name)![0].prototype) {
      throw new Error(`its ${key} ${name} is not supported. ${howToRegister(name)}`);
    }
  }
}

/** An activation such as `LeakyReLU(0.1)` is a layer. These classes apply theirs last. */
function activationLayerOf({class_name: className, config}: Entry): Entry | undefined {
  const {activation} = config;
  const isLast = /^(Activation|(Einsum)?Dense|\w*Conv[123]D(Transpose)?)$/.test(className);
  const isLayer = isEntry(activation) && isObject(activation.config);
  return isLast && isLayer && !config.activity_regularizer ? activation : undefined;
}

/** The config as tfjs would convert it. */
function configOf(entry: Entry, isOwn: boolean, loading: Loading): Json {
  const config = camelCased(plain(entry.config)) as Json;
  config.name = validName(nameOf(entry));
  // A user's class decides itself what to make of a policy.
  if (!isOwn) config.dtype = dtypeOf(entry, loading);
  if (entry.class_name === 'InputLayer') config.batchInputShape ??= config.batchShape;
  else delete config.batchInputShape;
  delete config.batchShape;
  if (entry.class_name === 'Lambda') delete config.function;
  if (activationLayerOf(entry)) config.activation = 'linear';
  if (!isOwn) resolveFunctions(config, loading);
  if (!isStockClass(entry.class_name)) return config;

  const checked = stockConfig(entry.class_name, config, (key) => {
    const option = Object.keys(entry.config).find((each) => camelCased(each) === key)!;
    const value = JSON.stringify(entry.config[option]).slice(0, 60);
    if (!isOwn) refuse(entry, `the option ${option}=${value} is not supported`);
  });
  // Where a model that is made in JavaScript has another default than Keras.
  if (/^(UpSampling2D|RandomWidth)$/.test(entry.class_name)) checked.halfPixelCenters = true;
  if ('returnSequences' in checked) checked.zeroOutputForMask ??= false;
  return checked;
}

/** A layer inside another one, which must be a single layer. */
function innerPart(entry: Entry, loading: Loading, inputShape?: Shape): Part {
  const part = loading.partOf(entry, inputShape);
  if (part.activation) throw new Error('a layer inside it has a layer as its activation');
  return part;
}

/** The options of a stock class that are layers themselves. */
function innerParts(
  entry: Entry,
  loading: Loading,
  shape: Shape = [],
): Record<string, Part | Part[]> {
  const {layer, cell, cells} = entry.config as {layer: Entry; cell: Entry; cells: Entry[]};
  switch (entry.class_name) {
    case 'TimeDistributed':
      return {layer: innerPart(layer, loading, [shape[0], ...shape.slice(2)])};
    case 'Bidirectional': {
      // tfjs puts "forward_" before the name once more.
      const name = nameOf(layer).replace(/^forward_/, '');
      const config = {...layer.config, name, zero_output_for_mask: layer.config.return_sequences};
      return {layer: innerPart({...layer, config}, loading)};
    }
    case 'RNN':
      return {cell: innerPart(cell, loading)};
    case 'StackedRNNCells':
      return {cells: cells.map((each) => innerPart(each, loading))};
    default:
      return {};
  }
}

export function layerPart(entry: Entry, loading: Loading, inputShape?: Shape): Part {
  const className = classNameFor(entry, loading);
  const type = registered(className)![0];
  const isOwn = isUsers(registered(className)!, className, loading);
  const config = configOf(entry, isOwn, loading);
  const inner = Object.entries(innerParts(entry, loading, inputShape));
  for (const [key, parts] of inner) {
    config[key] = Array.isArray(parts) ? parts.map(({layer}) => layer) : parts.layer;
  }
  // `fromConfig` would make the inner layers once more, from configs.
  const make = () =>
    inner.length > 0
      ? loading.shared.construct(type.prototype as never, config, (options) => new type(options))
      : instanceOf(className, config);
  let layer: unknown;
  try {
    layer = make();
  } catch (error) {
    if (isOwn) throw error;
    // Our newer classes check their options themselves.
    refuse(entry, messageOf(error).replace(/^The \w+ layer \S+: |\.$/g, ''));
  }
  const activation = activationLayerOf(entry);
  const part = {
    entry,
    layer: layer as LoadedLayer,
    inner: entry.class_name === 'TimeDistributed' ? [inner[0][1] as Part] : undefined,
    activation:
      activation && innerPart({...activation, name: `${nameOf(entry)}_activation`}, loading).layer,
  };
  part.layer.setFastWeightInitDuringBuild(loading.hasWeights);
  return part;
}
