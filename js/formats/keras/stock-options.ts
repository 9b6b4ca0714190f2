// The options of Keras that tfjs's own classes honour, with our patches. tfjs ignores any other
// option without a word, so the reader checks them here.
import {isAbsent} from './json.js';
import type {Json} from './json.js';

/** The three options of each of these weights. */
const weights = (names: string): string =>
  names.replace(/\w+/g, '$&Initializer $&Regularizer $&Constraint');

const WINDOW = 'kernelSize strides padding dataFormat dilationRate activation useBias';
const CONVOLUTION = `${WINDOW} filters ${weights('kernel bias')}`;
const CELL = `activation useBias dropout recurrentDropout ${weights('kernel recurrent bias')}`;
const GATES = `${CELL} recurrentActivation implementation`;
const LOOP = 'returnSequences returnState goBackwards stateful unroll zeroOutputForMask';
const NORM = `axis epsilon center scale ${weights('beta gamma')}`;

/** By the names of the classes. */
const HONOURED: [classes: RegExp, options: string][] = [
  [/^(Add|Average|Maximum|Minimum|Multiply)$/, ''],
  [/^Activation$/, 'activation'],
  [/^(Alpha|Gaussian)?Dropout$|^SpatialDropout1D$/, 'rate seed noiseShape'],
  [/^(Average|Max)Pooling[123]D$/, 'poolSize padding strides dataFormat'],
  [/^BatchNormalization$/, `${NORM} momentum movingMeanInitializer movingVarianceInitializer`],
  [/^Bidirectional$/, 'layer mergeMode'],
  [/^CategoryEncoding$/, 'numTokens outputMode'],
  [/^CenterCrop$/, 'height width'],
  [/^(Concatenate|Softmax)$/, 'axis'],
  [/^Conv[123]D$/, `${CONVOLUTION} groups`],
  [/^Conv[23]DTranspose$/, `${CONVOLUTION} outputPadding`],
  [/^ConvLSTM2D$/, `${CONVOLUTION} ${GATES} ${LOOP} unitForgetBias`],
  [/^Cropping2D$/, 'cropping dataFormat'],
  [/^Dense$/, `units activation useBias ${weights('kernel bias')}`],
  [/^DepthwiseConv2D$/, `${WINDOW} depthMultiplier ${weights('depthwise bias')}`],
  [/^Dot$/, 'axes normalize'],
  [/^ELU$/, 'alpha'],
  [/^Embedding$/, `inputDim outputDim maskZero inputLength ${weights('embeddings')}`],
  [/^Flatten$/, 'dataFormat'],
  [/^GRU$/, `units ${GATES} ${LOOP} resetAfter`],
  [/^GRUCell$/, `units ${GATES} resetAfter`],
  [/^GaussianNoise$/, 'stddev seed'],
  [/^Global(Average|Max)Pooling[12]D$/, 'dataFormat keepdims'],
  [/^InputLayer$/, 'batchInputShape'],
  [/^LSTM$/, `units ${GATES} ${LOOP} unitForgetBias`],
  [/^LSTMCell$/, `units ${GATES} unitForgetBias`],
  [/^LayerNormalization$/, NORM],
  [/^LeakyReLU$/, 'alpha negativeSlope'],
  [/^Masking$/, 'maskValue'],
  [/^PReLU$/, `sharedAxes ${weights('alpha')}`],
  [/^Permute$/, 'dims'],
  [/^RNN$/, `cell ${LOOP}`],
  [/^RandomWidth$/, 'factor interpolation seed'],
  [/^ReLU$/, 'maxValue negativeSlope threshold'],
  [/^RepeatVector$/, 'n'],
  [/^Rescaling$/, 'scale offset'],
  [/^Reshape$/, 'targetShape'],
  [/^Resizing$/, 'height width interpolation cropToAspectRatio'],
  [/^SeparableConv2D$/, `${WINDOW} filters depthMultiplier ${weights('depthwise pointwise bias')}`],
  [/^SimpleRNN$/, `units ${CELL} ${LOOP}`],
  [/^SimpleRNNCell$/, `units ${CELL}`],
  [/^StackedRNNCells$/, 'cells'],
  [/^ThresholdedReLU$/, 'theta'],
  [/^TimeDistributed$/, 'layer'],
  [/^UpSampling2D$/, 'size dataFormat interpolation'],
  [/^ZeroPadding2D$/, 'padding dataFormat'],
];

const COMMON = 'name trainable dtype activityRegularizer';

/** The values with which an option that a class lacks changes nothing. null always does. */
const NEUTRAL = new Map<string, unknown>(
  Object.entries({
    antialias: false,
    dataFormat: 'channelsLast',
    groups: 1,
    optional: false,
    padToAspectRatio: false,
    ragged: false,
    renorm: false,
    rmsScaling: false,
    sparse: false,
    timeMajor: false,
  }),
);

/**
 * These change no result here. They serve an option that is refused above, several devices, or the
 * random numbers of Python. Keras 2 also saves a kernel's initializer for layers that have no kernel.
 */
const INERT =
  /^(fillMode|fillValue|renormMomentum|renormClipping|synchronized|seed|kernelInitializer)$/;

/** These two classes take one axis, which Keras may save as a list. */
const ONE_AXIS = /^(BatchNormalization|Softmax)$/;

export const isStockClass = (className: string): boolean =>
  HONOURED.some(([classes]) => classes.test(className));

/** tfjs makes the backward layer as a copy of the forward one. */
function isMirrored({layer, backwardLayer}: Json): boolean {
  const essence = (entry: unknown): string =>
    JSON.stringify(entry, (key, value: unknown) =>
      /^(name|goBackwards|seed|dtype)$|Initializer$/.test(key) ? undefined : value,
    );
  return essence(layer) === essence(backwardLayer);
}

/** The config for a stock class. `refuse` is called with an option that the class cannot honour. */
export function stockConfig(className: string, given: Json, refuse: (key: string) => void): Json {
  const [, options] = HONOURED.find(([classes]) => classes.test(className))!;
  const honoured = new Set(`${COMMON} ${options}`.split(' '));
  const config = {...given};
  for (const [key, value] of Object.entries(given)) {
    if (honoured.has(key)) continue;
    const isNeutral = isAbsent(value) || INERT.test(key) || NEUTRAL.get(key) === value;
    if (isNeutral || (key === 'backwardLayer' && isMirrored(given))) delete config[key];
    else refuse(key);
  }
  if (ONE_AXIS.test(className) && Array.isArray(config.axis)) {
    if (config.axis.length === 1) config.axis = config.axis[0];
    else refuse('axis');
  }
  return config;
}
