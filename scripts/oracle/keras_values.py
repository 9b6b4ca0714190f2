"""Builds and measures specs in Keras: keras_values.py SPECS.json VALUES.json

spec.mjs describes a spec. tests/support/oracle.mjs takes the same steps in tfjs.
"""

import json
import re
import sys
from importlib.metadata import version
from types import ModuleType
from typing import Any

import keras as keras3
import numpy as np
import tensorflow as tf
import tf_keras as keras2
from keras.src.applications import convnext
from tf_keras.src.saving.legacy.saving_utils import model_metadata

Json = dict[str, Any]

# Options that only tfjs has.
UNKNOWN_OPTIONS = ("halfPixelCenters", "inputLength", "queryShape")
# Activations that Keras does not name, or that Keras 3 computes by another formula.
ACTIVATIONS = {
    "gelu_new": lambda x: tf.nn.gelu(x, approximate=True),
    "hardSigmoid": keras2.activations.hard_sigmoid,
}
# These layers take each input as an argument of its own.
SEPARATE_INPUTS = ("multiHeadAttention", "groupQueryAttention")
RECURRENT_GATES = re.compile("gru|lstm", re.IGNORECASE)


def snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)


def wave(shape: list[int], seed: int) -> np.ndarray:
    i = np.arange(int(np.prod(shape)), dtype=np.float64)
    return np.sin(seed * 7.3 + i * i * 0.37 + i * 1.9).astype(np.float32).reshape(shape)


def data_of(data: Json, seed: int) -> np.ndarray:
    shape, kind, classes = data["shape"], data.get("kind", "float"), data.get("classes", 5)
    if "data" in data:
        return np.array(data["data"], np.float32).reshape(shape)
    v = wave(shape, seed).astype(np.float64)
    whole = np.floor((v + 1) * 1000).astype(int)
    if kind in ("tokens", "padded"):
        v = 1 + whole % (classes - 1) if kind == "tokens" else v
        for sample in range(shape[0]):
            v[sample, shape[1] - (sample + seed) % 3 :] = 0
        return v.astype(np.float32)
    return {
        "float": v,
        "large": 4 * v,
        "positive": np.abs(v) + 0.125,
        "binary": v > 0,
        "sign": np.where(v > 0, 1, -1),
        "ids": whole % classes,
        "onehot": np.eye(shape[-1])[whole[..., 0] % shape[-1]],
    }[kind].astype(np.float32)


def one(items: list[Any]) -> Any:
    return items if len(items) > 1 else items[0]


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def flat(tensor: Any) -> list[float]:
    return np.asarray(tensor, np.float64).ravel().tolist()


