"""Runs small graphs of the converter's ops through TensorFlow, and writes what it gave.

    python scripts/oracle/graphs.py     # needs TensorFlow 2.19

tests/node/graph-ops.test.mjs compares with the file, and needs no Python. The graphs are in
graph_cases.py. Each line of the file is one graph, in the JSON that the converter writes. A tensor
is [dtype, shape, values].
"""

import json
import pathlib
from typing import Any, Callable

import numpy as np
import tensorflow as tf
from google.protobuf.json_format import MessageToDict, ParseDict
from graph_cases import CASES, Case
from tensorflow.core.framework.tensor_pb2 import TensorProto

OUTPUT = pathlib.Path(__file__).parents[2] / "tests/oracle/graphs.jsonl"
Json = dict[str, Any]


def encoded(tensor: Any) -> list[Any]:
    """tfjs holds each integer in an int32. A complex value is two numbers."""
    array = np.asarray(tensor)
    flat = array.reshape(-1)
    kind = array.dtype.kind
    if kind in "OSU":
        return ["string", array.shape, [t.decode() if isinstance(t, bytes) else t for t in flat]]
    if kind in "iub":
        return ["bool" if kind == "b" else "int32", array.shape, [int(v) for v in flat]]
    parts = flat.view(np.float32) if kind == "c" else flat
    values = [float(f"{v:.7g}") if np.isfinite(v) else json.dumps(float(v)) for v in parts]
    return ["complex64" if kind == "c" else "float32", array.shape, values]


def is_float(value: tf.Tensor) -> bool:
    return bool(value.dtype == tf.float32)


def results(function: Callable[..., Any], inputs: list[tf.Tensor], gradients: bool) -> Any:
    """The outputs, and the float inputs' gradients of sum(first output * cos(1, 2, 3, ...))."""
    sources = [x for x in inputs if is_float(x)]
    with tf.GradientTape() as tape:
        tape.watch(sources)
        outputs = tf.nest.flatten(function(*inputs))
        if not (gradients and sources and is_float(outputs[0])):
            return outputs, None
        y = outputs[0]
        weights = tf.cos(tf.cast(tf.range(tf.size(y)) + 1, tf.float32))
        loss = tf.reduce_sum(tf.reshape(y, [-1]) * weights)
    found = tape.gradient(loss, sources, unconnected_gradients="zero")
    return outputs, [tf.convert_to_tensor(g) for g in found]


def evaluate(case: Case, inputs: list[tf.Tensor]) -> Any:
    """TensorFlow's CPU kernels lack some layouts and dilations, which its XLA compiler has."""

    def run() -> Any:
        return results(case.function, inputs, case.gradients)

    try:
        return tf.function(run, autograph=False)()
    except (tf.errors.UnimplementedError, tf.errors.InvalidArgumentError):
        return tf.function(run, jit_compile=True, autograph=False)()


def trace(case: Case, inputs: list[tf.Tensor]) -> tuple[Json, list[str]]:
    """The graph, and the names of its outputs. Float inputs are fed, and the others are constants."""
    with tf.Graph().as_default() as graph:
        tensors = [
            tf.compat.v1.placeholder(x.dtype, name=f"x{i}")
            if is_float(x)
            else tf.constant(x.numpy(), name=f"x{i}")
            for i, x in enumerate(inputs)
        ]
        outputs = [y.name for y in tf.nest.flatten(case.function(*tensors))]
    return MessageToDict(graph.as_graph_def()), outputs


def take_constants(topology: Json) -> Json:
    """Moves the values of the constants out of the graph, as the converter does."""
    constants = {}
    functions = topology.get("library", {}).get("function", [])
    for nodes in [topology["node"], *(f["nodeDef"] for f in functions)]:
        for node in nodes:
            node.pop("experimentalType", None)
            if node["op"] == "Const":
                proto = ParseDict(node.pop("attr")["value"]["tensor"], TensorProto())
                value = encoded(tf.make_ndarray(proto))
                assert constants.setdefault(node["name"], value) == value, f"two of {node['name']}"
            elif node["op"] == "Placeholder":
                del node["attr"]
    for function in functions:
        for unused in ("attr", "argAttr"):
            function.pop(unused, None)
    return constants


def record(case: Case) -> Json:
    inputs = [tf.convert_to_tensor(x) for x in case.inputs]
    outputs, gradients = evaluate(case, inputs)
    topology, names = trace(case, inputs)
    if case.edit:
        names = case.edit(topology) or names
    constants = take_constants(topology)
    return {
        "name": case.name,
        "patch": case.patch,
        "node": topology["node"],
        "library": topology.get("library") or None,
        "constants": constants,
        "inputs": {f"x{i}": encoded(x) for i, x in enumerate(inputs) if is_float(x)},
        "outputs": dict(zip(names[: case.outputs], map(encoded, outputs))),
        "gradients": gradients and [encoded(g) for g in gradients],
    }


def main() -> None:
    lines = []
    for case in CASES:
        fields = {key: value for key, value in record(case).items() if value}
        lines.append(json.dumps(fields, separators=(",", ":"), sort_keys=True))
    OUTPUT.write_text("\n".join(lines) + "\n")
    print(f"{len(lines)} graphs from TensorFlow {tf.__version__}")


if __name__ == "__main__":
    main()
