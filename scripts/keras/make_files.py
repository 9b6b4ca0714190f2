"""Writes tests/keras: the files of models.py, each with what Keras predicts and learns after saving.

Usage: make_files.py [NAME...]
"""

import gzip
import json
import os
import pathlib
import subprocess
import sys
import tempfile
import warnings
import zlib

os.environ['TF_CPP_MIN_LOG_LEVEL'] = '3'
sys.dont_write_bytecode = True
warnings.simplefilter('ignore')

import h5py
import keras
import numpy as np
import tensorflow as tf
import tf_keras

from models import CASES

ROOT = pathlib.Path(__file__).parents[2]
FOLDER = ROOT / 'tests/keras'
BATCH = 4

# Tracing a step takes far longer than running it a few times.
tf.config.run_functions_eagerly(True)

# On TensorFlow alone, Keras 3 squares the gradient of each occurrence of a token, and not their sum.
# Dense gradients give what it computes on its other backends.
apply_gradients = keras.optimizers.Optimizer.apply
keras.optimizers.Optimizer.apply = lambda self, gradients, variables=None: apply_gradients(
    self, [tf.convert_to_tensor(gradient) for gradient in gradients], variables
)


def randomize(model, random):
    for weight in model.weights:
        if 'count' not in weight.name:
            low = 0.5 if 'variance' in weight.name or 'gamma' in weight.name else -0.7
            weight.assign(random.uniform(low, low + 1.4, weight.shape).astype(weight.numpy().dtype))
    for layer in model.layers:
        if type(layer).__name__ == 'Normalization':
            layer.finalize_state()


def input_for(model, tensor, random):
    shape = (BATCH, *(size or 5 for size in tensor.shape[1:]))
    if 'int' not in str(tensor.dtype) and not hasattr(model, 'takes_tokens'):
        return random.normal(size=shape).astype('float32').round(2)
    is_token = np.arange(shape[1]) < random.integers(2, shape[1] + 1, (BATCH, 1))
    return (random.integers(1, 9, shape) * is_token).astype('int32')


def label_for(output, loss, random):
    name = str(getattr(loss, 'name', loss))
    classes = random.integers(0, output.shape[-1], output.shape[:-1])
    if name.startswith('sparse'):
        return classes
    if name.startswith('categorical'):
        return np.eye(output.shape[-1], dtype='float32')[classes]
    values = random.uniform(size=output.shape).astype('float32')
    return values.round(0 if name.startswith('binary') else 2)


def listed(arrays):
    return [np.vectorize(lambda x: float(f'{x:.7g}'))(x).tolist() for x in tf.nest.flatten(arrays)]


def values_of(model, file, random):
    """Trains a little, so that the optimizer has a state. Then saves, and trains on."""
    inputs = [input_for(model, tensor, random) for tensor in model.inputs]
    structure = getattr(model, '_inputs_struct', getattr(model, '_nested_inputs', None))
    is_dict = isinstance(structure, dict)
    x = dict(zip(sorted(structure), inputs)) if is_dict else inputs if inputs[1:] else inputs[0]
    outputs = model.predict_on_batch(x)
    if not getattr(model, 'optimizer', None):
        model.save(file)
        return {'inputs': listed(inputs), 'outputs': listed(outputs)}

    flat = tf.nest.flatten(outputs)
    losses = tf.nest.flatten(model.loss)
    labels = [label_for(y, losses[i % len(losses)], random) for i, y in enumerate(flat)]
    y = tf.nest.pack_sequence_as(outputs, labels)

    def step():
        model.reset_metrics()
        return model.train_on_batch(x, y, return_dict=True)['loss']

    step(), step()
    model.save(file)
    values = {'inputs': listed(inputs), 'labels': listed(labels)}
    values['outputs'] = listed(model.predict_on_batch(x))
    model.reset_metrics()
    logs = model.test_on_batch(x, y, return_dict=True)
    values['logs'] = {name: float(value) for name, value in logs.items()}
    values['losses'] = listed([step() for _ in range(4)])
    values['outputsAfter'] = listed(model.predict_on_batch(x))
    return values