class Builder:
    """Makes the model of a spec, and lists its innermost layers in the order of their nodes."""

    def __init__(self, keras: ModuleType) -> None:
        self.keras = keras
        self.leaves: list[Any] = []
        self.ops: Json = {}

    def value(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if isinstance(value, str):
            return ACTIVATIONS.get(value, snake_case(value))
        if not isinstance(value, dict):
            return value
        if "layer" in value:
            return self.layer(*value["layer"])
        if "penalty" in value:
            return self.keras.regularizers.L1L2(*value["penalty"])
        name, args = value["constraint"]
        return getattr(self.keras.constraints, name[0].upper() + name[1:])(**self.options(args))

    def options(self, args: Json) -> Json:
        return {snake_case(key): self.value(args[key]) for key in args if key not in UNKNOWN_OPTIONS}

    def layer(self, factory: str, args: Json, overrides: Json | None = None) -> Any:
        modules = (convnext, self.keras.layers)
        classes = {name.lower(): getattr(m, name) for m in modules for name in dir(m) if name[0].isupper()}
        options = self.options(args)
        # These two defaults are tfjs's conventions.
        if RECURRENT_GATES.search(factory):
            options.setdefault("recurrent_activation", ACTIVATIONS["hardSigmoid"])
        if factory.startswith("gru"):
            options.setdefault("reset_after", False)
        for key, value in (overrides or {}).items():
            options[key] = value
            if value is None:
                del options[key]
        return classes[factory.lower()](**options)

    def node_layer(self, node: Json, name: str, inputs: list[Any]) -> Any:
        if "nodes" in node:
            return self.model(node, [x.shape for x in inputs], name)
        overrides = {**node.get("kerasArgs", {}), "name": name}
        self.leaves.append(self.layer(node["type"], node.get("args", {}), overrides))
        return self.leaves[-1]

    def op(self, formula: str, name: str, inputs: list[Any]) -> list[Any]:
        """Also notes the config of the KerasOp layer, from what Keras would save."""
        outputs = listed(eval(formula, {"ops": keras3.ops, "keras": keras3, "np": np, **dict(zip("xyz", inputs))}))
        op = outputs[0]._keras_history.operation
        given = op._inbound_nodes[0].arguments

        def saved(value: Any) -> Any:
            if isinstance(value, keras3.KerasTensor):
                return {"input": [x is value for x in inputs].index(True)}
            if isinstance(value, (list, tuple)) and any(isinstance(x, keras3.KerasTensor) for x in value):
                return [saved(x) for x in value]
            return keras3.saving.serialize_keras_object(value)

        config = keras3.saving.serialize_keras_object(op)["config"]
        config.pop("name", None)
        args, kwargs = [saved(x) for x in given.args], {key: saved(x) for key, x in given.kwargs.items()}
        call = json.dumps({"config": config, "args": args, "kwargs": kwargs}, separators=(",", ":"))
        self.ops[name] = {"op": type(op).__name__, "call": call}
        return outputs

    def model(self, graph: Json, shapes: list[Any], name: str) -> Any:
        """A sequential graph computes the same as a functional one, so all are built as those."""
        inputs = [self.keras.Input(tuple(shape[1:]), batch_size=shape[0]) for shape in shapes]
        layers: list[Any] = []
        results: list[list[Any]] = []

        def find(reference: str) -> Any:
            at, _, output = reference[1:].partition(":")
            return inputs[int(at)] if reference[0] == "x" else results[int(at)][int(output or 0)]

        for i, node in enumerate(graph["nodes"]):
            xs = [find(each) for each in node.get("from", [f"n{i - 1}" if i else "x0"])]
            if "op" in node:
                layers.append(None)
                results.append(self.op(node["op"], f"{name}n{i}", xs))
                continue
            shared = "same" in node
            layers.append(layers[node["same"]] if shared else self.node_layer(node, f"{name}n{i}", xs))
            call = self.options(node.get("call", {}))
            if "state" in node:
                call["initial_state"] = [find(each) for each in node["state"]]
            call |= {snake_case(key): find(each) for key, each in node.get("tensors", {}).items()}
            args = xs if node.get("type") in SEPARATE_INPUTS else [one(xs)]
            results.append(listed(layers[i](*args, **call)))
            if node.get("frozen"):
                layers[i].trainable = False
        outputs = [find(each) for each in graph.get("outputs", [f"n{len(layers) - 1}"])]
        return self.keras.Model(one(inputs), one(outputs), name=name)


def named(module: ModuleType, value: Any) -> Any:
    """A loss, a metric or an optimizer, or a list of them."""
    if isinstance(value, list):
        return [named(module, item) for item in value]
    if isinstance(value, str):
        return snake_case(value)
    if isinstance(value["keras"], str):
        return value["keras"]
    class_name, *options = value["keras"]
    return getattr(module, class_name)(**(options[0] if options else {}))


def reset_states(builder: Builder) -> None:
    for layer in builder.leaves:
        if getattr(layer, "stateful", False):
            layer.reset_states()


def input_gradients(model: Any, xs: list[np.ndarray]) -> list[list[float]]:
    tensors = [tf.constant(x) for x in xs]
    with tf.GradientTape() as tape:
        tape.watch(tensors)
        ys = listed(model(one(tensors)))
        total = sum(tf.reduce_sum(y * wave(list(y.shape), 9 + i)) for i, y in enumerate(ys))
    return [flat(tf.convert_to_tensor(gradient)) for gradient in tape.gradient(total, tensors, None, "zero")]


def train(builder: Builder, model: Any, spec: Json, xs: list[Any], ys: list[Any]) -> Json:
    keras = builder.keras
    metrics = [named(keras.metrics, spec.get("metrics", [])) for _ in ys]
    model.compile(
        optimizer=named(keras.optimizers, spec.get("optimizer", {"keras": ["SGD", {"learning_rate": 0.1}]})),
        loss=named(keras.losses, spec.get("loss", "meanSquaredError")),
        loss_weights=spec.get("lossWeights"),
        metrics=one(metrics) if "metrics" in spec else None,
        run_eagerly=True,
    )
    data = {"x": one(xs), "y": one(ys), "batch_size": spec.get("batchSize", len(xs[0])), "verbose": 0}
    reset_states(builder)
    evaluation = listed(model.evaluate(**data))
    reset_states(builder)
    history = model.fit(
        **data,
        epochs=spec.get("epochs", 3),
        shuffle=False,
        validation_data=(one(xs), one(ys)) if spec.get("validate") else None,
        sample_weight=np.array(spec["sampleWeight"], np.float32) if "sampleWeight" in spec else None,
        class_weight={int(label): w for label, w in spec.get("classWeight", {}).items()} or None,
        callbacks=[keras.callbacks.EarlyStopping(**builder.options(spec["stop"]))] if "stop" in spec else [],
    ).history
    # Keras 3 sorts the logs by name. In tfjs the loss comes first, and validation last.
    order = sorted(history, key=lambda log: (log.startswith("val_"), log not in ("loss", "val_loss")))
    return {"evaluation": flat(evaluation), "history": [flat(history[log]) for log in order]}


def measure(spec: Json) -> Json:
    keras, package = (keras3, "keras") if spec.get("keras") == 3 else (keras2, "tf_keras")
    builder = Builder(keras)
    model = builder.model(spec, [[spec.get("batch"), *x["shape"][1:]] for x in spec["inputs"]], "m")
    weights = [weight for layer in builder.leaves for weight in layer.weights if not weight.name.startswith("count")]
    for k, weight in enumerate(weights):
        v = wave(list(weight.shape), 30 + k)
        weight.assign(np.abs(v) + 0.5 if "variance" in weight.name else v * spec.get("scale", 0.5))
    for layer in builder.leaves:
        if hasattr(layer, "adapt_mean"):
            layer.finalize_state()

    xs = [data_of(x, 1 + i) for i, x in enumerate(spec["inputs"])]
    size = spec.get("batchSize", len(xs[0]))
    batches = [listed(model(one([tf.constant(x[at : at + size]) for x in xs]))) for at in range(0, len(xs[0]), size)]
    predictions = [np.concatenate(parts) for parts in zip(*batches)]
    values: Json = {
        "from": f"Keras {version(package)}",
        "shapes": [y.shape for y in predictions],
        "predictions": [flat(y) for y in predictions],
    }
    has_indices = any(x.get("kind") in ("ids", "tokens") for x in spec["inputs"])
    if builder.ops:
        values["ops"] = builder.ops
    if not has_indices and "batch" not in spec and spec.get("gradients", True):
        values["gradients"] = input_gradients(model, xs)
    if model.trainable_weights:
        targets = spec.get("targets", [{}] * len(predictions))
        ys = [data_of({"shape": y.shape, **targets[i]}, 20 + i) for i, y in enumerate(predictions)]
        values |= train(builder, model, spec, xs, ys)
        values["weights"] = [flat(weight.numpy()) for weight in weights]
    if spec.get("file"):
        values["topology"] = model_metadata(model, include_optimizer=False)
    return values


def measure_or_error(spec: Json) -> Json:
    try:
        return json.loads(json.dumps(measure(spec), allow_nan=False))
    except Exception as error:  # One bad spec must not cost the values of the others.
        return {"error": f"{type(error).__name__}: {error}"}


if __name__ == "__main__":
    tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.config.threading.set_intra_op_parallelism_threads(1)
    with open(sys.argv[1]) as question, open(sys.argv[2], "w") as answer:
        json.dump([measure_or_error(spec) for spec in json.load(question)], answer)
