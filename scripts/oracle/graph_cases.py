"""The graphs that graphs.py runs. A case with a `patch` is one that tfjs gets wrong without it."""

import base64
import dataclasses
import functools
import inspect
import zlib
from typing import Any, Callable

import numpy as np
import tensorflow as tf

Json = dict[str, Any]
Edit = Callable[[Json], list[str] | None]


@dataclasses.dataclass
class Case:
    name: str
    function: Callable[..., Any]
    inputs: tuple[Any, ...]
    patch: str | None = None
    gradients: bool = False
    outputs: int | None = None  # How many are compared, if not all.
    edit: Edit | None = None  # Changes the graph, and may return other outputs' names.


CASES: list[Case] = []
patch: str | None = None  # That of the cases which follow.


def graph(name: str, function: Callable[..., Any], *inputs: Any, **options: Any) -> None:
    options.setdefault("gradients", patch is not None)
    twins = sum(case.name.split(" #")[0] == name for case in CASES)
    name = f"{name} #{twins + 1}" if twins else name
    CASES.append(Case(name, function, inputs, patch and f"graph-{patch}", **options))


def op(name: str, *inputs: Any, **attributes: Any) -> None:
    """One op. A tuple among the inputs is a list of tensors."""
    options = {k: attributes.pop(k) for k in ("gradients", "outputs", "edit") if k in attributes}
    raw = getattr(tf.raw_ops, name)
    names = [p for p in inspect.signature(raw).parameters if p not in attributes]

    def function(*tensors: tf.Tensor) -> Any:
        rest = iter(tensors)
        given = [[next(rest) for _ in x] if isinstance(x, tuple) else next(rest) for x in inputs]
        return raw(**dict(zip(names, given)), **attributes)

    flat = [x for given in inputs for x in (given if isinstance(given, tuple) else [given])]
    words = [f"{k}={getattr(v, 'name', v)}".replace(" ", "") for k, v in attributes.items()]
    graph(" ".join([name, *words]), function, *flat, **options)


