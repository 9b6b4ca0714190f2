"""Saves models of keras.applications with seeded random weights, and what each predicts.

Usage: applications.py FOLDER NAME...
"""

import json
import os
import sys

os.environ['TF_CPP_MIN_LOG_LEVEL'] = '3'

import keras
import numpy as np

# The least sides of an image that these take. The others get 64.
SIDES = {'VGG16': 32, 'Xception': 71, 'InceptionV3': 75, 'InceptionResNetV2': 75}
# These scale their input themselves, and so take pixels from 0 to 255.
TAKE_PIXELS = ('MobileNetV3', 'EfficientNet', 'ConvNeXt')
# A tenth of the tolerance that the logits are checked to.
MOST_SENSITIVITY = 1e-5


def random_value(weight, random):
    """Keeps the activations near 1, and leaves no weight at a value that would hide a fault."""
    shape = tuple(weight.shape)
    if weight.name == 'count':
        return np.zeros(shape)
    if weight.name == 'kernel' or weight.name.endswith('_kernel'):
        return random.standard_normal(shape, dtype='float32') * np.sqrt(2 / np.prod(shape[:-1]))
    if weight.name in ('gamma', 'variance', 'moving_variance') or 'layer_scale' in weight.path:
        return random.uniform(0.4, 1, shape)
    return random.normal(0, 0.2, shape)


def sensitivity(model, images):
    """How far the logits move if each pixel changes in its last bit."""
    nudged = np.nextafter(images, np.float32(np.inf))
    return np.abs(model(nudged, training=False) - model(images, training=False)).max()


def fit_statistics(model, images, random):
    """Sets each batch norm's statistics near those of its inputs."""
    norms = [layer for layer in model.layers if isinstance(layer, keras.layers.BatchNormalization)]
    if not norms:
        return
    momenta = [norm.momentum for norm in norms]
    for norm in norms:
        norm.momentum = 0.0
    model(images, training=True)
    for norm, momentum in zip(norms, momenta):
        norm.momentum = momentum
        variance = norm.moving_variance.numpy()
        # The batch is small, so some variances are near 0, and would amplify rounding.
        lifted = variance * random.uniform(0.8, 1.2, variance.shape) + 0.05 * variance.mean()
        norm.moving_variance.assign(lifted)

    # In a deep random network rounding can grow until Keras's own logits are off by 1e-4.
    while sensitivity(model, images[:2]) > MOST_SENSITIVITY:
        for norm in norms:
            norm.moving_variance.assign(1.1 * norm.moving_variance.numpy())


def save(folder, name):
    keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    shape = (SIDES.get(name, 64),) * 2 + (3,)
    build = getattr(keras.applications, name)
    model = build(weights=None, input_shape=shape, classes=10, classifier_activation=None)
    for weight in model.weights:
        weight.assign(random_value(weight, random))

    for layer in model.layers:
        if isinstance(layer, keras.layers.Normalization):
            layer.finalize_state()

    # Each image has a colour and a contrast of its own, which survive the pooling.
    colours, contrasts = random.uniform(-0.5, 0.5, (2, 8, 1, 1, 3))
    images = (colours + contrasts * random.uniform(-1, 1, (8, *shape))).astype('float32')
    if name.startswith(TAKE_PIXELS):
        images = (images + 1) * 127.5
    fit_statistics(model, images, random)

    model.save(os.path.join(folder, f'{name}.keras'))
    images = images[:2]
    values = {'images': images.tolist(), 'logits': model(images, training=False).numpy().tolist()}
    with open(os.path.join(folder, f'{name}.json'), 'w') as file:
        json.dump(values, file)
    keras.backend.clear_session()


for model_name in sys.argv[2:]:
    save(sys.argv[1], model_name)
