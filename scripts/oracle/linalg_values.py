"""Writes NumPy's results for seeded matrices, which tests/node/linalg.test.mjs compares with ours.

    python scripts/oracle/linalg_values.py > tests/oracle/linalg.jsonl

The inputs are rounded to float32, and NumPy works on them in double precision.
"""
import json

import numpy as np

rng = np.random.default_rng(0)


def normal(*shape):
    return rng.standard_normal(shape)


def orthonormal(rows, columns):
    return np.linalg.qr(normal(rows, columns))[0]


def with_condition(rows, columns, condition):
    inner = min(rows, columns)
    values = np.geomspace(1, 1 / condition, inner)
    return orthonormal(rows, inner) * values @ orthonormal(columns, inner).T


def with_rank(rows, columns, rank):
    """Small integers keep the rank exact in float32."""
    return rng.integers(-4, 5, (rows, rank)) @ rng.integers(-4, 5, (rank, columns))


def gram(x):
    return x @ x.mT


def signs_of(vectors):
    """NumPy leaves a vector's sign open. Ours makes its largest element positive."""
    return np.sign(np.take_along_axis(vectors, abs(vectors).argmax(-2, keepdims=True), -2))


def eigh(a):
    values, vectors = np.linalg.eigh(a)
    return values, vectors * signs_of(vectors)


def svd(a):
    u, s, vt = np.linalg.svd(a, full_matrices=False)
    return u * signs_of(u), s, vt * signs_of(u).mT


FUNCTIONS = {
    "eigh": eigh,
    "svd": svd,
    "lstsq": lambda a, b, rcond=None: np.linalg.lstsq(a, b, rcond)[0],
    "solveTriangular": lambda a, b, lower=False: np.linalg.solve((np.tril if lower else np.triu)(a), b),
}


def as_json(x, dtype):
    return {"shape": x.shape, "data": [float(str(value)) for value in x.astype(dtype).flat]}


def case(op, title, *inputs, **options):
    inputs = [x.astype(np.float32).astype(np.float64) for x in inputs]
    result = (FUNCTIONS.get(op) or getattr(np.linalg, op))(*inputs, **options)
    outputs = result if isinstance(result, tuple) else [result]
    record = {
        "op": op,
        "title": title,
        "inputs": [as_json(x, np.float32) for x in inputs],
        "options": options,
        "outputs": [as_json(np.asarray(y), np.float32) for y in outputs],
    }
    print(json.dumps(record, separators=(",", ":")))


hilbert = 1 / (np.arange(6) + np.arange(6)[:, None] + 1)
squares = {
    "a batch": normal(2, 1, 3, 3),
    "ill-conditioned": with_condition(6, 6, 1e6),
    "Hilbert's": hilbert,
    "badly scaled": normal(3, 3) * np.array([[1e-15], [1], [1e15]]),
}
for title, a in squares.items():
    for op in ["inv", "det", "slogdet"]:
        case(op, title, a)
    case("solve", f"{title}, with a vector", a, normal(a.shape[-1]))
case("solve", "batches that broadcast", normal(2, 1, 3, 3), normal(3, 3, 2))

for title, a in {"a batch": gram(normal(2, 4, 6)), "Hilbert's": hilbert}.items():
    # The upper triangle is not read.
    a = a + np.triu(normal(*a.shape), 1)
    case("cholesky", title, a)
    case("eigh", title, a)
case("eigh", "indefinite", normal(7, 7))

case("solveTriangular", "upper, with a vector", normal(2, 4, 4), normal(4))
case("solveTriangular", "lower", normal(4, 4), normal(2, 4, 3), lower=True)

rectangles = {
    "tall": normal(7, 3),
    "wide": normal(3, 17),
    "ill-conditioned": with_condition(8, 5, 1e5),
}
for title, a in rectangles.items():
    case("svd", title, a)
case("svd", "a batch", normal(2, 3, 4))
for title, a in {**rectangles, "low rank": with_rank(7, 5, 2)}.items():
    case("pinv", title, a)
    case("lstsq", title, a, normal(len(a), 2))
case("pinv", "a cut-off", with_condition(5, 4, 1e3), rcond=0.05)
case("lstsq", "a cut-off, with a vector", with_condition(5, 4, 1e3), normal(5), rcond=0.05)
