"""Builds networks with seeded weights, and writes each for tfjs, LiteRT and ONNX Runtime.

The one argument is the folder to write to.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import tensorflow as tf
import tf2onnx
import tf_keras as keras
from google.protobuf.json_format import MessageToDict
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tf_keras import layers


def mobilenet_v2() -> keras.Model:
    model = keras.applications.MobileNetV2(weights=None, classifier_activation=None)
    # With their initial statistics the norms let the signal die out, and any outputs would agree.
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    model(tf.random.uniform([2, 224, 224, 3], -1, 1), training=True)
    return model


def transformer(length: int = 128, width: int = 256, heads: int = 4) -> keras.Model:
    """One pre-norm block."""
    # With a larger epsilon, Keras writes a layer norm as a batch norm in training, which tfjs lacks.
    first_norm, second_norm = (layers.LayerNormalization(epsilon=1e-6) for _ in range(2))
    h = inputs = keras.Input([width], batch_size=length)
    normal = first_norm(h)
    q, k, v = (tf.transpose(tf.reshape(layers.Dense(width)(normal), [length, heads, -1]), [1, 0, 2]) for _ in range(3))
    weights = tf.nn.softmax(tf.matmul(q, k, transpose_b=True) * (width / heads) ** -0.5)
    h += layers.Dense(width)(tf.reshape(tf.transpose(weights @ v, [1, 0, 2]), [length, width]))
    wide = layers.Dense(4 * width)(second_norm(h))
    # TensorFlow writes its own GELU with Erfc, which ONNX lacks.
    h += layers.Dense(width)(0.5 * wide * (1 + tf.math.erf(wide / 2**0.5)))
    return keras.Model(inputs, h)


def dense() -> keras.Model:
    hidden = [layers.Dense(units, "relu") for units in [1024, 512]]
    return keras.Sequential([keras.Input([784]), *hidden, layers.Dense(10)])


def write_graph_model(graph: tf.compat.v1.GraphDef, file: Path) -> None:
    """tfjs's format: the graph in JSON, and the values of its constants in a second file."""
    constants = {}
    for node in graph.node:
        if node.op == "Const":
            constants[node.name] = tf.make_ndarray(node.attr["value"].tensor)
            del node.attr["value"]
    weights = file.with_suffix(".bin")
    weights.write_bytes(b"".join(value.tobytes() for value in constants.values()))
    specs = [{"name": name, "shape": value.shape, "dtype": str(value.dtype)} for name, value in constants.items()]
    manifest = [{"paths": [weights.name], "weights": specs}]
    model = {"format": "graph-model", "modelTopology": MessageToDict(graph), "weightsManifest": manifest}
    file.write_text(json.dumps(model))


NETWORKS: dict[str, tuple[Callable[[], keras.Model], list[int]]] = {
    "mobilenet-v2": (mobilenet_v2, [1, 224, 224, 3]),
    "transformer": (transformer, [128, 256]),
    "dense-1-row": (dense, [1, 784]),
    "dense-128-rows": (dense, [128, 784]),
}

folder = Path(sys.argv[1])
for name, (build, shape) in NETWORKS.items():
    keras.utils.set_random_seed(1)
    model = build()
    traced = tf.function(model).get_concrete_function(tf.TensorSpec(shape))
    frozen = convert_variables_to_constants_v2(traced)
    write_graph_model(frozen.graph.as_graph_def(), folder / f"{name}.json")
    (folder / f"{name}.tflite").write_bytes(tf.lite.TFLiteConverter.from_concrete_functions([traced]).convert())
    tf2onnx.convert.from_graph_def(
        frozen.graph.as_graph_def(),
        input_names=[frozen.inputs[0].name],
        output_names=[frozen.outputs[0].name],
        opset=17,
        output_path=str(folder / f"{name}.onnx"),
    )
