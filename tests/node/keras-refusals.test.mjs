// What a Keras model may hold that we cannot honour, and the classes that users register for it.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {
  assertNear,
  assertPredicts,
  predictionsOf,
  savedAndLoaded,
  train,
} from '../support/keras-check.mjs';
import {bytesOf, edited, VALUES} from '../support/keras-files.mjs';
import {tf} from '../support/node-entry.mjs';
import {watchWarnings} from '../support/replay.mjs';

const FILE = 'classifier-3.keras';
const layerOf = ({config}, className) =>
  config.layers.find((each) => each.class_name === className);
const setting = (className, options) => (model) =>
  Object.assign(layerOf(model, className).config, options);

async function assertRefused(source, message) {
  const {numTensors} = tf.memory();
  await assert.rejects(tf.loadLayersModel(source), message);
  assert.equal(tf.memory().numTensors, numTensors);
}

describe('an error names the layer and', () => {
  const policy = (name) => ({class_name: 'DTypePolicy', config: {name}});
  const inherited = JSON.parse('{"__proto__": {"units": 9}}');
  for (const [title, edit, message, file = FILE] of [
    [
      'its class',
      (m) => (layerOf(m, 'Flatten').class_name = 'Whirl'),
      /flatten.*Whirl.*registerClass/,
    ],
    [
      'a class named constructor',
      (m) => (layerOf(m, 'Flatten').class_name = 'constructor'),
      /flatten.*not supported/,
    ],
    [
      'a class that is no layer',
      (m) => (layerOf(m, 'Flatten').class_name = 'Adam'),
      /flatten.*Adam is not/,
    ],
    [
      "a user's class with a name of Keras",
      (m) => (layerOf(m, 'Dense').module = null),
      /dense.*not one of Keras's/,
    ],
    ['an option', setting('Dense', {lora_rank: 4}), /dense.*lora_rank=4.*registerClass/],
    [
      'the option __proto__',
      (m) => (layerOf(m, 'Dense').config = {...layerOf(m, 'Dense').config, ...inherited}),
      /dense.*__proto__/,
    ],
    [
      "an option's value",
      setting('BatchNormalization', {renorm: true}),
      /batch_normalization.*renorm=true/,
    ],
    [
      'several axes',
      setting('BatchNormalization', {axis: [2, 3]}),
      /batch_normalization.*axis=\[2,3\]/,
    ],
    [
      'an activation',
      setting('Dense', {activation: 'wobble'}),
      /dense.*activation wobble.*registerClass/,
    ],
    [
      'a regulariser',
      setting('Dense', {bias_regularizer: {class_name: 'Odd', config: {}}}),
      /dense.*Odd/,
    ],
    [
      'a quantised policy',
      setting('Dense', {dtype: policy('int8_from_float32')}),
      /dense.*int8_from_float32/,
    ],
    [
      'weights that do not fit',
      setting('Dense', {units: 5}),
      /dense.*\[8,5\] \[5\], but the file has \[8,4\] \[4\]/,
    ],
    [
      'an option of a newer layer',
      setting('RMSNormalization', {twist: 2}),
      /rms_normalization.*twist.*registerClass/,
      'newer_layers-3.keras',
    ],
    [
      'an op',
      (m) => (layerOf(m, 'Multiply').class_name = 'Whirl'),
      /multiply.*op Whirl.*'Whirl\/multiply'/,
      'attention-3.keras',
    ],
    [
      'an argument',
      (m) => (layerOf(m, 'Dense').inbound_nodes[0].kwargs.twist = 1),
      /dense.*argument twist/,
      'training_argument-3.keras',
    ],
    [
      'another backward layer',
      (m) => (layerOf(m, 'Bidirectional').config.backward_layer.config.activation = 'relu'),
      /bidirectional.*backward_layer/,
      'tagger-3.keras',
    ],
    [
      'a function of TensorFlow',
      (m) => (layerOf(m, 'TFOpLambda').config.function = 'signal.fft'),
      /multiply.*tf\.signal\.fft/,
      'attention-2.keras',
    ],
    [
      'a cycle',
      (m) => (layerOf(m, 'Dense').inbound_nodes[0].args[0].config.keras_history[0] = 'dense_1'),
      /cycle/,
      'training_argument-3.keras',
    ],
    ['a subclass of Model', (m) => (m.class_name = 'MyNet'), /MyNet is a subclass of Model/],
  ]) {
    it(title, () => assertRefused(edited(file, edit), message));
  }
});

