// The options with which a layer computes something else in tfjs, here and in Keras.
import {isChannelsFirst} from '../layers/layer.js';
import type {Options} from '../layers/options.js';
import type {CallArguments} from '../training/types.js';
import {entriesIn, FORMAT_VERSION, isModelClass, RECURRENT} from './config.js';
import type {Entry} from './config.js';

/** For the classes whose names match, the options to set in a config. */
type Rewrite = [classes: RegExp, options: (config: Options, entry: Entry) => Options | false];

const isDilated = ({dilationRate}: Options): boolean =>
  [dilationRate].flat().some((rate) => Number(rate) > 1);

function refuseIf(isUsed: unknown, what: string): void {
  if (isUsed) throw new Error(`Cannot load a Keras model with ${what}`);
}

/** Each states what tfjs computed. */
const FROM_TFJS: Rewrite[] = [
  // tfjs also wrote the regulariser in the place of the constraint.
  [/^DepthwiseConv2D$/, () => ({dilationRate: [1, 1], depthwiseConstraint: null})],
  [/^SeparableConv2D$/, (config) => isChannelsFirst(config) && {legacy: true}],
  [/^Concatenate$/, ({axis}) => Number(axis) < 0 && {axis: -1}],
  [/^(Resizing|CenterCrop)$/, () => ({legacy: true})],
];

/** Each states what Keras computes, where a model that is made with tfjs has another default. */
const FROM_KERAS: Rewrite[] = [
  [/^InputLayer$/, (config) => ({batchInputShape: config.batchShape ?? config.batchInputShape})],
  [/^(UpSampling2D|RandomWidth)$/, () => ({halfPixelCenters: true})],
  [
    /^Bidirectional$/,
    ({layer}) => {
      const {config} = layer as Entry;
      config.zeroOutputForMask = config.returnSequences;
      return false;
    },
  ],
  [
    RECURRENT,
    ({cell, returnState, timeMajor, zeroOutputForMask}, {inboundNodes}) => {
      refuseIf(timeMajor, 'time_major');
      // tfjs lists them in the reverse order.
      const usesStates = returnState || inboundNodes?.some((inputs) => inputs.length > 1);
      refuseIf(usesStates && (cell as Entry)?.config.cells, 'the states of stacked cells');
      return {zeroOutputForMask: Boolean(zeroOutputForMask)};
    },
  ],
];

/** Each tells whether tfjs would take the config, and compute something else than we do. */
const MISREAD: [classes: RegExp, isMisread: (config: Options) => unknown][] = [
  [/^(DepthwiseConv2D|Conv[23]DTranspose)$/, (config) => isDilated(config) || config.outputPadding],
  [
    /^(Conv1D|SeparableConv2D|\w+Pooling1D)$/,
    (config) => isChannelsFirst(config) && !config.legacy,
  ],
  [/^Global\w+Pooling/, ({keepdims}) => keepdims],
  [/^Concatenate$/, ({axis}) => Number(axis) < -1],
  [/^ReLU$/, ({negativeSlope, threshold}) => negativeSlope || threshold],
  [/^(Resizing|CenterCrop|RandomWidth)$/, ({legacy}) => !legacy],
  [/^UpSampling2D$/, (config) => config.halfPixelCenters && config.interpolation === 'bilinear'],
];

/** tfjs ignores the arguments of a call. In a prediction, only this one has no effect here either. */
const inertArguments = (kwargs?: CallArguments): CallArguments =>
  kwargs?.training === false ? {training: false} : {};

const hasInputOption = (entries: Entry[], option: string): boolean =>
  entries.some(({className, config}) => className === 'InputLayer' && option in config);

/** Keras gives every layer a dtype, and tfjs only those that have an input shape. */
export const looksLikeKeras = (layers: Entry[]): boolean =>
  hasInputOption(layers, 'ragged') ||
  hasInputOption(layers, 'batchShape') ||
  (layers.every(({className, config}) => config.dtype || isModelClass(className)) &&
    layers.some(({config}) => config.dtype && !config.batchInputShape));

/** Rewrites the layers of a file that has no mark, and marks the models among them. */
export function migrate(layers: Entry[], isFromKeras: boolean): void {
  const isFromKeras3 = hasInputOption(layers, 'batchShape');
  for (const entry of entriesIn(layers)) {
    const {className, config, inboundNodes = []} = entry;
    refuseIf(
      isFromKeras3 && !inboundNodes.every(Array.isArray),
      "Keras 3's form of a graph. Use kerasFile",
    );
    for (const key of isFromKeras3 ? ['activation', 'recurrentActivation'] : []) {
      if (config[key] === 'hardSigmoid') config[key] = 'hardSigmoidOfKeras3';
    }
    for (const [classes, options] of isFromKeras ? FROM_KERAS : FROM_TFJS) {
      if (classes.test(className)) Object.assign(config, options(config, entry));
    }
    if (isModelClass(className)) config.wasmgradFormat = FORMAT_VERSION;
    if (!isFromKeras) for (const input of inboundNodes.flat()) input[3] = inertArguments(input[3]);
  }
}

export const isMisreadByTfjs = ({className, config, inboundNodes = []}: Entry): boolean =>
  MISREAD.some(([classes, isMisread]) => classes.test(className) && isMisread(config)) ||
  inboundNodes
    .flat()
    .some(
      ([, , , kwargs = {}]) => JSON.stringify(kwargs) !== JSON.stringify(inertArguments(kwargs)),
    );