def keep(name, data):
    """HDF5 files are mostly zeros."""
    (FOLDER / f'{name}.gz').write_bytes(gzip.compress(data, mtime=0))


def copy_h5(source, target, dataset_options, **file_options):
    """Writes an HDF5 file again with other settings, as h5repack does."""
    with h5py.File(source) as old, h5py.File(target, 'w', **file_options) as new:
        def copy(name, item):
            if isinstance(item, h5py.Group):
                new.require_group(name).attrs.update(item.attrs)
            else:
                new.create_dataset(name, data=item[()], **(dataset_options(item) if item.shape else {}))

        new.attrs.update(old.attrs)
        old.visititems(copy)


def write_variants(source, scratch):
    def chunks(item):
        return tuple(min(size, 2) if axis else size - size // 3 for axis, size in enumerate(item.shape))

    for name, options, file_options in [
        ('gzip', lambda d: dict(chunks=chunks(d), compression='gzip', shuffle=True, fletcher32=True), {}),
        ('doubles', lambda d: dict(dtype='>f8', chunks=chunks(d)), {}),
        ('latest', lambda d: {}, dict(libver='latest')),
        ('lzf', lambda d: dict(compression='lzf', dtype='f8'), {}),
    ]:
        copy_h5(source, scratch / name, options, **file_options)
        keep(f'repacked-{name}.h5', (scratch / name).read_bytes())


def converted(source):
    """A model.json and its weights, laid out as tensorflowjs_converter does for an .h5 file."""
    with h5py.File(source) as file:
        topology = {name: file.attrs[name] for name in ('keras_version', 'backend')}
        topology |= {name: json.loads(file.attrs[name]) for name in ('model_config', 'training_config')}
        groups = file['model_weights'].values()
        weights = [(name, group[name][()]) for group in groups for name in group.attrs['weight_names']]
    specs = [{'name': name, 'shape': value.shape, 'dtype': 'float32'} for name, value in weights]
    manifest = [{'paths': ['weights.bin'], 'weights': specs}]
    model = {'format': 'layers-model', 'modelTopology': topology, 'weightsManifest': manifest}
    return json.dumps(model).encode(), b''.join(value.tobytes() for _, value in weights)


def write(name, build, kind, scratch):
    K = keras if kind.startswith('3') else tf_keras
    K.backend.clear_session()
    K.utils.set_random_seed(0)
    random = np.random.default_rng(zlib.crc32(name.encode()))
    model = build(K)
    randomize(model, random)
    file = scratch / f'{name}-{kind}'
    values = values_of(model, str(file), random)
    keep(file.name, file.read_bytes())
    if file.name == 'classifier-3.h5':
        write_variants(file, scratch)
        model.save_weights(scratch / 'only.weights.h5')
        keep('only.weights.h5', (scratch / 'only.weights.h5').read_bytes())
    if kind == '3.h5' and name in ('classifier', 'nested', 'recurrent'):
        for extension, data in zip(('json', 'bin'), converted(file)):
            keep(f'converted-{name}.{extension}', data)
    return {'file': file.name, **values}


def write_example(scratch):
    """The model of examples/keras, as its own script trains it."""
    script, file = ROOT / 'examples/keras/train.py', scratch / 'example.keras'
    subprocess.run([sys.executable, script, file], check=True)
    keep(file.name, file.read_bytes())


def main(names):
    table = FOLDER / 'values.jsonl'
    old = table.read_text().splitlines() if names else []
    rows = {row['file']: row for row in map(json.loads, old)}
    with tempfile.TemporaryDirectory() as scratch:
        if not names:
            write_example(pathlib.Path(scratch))
        for name in names or CASES:
            build, kinds = CASES[name]
            for kind in kinds:
                row = write(name, build, kind, pathlib.Path(scratch))
                rows[row['file']] = row
    lines = [json.dumps(rows[file], separators=(',', ':')) + '\n' for file in sorted(rows)]
    table.write_text(''.join(lines))


main(sys.argv[1:])