it('refuses a policy of another precision, unless it may compute in float32', async () => {
  const bytes = bytesOf('mixed-3.keras');
  await assertRefused(bytes, /half.*mixed_float16.*asFloat32/);
  // bfloat16 has 8 bits of precision.
  assertPredicts(await tf.loadLayersModel(bytes, {asFloat32: true}), 'mixed-3.keras', 2 ** -6);
});

it('loads a class of the user and a Lambda, once their classes are registered', async () => {
  const bytes = bytesOf('custom-3.keras');
  await assertRefused(bytes, /in gain \(Gain\).*className 'Gain'.*registerClass/);
  class Gain extends tf.layers.Layer {
    static className = 'Gain';
    constructor(config) {
      super(config);
      this.topValue = config.topValue;
      this.innerDense = tf.layers.dense({units: 3});
    }
    build(shape) {
      this.gain = this.addWeight('gain', [3], 'float32', tf.initializers.ones());
      this.innerDense.build(shape);
      this._trainableWeights.push(...this.innerDense.weights);
    }
    computeOutputShape = ([batch]) => [batch, 3];
    call = (x) => tf.tidy(() => this.innerDense.apply(x).mul(this.gain.read()).mul(this.topValue));
    getConfig = () => ({...super.getConfig(), topValue: this.topValue});
  }
  tf.serialization.registerClass(Gain);
  await assertRefused(bytes, /in double \(Lambda\).*never run.*'Lambda\/double'/);
  class Double extends tf.layers.Layer {
    static className = 'Lambda/double';
    call = ([x]) => x.mul(2);
  }
  tf.serialization.registerClass(Double);
  const model = await tf.loadLayersModel(bytes);
  assertPredicts(await savedAndLoaded(model), 'custom-3.keras');
  assertPredicts(model, 'custom-3.keras');
});

it('gives an unknown option to the class that is registered for its layer', async () => {
  let given;
  class Twisted extends tf.layers.dense({units: 1}).constructor {
    static className = 'Dense/twisted';
    constructor(config) {
      super(config);
      given = config.twistAngle;
    }
  }
  tf.serialization.registerClass(Twisted);
  const bytes = edited(FILE, setting('Dense', {name: 'twisted', twist_angle: 2}));
  assertPredicts(await tf.loadLayersModel(bytes), FILE);
  assert.equal(given, 2);
});

describe('a model predicts, and a warning names', () => {
  const optimizer = (options) => (compile) => Object.assign(compile.optimizer.config, options);
  for (const [title, edit, message, isCompiled] of [
    ['an optimizer', (c) => (c.optimizer.class_name = 'Ftrl'), /optimizer Ftrl/],
    ['an option of the optimizer', optimizer({use_ema: true}), /use_ema=true/],
    ['accumulation', optimizer({gradient_accumulation_steps: 4}), /gradient_accumulation_steps=4/],
    ['a schedule', optimizer({learning_rate: {class_name: 'Mine', config: {}}}), /schedule Mine/],
    ['a loss', (c) => (c.loss = {class_name: 'function', config: 'my_loss'}), /loss my_loss/],
    ['an option of the loss', (c) => (c.loss.config.ignore_class = 0), /ignore_class=0/],
    ['a reduction', (c) => (c.loss.config.reduction = 'sum'), /reduction="sum"/],
    [
      'a metric',
      (c) => c.metrics.push({class_name: 'MeanIoU', config: {}}),
      /metric MeanIoU/,
      true,
    ],
    ['weighted metrics', (c) => (c.weighted_metrics = ['mae']), /weighted_metrics/, true],
    ['a state that does not fit', optimizer({amsgrad: true}), /starts afresh/, true],
  ]) {
    it(title, async (t) => {
      const warnings = watchWarnings(t);
      const model = await tf.loadLayersModel(edited(FILE, (m) => edit(m.compile_config)));
      assert.equal(warnings().length, 1);
      assert.match(warnings()[0], message);
      assertNear(predictionsOf(model, VALUES[FILE]), VALUES[FILE].outputs, 'the outputs');
      if (isCompiled)
        assertNear(await train(model, VALUES[FILE], 1), VALUES[FILE].losses[0], 'the loss');
      else await assert.rejects(train(model, VALUES[FILE], 1), /[Cc]ompile/);
      model.dispose();
    });
  }
});