def x(*shape: int, seed: int = 0) -> np.ndarray:
    """Distinct eighths around zero in a shuffled order, so that no maximum is tied."""
    size = int(np.prod(shape))
    order = np.random.RandomState(zlib.crc32(repr((shape, seed)).encode())).permutation(size)
    return ((order - size // 2 + 0.5) / (2 if size < 12 else 8)).astype(np.float32).reshape(shape)


def ints(values: Any, dtype: Any = np.int32) -> np.ndarray:
    return np.array(values, dtype)


def text(value: str) -> str:
    return base64.b64encode(value.encode()).decode()


def without(*names: str) -> Edit:
    """Strips attributes that have their default, as a SavedModel does."""

    def edit(topology: Json) -> None:
        for name in names:
            del topology["node"][-1]["attr"][name]

    return edit


def fused(name: str, first: str, steps: list[str], *inputs: Any, **attributes: Any) -> None:
    """An op that only the converter writes. TensorFlow runs the ops that it stands for."""
    activations = {
        "Relu": tf.nn.relu,
        "Relu6": tf.nn.relu6,
        "Elu": tf.nn.elu,
        "Sigmoid": tf.sigmoid,
        "LeakyRelu": lambda y: tf.nn.leaky_relu(y, 0.3),
    }

    def function(a: tf.Tensor, b: tf.Tensor, *extra: tf.Tensor) -> tf.Tensor:
        raw = getattr(tf.raw_ops, first)
        y = raw(**dict(zip(inspect.signature(raw).parameters, [a, b])), **attributes)
        if steps[0] == "BiasAdd":
            y = y + (extra[0][:, None, None] if "data_format" in attributes else extra[0])
        if steps[-1] == "Prelu":
            return tf.where(y > 0, y, y * extra[-1])
        return activations.get(steps[-1], tf.identity)(y)

    def edit(topology: Json) -> list[str]:
        node = next(node for node in topology["node"] if node["op"] == first)
        node.update(op=name, input=[f"x{i}" for i in range(len(inputs))])
        node["attr"]["fused_ops"] = {"list": {"s": [text(step) for step in steps]}}
        node["attr"]["num_args"] = {"i": len(inputs) - 2}
        if "LeakyRelu" in steps:
            node["attr"]["leakyrelu_alpha"] = {"f": 0.3}
        topology["node"] = [*topology["node"][: len(inputs)], node]
        return [node["name"]]

    graph(" ".join([name, *steps]), function, *inputs, edit=edit)


def in_branch(function: Callable[..., Any]) -> Callable[..., Any]:
    """Puts the ops in a function of the graph's library."""
    return lambda a: tf.cond(tf.size(a) > 0, lambda: function(a), lambda: function(-a))


def suppress(boxes: tf.Tensor, scores: tf.Tensor, sigma: float, pad: bool = False) -> Any:
    limits = {"max_output_size": 4, "iou_threshold": 0.5, "score_threshold": 0.12}
    return tf.raw_ops.NonMaxSuppressionV5(
        boxes=boxes, scores=scores, **limits, soft_nms_sigma=sigma, pad_to_max_output_size=pad
    )


A, B = x(2, 3), x(2, 3, seed=1)
UNIT = np.abs(A) / 2
SIGNED, DIVISORS = ints([7, -7, 7, -7, 0, 6]), ints([2, 2, -2, -2, -3, -3])
MASK, OTHER_MASK = A > 0, B > 0
IMAGE, FIRST_IMAGE = x(1, 5, 4, 2), x(1, 2, 5, 4)
VOLUME, FIRST_VOLUME = x(1, 3, 3, 2, 2), x(1, 2, 3, 3, 2)
FILTER = x(2, 2, 2, 2)
ONES, TWO_BY_ONE, FIRST_TWO_BY_ONE = [1, 1, 1, 1], [1, 2, 1, 1], [1, 1, 2, 1]
SPECTRUM = (x(2, 4) + 1j * x(2, 4, seed=1)).astype(np.complex64)
BOXES = np.float32([[0, 0, 1, 1], [0, 0.1, 1, 1.1], [0, 2, 1, 3], [0, 2.5, 1, 3.5]])
SCORES = np.float32([0.6, 0.9, 0.5, 0.1])
WORDS = ["Ab cd", "é,Ab"]
NCHW = {"data_format": "NCHW"}
VALID = {"strides": ONES, "padding": "VALID"}

# ---- What tfjs gets right.
for (
    name
) in """Abs Asinh Atan Ceil Cos Cosh Elu Erf Exp Expm1 Floor Identity LeakyRelu LogSoftmax Neg
    OnesLike Rank Reciprocal Relu Selu Shape Sigmoid Sign Sin Sinh Size Snapshot Softmax Softplus Square
    Tan Tanh ZerosLike""".split():
    op(name, A)
for name in "Acos Asin Atanh Log Log1p Rsqrt Sqrt".split():
    op(name, UNIT)
for name in "IsFinite IsInf IsNan".split():
    op(name, np.float32([1, np.inf, np.nan]))
for (
    name
) in """Add AddV2 Atan2 BiasAdd Div Equal FloorDiv FloorMod Greater GreaterEqual Less LessEqual
    Maximum Minimum Mul NotEqual RealDiv SquaredDifference Sub""".split():
    op(name, A, B[0])
for name in "FloorDiv FloorMod".split():
    op(name, SIGNED, DIVISORS)
op("Acosh", UNIT + 1)
op("Relu6", A * 8)
op("Round", A * 2)
op("LeakyRelu", A, alpha=0.3)
op("Pow", UNIT, B)
op("DivNoNan", A, np.float32([0, 1, 2]))
op("AddN", (A, B, A))
op("IdentityN", (A, SIGNED))
op("LogicalAnd", MASK, OTHER_MASK)
op("LogicalOr", MASK, OTHER_MASK)
op("LogicalNot", MASK)
op("Select", MASK, A, B)
op("SelectV2", MASK[0], A, B)
op("Where", MASK)
op("Complex", A, B)
for name in "ComplexAbs FFT IFFT Imag Real".split():
    op(name, SPECTRUM)
for dtype in (tf.int32, tf.int64, tf.bool):
    op("Cast", A, DstT=dtype)
op("Cast", SIGNED, DstT=tf.float32)
for name in "EuclideanNorm Max Mean Min Prod Sum".split():
    op(name, x(2, 3, 2), [0, -1], keep_dims=True)
    op(name, A, 1)
for name in "Max Mean Prod Sum".split():
    op(name, A, ints([]))
for name in "All Any".split():
    op(name, MASK, 0, keep_dims=True)
for name in "ArgMax ArgMin".split():
    op(name, A, -1)
for name in "Cumprod Cumsum".split():
    op(name, A, 0)
    op(name, A, -1, exclusive=True, reverse=True)
op("Bincount", [1, 1, 3], 4, A[0])
op("DenseBincount", [[1, 1, 3]], 4, ints([]), binary_output=True)
op("TopKV2", A, 2)
op("Unique", [3, 1, 3, 2])
op("UniqueV2", [[3, 1, 3], [0, 2, 0]], [1])
op("ListDiff", [3, 1, 2], [1])
op("LowerBound", [[1, 2, 2, 5]], [[2, 3]])
op("UpperBound", [[1, 2, 2, 5]], [[2, 3]])
op("MatMul", A, B, transpose_a=True)
op("MatMul", A, B, transpose_b=True)
op("BatchMatMul", x(2, 3, 2), x(2, 2, 3), adj_x=True, adj_y=True)
op("BatchMatMulV2", x(2, 3, 2), A)
op("Einsum", (x(2, 3, 2), A), equation="abc,cd->dab")
op("Transpose", x(2, 3, 2), [1, 2, 0])
op("Fill", [2, 2], 7)
op("Range", 5, -1, -2)
op("Range", 0.5, 2.0, 0.5)
op("LinSpace", 1.0, 2.0, 4)
op("OneHot", [2, -1, 0], 3, 5, 1)
op("Concat", 1, (A, B))
op("ConcatV2", (A, B), -1)
op("Pack", (A, B), axis=-1)
op("Unpack", A, num=3, axis=1)
op("Split", -1, A, num_split=3)
op("SplitV", A, [1, -1], 1, num_split=2)
op("Gather", A, [1, 0, 1])
op("GatherV2", A, [2, 0], -1)
op("GatherV2", A, [[2], [0]], 1, batch_dims=1)
op("GatherV2", A, [[2], [0]], 1, batch_dims=-1)
op("GatherNd", A, [[1, 2], [0, 1]])
op("ScatterNd", [[1], [1]], A, [2, 3])
op("TensorScatterUpdate", A, [[1, 2]], [9.0])
op("SparseToDense", [[0, 1], [1, 2]], [2, 3], [4, 5], 9)
op("Reverse", A, [False, True])
op("ReverseV2", A, [-1])
op("Slice", A, [1, 1], [-1, 2])
op("StridedSlice", A, [0, 2], [1, 0], [1, -1], begin_mask=1, end_mask=2)
op(
    "StridedSlice",
    A,
    [0, 0, -1],
    [0, 0, 0],
    [1, 1, 1],
    ellipsis_mask=1,
    new_axis_mask=2,
    shrink_axis_mask=4,
)
op("Tile", A, [2, 1])
op("Reshape", A, [-1, 2])
op("ExpandDims", A, -1)
op("Squeeze", x(1, 2, 1))
op("Squeeze", x(1, 2, 1), axis=[-1])
op("BroadcastTo", A[0], [2, 3])
op("BroadcastArgs", [2, 1], [3])
op("Pad", A, [[1, 0], [0, 2]])
op("PadV2", A, [[1, 0], [0, 2]], 3.0)
for mode in ("REFLECT", "SYMMETRIC"):
    op("MirrorPad", A, [[1, 0], [0, 2]], mode=mode)
op("SpaceToBatchND", x(1, 3, 2, 1), [2, 2], [[1, 0], [0, 0]])
op("BatchToSpaceND", x(4, 2, 1, 1), [2, 2], [[1, 0], [0, 0]])
op("DepthToSpace", x(1, 1, 2, 8), block_size=2)
op("SparseFillEmptyRows", ints([[0, 1], [2, 0]], np.int64), [4, 5], ints([3, 2], np.int64), 9)
op("SparseReshape", *(ints(v, np.int64) for v in ([[0, 1], [2, 0]], [3, 2], [2, -1])))
for name in "SparseSegmentMean SparseSegmentSum".split():
    op(name, x(3, 2), [0, 2, 1], [0, 0, 2])
op("LRN", x(1, 1, 2, 4), depth_radius=1, bias=2.0, alpha=0.5, beta=0.75)
op("LRN", x(1, 1, 2, 4), depth_radius=0)
for name in "Conv2D DepthwiseConv2dNative".split():
    op(name, IMAGE, FILTER, strides=[1, 2, 2, 1], padding="SAME")
    op(name, IMAGE, FILTER, **VALID, dilations=[1, 2, 2, 1])
    op(
        name,
        IMAGE,
        FILTER,
        strides=ONES,
        padding="EXPLICIT",
        explicit_paddings=[0, 0, 1, 0, 0, 2, 0, 0],
    )
op("Conv2DBackpropInput", [1, 5, 4, 2], FILTER, x(1, 3, 4, 2), strides=TWO_BY_ONE, padding="SAME")
op("Conv3D", VOLUME, x(2, 2, 1, 2, 2), strides=[1, 2, 1, 1, 1], padding="SAME")
op("Dilation2D", IMAGE, x(2, 2, 2), strides=TWO_BY_ONE, rates=FIRST_TWO_BY_ONE, padding="SAME")
for name in "AvgPool MaxPool".split():
    op(name, IMAGE, ksize=[1, 2, 3, 1], strides=TWO_BY_ONE, padding="SAME")
    op(name + "3D", VOLUME, ksize=[1, 2, 2, 1, 1], strides=[1, 2, 1, 1, 1], padding="SAME")
for flag in (False, True):
    op("MaxPoolWithArgmax", x(2, 2, 3, 2), ksize=[1, 2, 2, 1], **VALID, include_batch_in_index=flag)
for steps, extra in (
    (["BiasAdd"], ()),
    (["BiasAdd", "LeakyRelu"], ()),
    (["BiasAdd", "Prelu"], (x(2, seed=1),)),
):
    fused("_FusedMatMul", "MatMul", steps, A, B, x(2), *extra, transpose_b=True)
    fused("_FusedConv2D", "Conv2D", steps, IMAGE, FILTER, x(2), *extra, **VALID)
fused("_FusedConv2D", "Conv2D", ["NoOp", "Prelu"], IMAGE, FILTER, x(2), **VALID)
fused(
    "FusedDepthwiseConv2dNative",
    "DepthwiseConv2dNative",
    ["BiasAdd", "Relu6"],
    IMAGE,
    FILTER,
    x(4),
    **VALID,
)
op("FusedBatchNormV3", IMAGE, x(2), x(2, seed=1), x(2), UNIT[0, :2], is_training=False, outputs=1)
for name in "ResizeBilinear ResizeNearestNeighbor".split():
    for attributes in {}, {"align_corners": True}, {"half_pixel_centers": True}:
        op(name, x(1, 3, 2, 1), [2, 5], **attributes)
for method in "bilinear", "nearest":
    op(
        "CropAndResize",
        x(1, 3, 4, 1),
        BOXES[1:2],
        [0],
        [2, 3],
        method=method,
        extrapolation_value=5.0,
    )
WARP = (x(1, 3, 4, 1), np.float32([[0.9, 0.3, -1.27, 0.1, 1.1, 0.83, 0, 0]]), [2, 5], 5.0)
for mode in "CONSTANT", "NEAREST", "REFLECT", "WRAP":
    for interpolation in "NEAREST", "BILINEAR":
        op("ImageProjectiveTransformV3", *WARP, interpolation=interpolation, fill_mode=mode)
op("NonMaxSuppressionV2", BOXES, SCORES, 3, 0.5)
op("NonMaxSuppressionV3", BOXES, SCORES, 3, 0.5, 0.2)
op("NonMaxSuppressionV4", BOXES, SCORES, 3, 0.5, 0.2, pad_to_max_output_size=True)
graph("NonMaxSuppressionV5", lambda *given: suppress(*given, 0.0), BOXES, SCORES, outputs=2)
op("StringSplit", ["a b", " c"], " ")
op("StringSplit", ["a b", " c"], " ", skip_empty=False)
op("StringToHashBucketFast", WORDS, num_buckets=100)
op("StaticRegexReplace", ["a b c"], pattern=" ", rewrite="-", replace_global=False)
NGRAMS = {"ngram_widths": [2], "pad_width": 1, "preserve_short_sequences": True}
op("StringNGrams", ["a", "b"], [0, 2], separator="|", left_pad="<", right_pad=">", **NGRAMS)
graph("a loop", lambda a: tf.scan(lambda total, row: total * 2 + row, a), A)


def lists(a: tf.Tensor) -> list[tf.Tensor]:
    raw, element = tf.raw_ops, {"element_shape": [3], "element_dtype": a.dtype}
    pushed = raw.TensorListPushBack(
        input_handle=raw.EmptyTensorList(max_num_elements=-1, **element), tensor=a[1]
    )
    scattered = raw.TensorListScatterV2(tensor=a, indices=[1, 0], element_shape=[3], num_elements=2)
    shortened = raw.TensorListResize(
        input_handle=raw.TensorListScatter(tensor=a, indices=[1, 0], element_shape=[3]), size=1
    )
    rows = raw.TensorListFromTensor(tensor=a, element_shape=[3])
    return [
        raw.TensorListStack(input_handle=pushed, **element),
        raw.TensorListGather(input_handle=scattered, indices=[0], **element),
        raw.TensorListStack(input_handle=shortened, **element),
        raw.TensorListConcat(input_handle=rows, **element)[0],
    ]


def arrays(a: tf.Tensor) -> list[tf.Tensor]:
    """TensorFlow 1's form of a list."""
    raw = tf.raw_ops
    handle, flow = raw.TensorArrayV3(size=3, dtype=a.dtype, clear_after_read=False)
    flow = raw.TensorArrayScatterV3(handle=handle, indices=[2, 0], value=a, flow_in=flow)
    flow = raw.TensorArrayWriteV3(handle=handle, index=1, value=-a[0], flow_in=flow)
    filled = {"handle": handle, "flow_in": flow}
    return [
        raw.TensorArraySizeV3(**filled),
        raw.TensorArrayReadV3(**filled, index=1, dtype=a.dtype),
        raw.TensorArrayGatherV3(**filled, indices=[2, 1], dtype=a.dtype),
        raw.TensorArrayConcatV3(**filled, dtype=a.dtype)[0],
    ]


graph("tensor lists", lists, A)
graph("tensor arrays", arrays, A)
graph("a branch", in_branch(tf.exp), A)

# ---- What the patches mend.
patch = "batch-norm"
NORM = (x(2), x(2, seed=1), x(2, seed=2), UNIT[0, :2])
for name in "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3".split():
    op(name, x(2, 2, 1, 2), *NORM, epsilon=0.01, outputs=3)
op("FusedBatchNormV3", x(2, 2, 1, 2), *NORM, exponential_avg_factor=0.25, outputs=3)
op("FusedBatchNormV3", x(2, 2, 1, 2) / 64, *NORM, outputs=1, edit=without("is_training", "epsilon"))
op("FusedBatchNormV3", x(2, 2, 3, 2), *NORM[:2], np.float32([]), np.float32([]), **NCHW, outputs=3)
graph(
    "FusedBatchNormV3 NCHW at inference",
    lambda *given: tf.compat.v1.nn.fused_batch_norm(*given, *NORM[2:], is_training=False, **NCHW)[
        0
    ],
    x(2, 2, 3, 2),
    *NORM[:2],
)
op("FusedBatchNormV3", VOLUME, *NORM, data_format="NDHWC", outputs=1)
op("FusedBatchNormV3", FIRST_VOLUME, *NORM, data_format="NCDHW", outputs=1)

patch = "identities"
graph("StopGradient", lambda a: a * tf.stop_gradient(a), A)
op("FakeQuantWithMinMaxVars", x(12), -0.4, 0.5)
op("FakeQuantWithMinMaxVars", x(12), -0.4, 0.5, num_bits=3, narrow_range=True)
op("FakeQuantWithMinMaxVars", x(12), 0.1, 0.6, num_bits=2)
op("FakeQuantWithMinMaxVars", x(12), 0.0, 0.0, gradients=False)

patch = "rounding"
op("Mod", A, np.float32([0.5, -0.5, 1]), gradients=False)
op("Mod", SIGNED, DIVISORS)
op("Div", SIGNED, DIVISORS)
op("Mean", [[1, 2], [-1, -2]], 1, keep_dims=True)
for dtype in (tf.uint8, tf.int8, tf.int16, tf.uint16):
    op("Cast", [-1, 200, 70000, -40000], DstT=dtype)

patch = "arguments"
op("Select", [True, False, False], x(3, 3), x(3, 3, seed=1))
op("ClipByValue", A, B - 0.125, B + 0.625)
op("OneHot", [2, -1, 0], 4, 5.0, 1.0, axis=0, gradients=False)
op("OneHot", [[2, 1], [0, 2]], 3, True, False, axis=1)
op("OneHot", [0, 1], 1, 5, 1)
op("MatrixBandPart", x(2, 3, 3), 1, 0)
op("MatrixBandPart", x(2, 3, 2), 0, -1)
op("ShapeN", (A, IMAGE))
graph("Fill", lambda a, b: a * tf.fill([2, 3], b), A, 2.0)
op("RFFT", x(2, 5), [3])
op("IRFFT", SPECTRUM[0], [6])
op("IRFFT", SPECTRUM.reshape(2, 1, 1, 4), [6])


def wait_for_x0(topology: Json) -> None:
    topology["node"][-1]["input"].append("^x0")


def partly_set(a: tf.Tensor) -> tf.TensorArray:
    return tf.TensorArray(a.dtype, tf.size(a) // 2).write(1, a[0])


def lookup(keys: tf.Tensor) -> tf.Tensor:
    table = tf.raw_ops.HashTableV2(
        key_dtype=tf.string, value_dtype=tf.int32, use_node_name_sharing=True
    )
    filled = tf.raw_ops.LookupTableImportV2(table_handle=table, keys=["a", "b"], values=[5, 6])
    with tf.control_dependencies([filled]):
        keys = tf.identity(keys)
    return tf.raw_ops.LookupTableFindV2(table_handle=table, keys=keys, default_value=-1)


op("AddN", (A, B), edit=wait_for_x0)
op("Pack", (A, B), edit=wait_for_x0)
op("ConcatV2", (A, B), 1, edit=wait_for_x0)
graph("TensorListLength", lambda a: tf.raw_ops.TensorListLength(input_handle=partly_set(a).flow), A)
graph("LookupTableFindV2", lookup, [["b", "z"], ["a", "b"]])

patch = "irfft-length"
for length in 3, 4, 7:
    op("IRFFT", SPECTRUM, [length])

patch = "convolutions"
EXPLICIT = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 0, 0, 1, 0, 0, 2]}
op("Conv2D", FIRST_IMAGE, FILTER, strides=FIRST_TWO_BY_ONE, padding="SAME", **NCHW)
op("Conv2D", FIRST_IMAGE, FILTER, strides=FIRST_TWO_BY_ONE, **EXPLICIT, **NCHW)
op("Conv2D", IMAGE, FILTER, strides=TWO_BY_ONE, padding="SAME", dilations=[1, 2, 3, 1])
op("Conv2D", x(1, 3, 3, 4), x(2, 2, 2, 6), **VALID)
op("Conv2D", IMAGE, x(2, 2, 1, 4), strides=TWO_BY_ONE, padding="SAME")
op("Conv2D", IMAGE, FILTER, **VALID, edit=without("dilations", "data_format"))
op("DepthwiseConv2dNative", FIRST_IMAGE, FILTER, strides=[1, 1, 2, 2], padding="SAME", **NCHW)
op(
    "Conv2DBackpropInput",
    [1, 5, 4, 2],
    FILTER,
    IMAGE,
    strides=ONES,
    padding="SAME",
    dilations=[1, 3, 2, 1],
)
op(
    "Conv2DBackpropInput",
    [1, 5, 4, 2],
    FILTER,
    x(1, 2, 3, 2),
    strides=TWO_BY_ONE,
    padding="VALID",
    dilations=TWO_BY_ONE,
)
op(
    "Conv2DBackpropInput",
    [1, 2, 5, 4],
    FILTER,
    x(1, 2, 3, 4),
    strides=FIRST_TWO_BY_ONE,
    padding="SAME",
    **NCHW,
)
op("Conv2DBackpropInput", [1, 3, 3, 4], x(2, 2, 2, 6), x(1, 2, 2, 6), **VALID)
op("Conv2DBackpropInput", [5, 4], FILTER, x(1, 4, 3, 2), **VALID, gradients=False)
op(
    "Conv3D",
    FIRST_VOLUME,
    x(2, 2, 1, 2, 2),
    strides=[1, 1, 2, 1, 1],
    padding="SAME",
    data_format="NCDHW",
)
op("Conv3D", VOLUME, x(2, 2, 1, 1, 4), strides=[1] * 5, padding="VALID")
fused("_FusedConv2D", "Conv2D", ["BiasAdd", "Relu"], x(1, 3, 3, 4), x(2, 2, 2, 6), x(6), **VALID)
fused(
    "_FusedConv2D",
    "Conv2D",
    ["BiasAdd", "Elu"],
    FIRST_IMAGE,
    FILTER,
    x(2),
    strides=FIRST_TWO_BY_ONE,
    padding="SAME",
    **NCHW,
)
fused(
    "FusedDepthwiseConv2dNative",
    "DepthwiseConv2dNative",
    ["BiasAdd", "LeakyRelu"],
    IMAGE,
    FILTER,
    x(4),
    **VALID,
)

patch = "channels-first"
op("BiasAdd", x(1, 2, 3, 2), x(2), **NCHW)
op("BiasAdd", x(1, 2, 2), x(2), **NCHW)
for name in "AvgPool MaxPool".split():
    op(name, FIRST_IMAGE, ksize=[1, 1, 2, 3], strides=FIRST_TWO_BY_ONE, padding="VALID", **NCHW)
    op(
        name + "3D",
        FIRST_VOLUME,
        ksize=[1, 1, 2, 2, 2],
        strides=[1] * 5,
        padding="VALID",
        data_format="NCDHW",
    )
op(
    "MaxPool",
    IMAGE,
    ksize=[1, 2, 3, 1],
    strides=ONES,
    padding="EXPLICIT",
    explicit_paddings=[0, 0, 1, 0, 0, 2, 0, 0],
)
op("DepthToSpace", x(1, 8, 1, 2), block_size=2, **NCHW)

patch = "einsum"
op("Einsum", (x(2, 2, 3), x(3, 2)), equation="...a,ab->...b")
op("Einsum", (x(2, 1, 2, 3), x(3, 3, 2)), equation="...ij,...jk->...ik")
op("Einsum", (x(2, 3, 2), x(2, 2)), equation="a...b,ca->...c")
op("Einsum", (x(3, 2, 3),), equation="iji->ji")
op("Einsum", (x(2, 3, 3),), equation="...ii->...")
op("Einsum", (x(2, 2), x(2, 2, seed=1)), equation="aA,Ab->ab")

patch = "missing-ops"
op("Softsign", A)
graph(
    "PlaceholderWithDefault",
    lambda a: tf.exp(tf.raw_ops.PlaceholderWithDefault(input=-a, shape=[2, 3])),
    A,
)
op("Erfc", A * 2)
op("ReverseSequence", A, [2, 3], seq_dim=1)
op("ReverseSequence", x(3, 2, 2), [0, 3], seq_dim=0, batch_dim=2)
op("SpaceToDepth", x(1, 2, 4, 2), block_size=2)
op("SpaceToDepth", x(1, 2, 2, 4), block_size=2, **NCHW)
op("EnsureShape", A, shape=[None, 3])
op("Equal", A, x(4), incompatible_shape_error=False)
op("NotEqual", A, x(4), incompatible_shape_error=False)
op("EuclideanNorm", x(2, 3, 2), [0, 1, 2])
op("BatchMatMulV3", x(2, 3, 2), x(2, 3, 1), Tout=tf.float32, adj_x=True)
op("TruncateDiv", SIGNED, DIVISORS)
op("TruncateDiv", A, np.float32([0.5, -0.5, 1]), gradients=False)
op("TruncateMod", SIGNED, DIVISORS)
op("FakeQuantWithMinMaxArgs", x(12), min=-0.4, max=0.5, num_bits=4)
op("FakeQuantWithMinMaxVarsPerChannel", x(6, 2), [-0.4, -0.1], [0.5, 0.3], num_bits=4)
op(
    "ImageProjectiveTransformV3",
    *WARP,
    interpolation="NEAREST",
    gradients=False,
    edit=without("fill_mode"),
)
for name in "SegmentMean SegmentSum".split():
    op(name, x(4, 2), [0, 0, 2, 2])
    op(name, SIGNED, [0, 1, 1, 1, 3, 3])
op("UnsortedSegmentSum", x(4, 2), [2, -1, 0, 2], 4)
op("UnsortedSegmentSum", x(2, 2, 3), [[1, 0], [1, 1]], 2)
op("SparseSegmentSqrtN", x(3, 2), [0, 2, 1], [0, 0, 2])
for name in "Mean SqrtN Sum".split():
    op(f"SparseSegment{name}WithNumSegments", x(3, 2), [0, 2, 1], [0, 0, 2], 4)
BITS = ints([[0, -1, 5, 2**31 - 1], [-(2**31), 123456789, -77, 12]])
for name in "BitwiseAnd BitwiseOr BitwiseXor".split():
    op(name, BITS, [-6, 987654321, 2**31 - 1, -(2**31)])
for name in "LeftShift RightShift".split():
    op(name, BITS, [31, 3, 0, 30])
    op(name, ints([200, 3], np.uint8), ints([1, 7], np.uint8))
op("Invert", BITS)
op("Invert", ints([200, 0], np.uint8))

patch = "text-attributes"
op("StaticRegexReplace", WORDS, pattern="A|é", rewrite="Ü")
op("StaticRegexReplace", WORDS, pattern=r"(\w)(\W)", rewrite=r"\2$1\10\0\\")
op("StringNGrams", ["a", "b"], [0, 2], separator="·", left_pad="<S>", right_pad="</S>", **NGRAMS)


def last_of_list(a: tf.Tensor) -> tf.Tensor:
    handle = tf.raw_ops.TensorListFromTensor(tensor=a, element_shape=[3])
    for _ in range(2):
        handle, last = tf.raw_ops.TensorListPopBack(
            input_handle=handle, element_shape=[3], element_dtype=a.dtype
        )
    return last


patch = "suppression"
for sigma, pad in (0.0, True), (0.5, False):
    graph(
        f"NonMaxSuppressionV5 sigma={sigma} pad={pad}",
        functools.partial(suppress, sigma=sigma, pad=pad),
        BOXES,
        SCORES,
        gradients=False,
    )

patch = "tensor-lists"
graph(
    "TensorListStack of a list that is partly set",
    lambda a: partly_set(a).stack(),
    A,
    gradients=False,
)
graph(
    "TensorListResize of a list that is partly set",
    lambda a: tf.raw_ops.TensorListStack(
        input_handle=tf.raw_ops.TensorListResize(input_handle=partly_set(a).flow, size=2),
        element_shape=[3],
        element_dtype=a.dtype,
    ),
    A,
    gradients=False,
)
graph(
    "TensorListStack after TensorListScatterV2",
    lambda a: tf.raw_ops.TensorListStack(
        input_handle=tf.raw_ops.TensorListScatterV2(
            tensor=a, indices=[2, 0], element_shape=[3], num_elements=4
        ),
        element_shape=[3],
        element_dtype=a.dtype,
    ),
    A,
    gradients=False,
)
graph("TensorListPopBack", last_of_list, A, gradients=False)

patch = "output-names"
graph("TopKV2 in a branch", in_branch(lambda a: tf.nn.top_k(a, 2).indices), A)
graph(
    "Unique in a branch",
    in_branch(lambda a: tuple(tf.unique(a))),
    np.float32([3, 1, 3]),
    gradients=False,
)
graph("Split in a branch", in_branch(lambda a: tf.split(a, 2)), A, gradients=False)
graph(
    "a mended op after TopKV2 in a branch",
    in_branch(lambda a: tf.cast(tf.nn.top_k(a, 2).indices, tf.int64)),
    A,
)
