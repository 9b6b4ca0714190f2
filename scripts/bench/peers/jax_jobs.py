"""The training jobs of cases/ in native JAX, each step under its jit.

In its favour, they have no dropout, report no accuracy and keep no moving statistics. XLA starts a
thread for each core that it may use, so the benchmark confines this process to one.
"""

import math
from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax, nn
from timing import Job, serve

VOCABULARY = 100
CHANNELS_LAST = ("NHWC", "HWIO", "NHWC")

random = np.random.default_rng(1)

# A network calls this for each of its weights in turn, with the shape. A weight starts as `fill`,
# or at random without that.
Weights = Callable[..., Array]
Network = Callable[[Weights, Array], Array]


def uniform(shape: list[int], bound: float = 1) -> np.ndarray:
    return random.uniform(-bound, bound, shape).astype(np.float32)


def train(loss_of: Network, batches: list[np.ndarray]) -> Job:
    """An epoch of Adam, which reads the loss of every step."""
    initial = []

    def create(*shape: int, fill: float | None = None) -> np.ndarray:
        bound = math.prod(shape[:-1]) ** -0.5
        initial.append(uniform(shape, bound) if fill is None else np.full(shape, fill, np.float32))
        return jnp.asarray(initial[-1])

    jax.eval_shape(partial(loss_of, create), batches[0])

    def loss_at(weights: list[Array], x: Array) -> Array:
        remaining = iter(weights)
        return loss_of(lambda *_, **__: next(remaining), x)

    @partial(jax.jit, donate_argnums=0)
    def step(state: tuple, x: Array) -> tuple[tuple, Array]:
        count, weights, means, squares = state
        loss, gradients = jax.value_and_grad(loss_at)(weights, x)
        means = [0.9 * mean + 0.1 * g for mean, g in zip(means, gradients)]
        squares = [0.999 * square + 0.001 * g * g for square, g in zip(squares, gradients)]
        rate = 1e-3 * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
        weights = [w - rate * mean / (jnp.sqrt(square) + 1e-7) for w, mean, square in zip(weights, means, squares)]
        return (count + 1, weights, means, squares), loss

    zeros = ([np.zeros_like(w) for w in initial] for _ in range(2))
    state, batches = jax.device_put(((np.float32(1), initial, *zeros), batches))

    def epoch() -> float:
        nonlocal state
        total = 0.0
        for x in batches:
            state, loss = step(state, x)
            total += float(loss)
        return total / len(batches)

    return Job(epoch, len(batches))


def cross_entropy(logits: Array) -> Array:
    """The labels of the rows count up, and start again after the last class."""
    rows, classes = logits.shape
    return -jnp.take_along_axis(nn.log_softmax(logits), np.arange(rows)[:, None] % classes, 1).mean()


def fit(network: Network, shape: list[int], steps: int, classes: int = 0, tokens: bool = False) -> Job:
    """`shape` is that of a batch. A classifier's last layer is added. Else the network reproduces its input."""

    def loss_of(w: Weights, x: Array) -> Array:
        y = network(w, x)
        return cross_entropy(dense(w, y, classes)) if classes else jnp.square(y - x).mean()

    return train(loss_of, [random.integers(VOCABULARY, size=shape) if tokens else uniform(shape) for _ in range(steps)])


def dense(w: Weights, h: Array, units: int) -> Array:
    return h @ w(h.shape[-1], units) + w(units, fill=0)


def convolve(w: Weights, h: Array, filters: int, side: int, stride: int = 1, pad: str = "SAME", groups: int = 1) -> Array:
    kernel = w(side, side, h.shape[3] // groups, filters)
    return lax.conv_general_dilated(h, kernel, [stride] * 2, pad, None, None, CHANNELS_LAST, groups)


def add_bias(w: Weights, h: Array) -> Array:
    return h + w(h.shape[-1], fill=0)


def normalize(w: Weights, h: Array, axes: int | tuple[int, ...]) -> Array:
    return add_bias(w, nn.standardize(h, axes) * w(h.shape[-1], fill=1))


def normalized(w: Weights, h: Array, filters: int, side: int, stride: int = 1, groups: int = 1) -> Array:
    return normalize(w, convolve(w, h, filters, side, stride, groups=groups), (0, 1, 2))


def mlp(*widths: int) -> Network:
    def network(w: Weights, h: Array) -> Array:
        for units in widths:
            h = nn.relu(dense(w, h, units))
        return h

    return network


def physics_informed(w: Weights, times: Array) -> Array:
    first, second, last = ((w(*shape), w(shape[1], fill=0)) for shape in [(1, 32), (32, 32), (32, 1)])

    def u(h: Array) -> Array:
        for weights, bias in [first, second]:
            h = jnp.tanh(h @ weights + bias)
        return h @ last[0] + last[1]

    slope = jax.grad(lambda t: u(t).sum())
    return jnp.square(jax.grad(lambda t: slope(t).sum())(times) + 4 * u(times) - 1).mean()


def lstm(w: Weights, tokens: Array) -> Array:
    inputs, recurrent = dense(w, w(VOCABULARY, 32)[tokens.T], 4 * 64), w(64, 4 * 64)

    def cell(state: tuple[Array, Array], x: Array) -> tuple[tuple[Array, Array], None]:
        h, memory = state
        write, forget, news, read = jnp.split(x + h @ recurrent, 4, 1)
        memory = nn.sigmoid(forget) * memory + nn.sigmoid(write) * jnp.tanh(news)
        return (nn.sigmoid(read) * jnp.tanh(memory), memory), None

    (h, _), _ = lax.scan(cell, (jnp.zeros((len(tokens), 64)),) * 2, inputs)
    return h


def gru(w: Weights, tokens: Array) -> Array:
    inputs, gates, candidate = dense(w, w(VOCABULARY, 32)[tokens.T], 3 * 64), w(64, 2 * 64), w(64, 64)

    def cell(h: Array, x: Array) -> tuple[Array, None]:
        keep, reset = jnp.split(nn.sigmoid(x[:, :128] + h @ gates), 2, 1)
        return keep * h + (1 - keep) * jnp.tanh(x[:, 128:] + (reset * h) @ candidate), None

    return lax.scan(cell, jnp.zeros((len(tokens), 64)), inputs)[0]


def cnn(w: Weights, h: Array) -> Array:
    for filters in [16, 32]:
        h = nn.relu(add_bias(w, convolve(w, h, filters, 3, pad="VALID")))
        h = lax.reduce_window(h, -np.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    return h.reshape(len(h), -1)


def resnet(w: Weights, h: Array) -> Array:
    h = nn.relu(normalized(w, h, 16, 3))
    for filters in [16, 32, 64]:
        stride = filters // h.shape[3]
        branch = normalized(w, nn.relu(normalized(w, h, filters, 3, stride)), filters, 3)
        h = nn.relu(branch + (normalized(w, h, filters, 1, stride) if stride > 1 else h))
    return h.mean((1, 2))


def transformer(w: Weights, h: Array, heads: int, causal: bool) -> Array:
    """Two pre-norm blocks."""
    batch, length, width = h.shape
    for _ in range(2):
        parts = jnp.split(dense(w, normalize(w, h, 2), 3 * width), 3, 2)
        q, k, v = (part.reshape(batch, length, heads, -1) for part in parts)
        h += dense(w, nn.dot_product_attention(q, k, v, is_causal=causal).reshape(h.shape), width)
        h += dense(w, nn.gelu(dense(w, normalize(w, h, 2), 4 * width), approximate=False), width)
    return h


def attention(w: Weights, tokens: Array) -> Array:
    return transformer(w, w(VOCABULARY, 64)[tokens], heads=1, causal=False).mean(1)


def autoencoder(w: Weights, h: Array) -> Array:
    def enlarge(h: Array, filters: int) -> Array:
        kernel = w(3, 3, h.shape[3], filters)
        return add_bias(w, lax.conv_transpose(h, kernel, (2, 2), "SAME", None, CHANNELS_LAST))

    h = nn.relu(add_bias(w, convolve(w, h, 16, 3, 2)))
    for stride in [2, 1]:
        h = convolve(w, h, h.shape[3], 3, stride, groups=h.shape[3])
        h = nn.relu(add_bias(w, convolve(w, h, 32, 1)))
    return enlarge(nn.relu(enlarge(h, 16)), 3)


def gpt(w: Weights, text: Array) -> Array:
    words = w(512, 128)
    h = transformer(w, words[text] + w(256, 128), heads=4, causal=True)
    return cross_entropy(normalize(w, h, 2).reshape(-1, 128) @ words.T)


def mobilenet(w: Weights, h: Array) -> Array:
    h = nn.relu6(normalized(w, h, 16, 3, 2))
    for filters, stride in [(24, 2), (24, 1), (32, 2), (32, 1), (64, 2)]:
        wide = 6 * h.shape[3]
        branch = nn.relu6(normalized(w, h, wide, 1))
        branch = normalized(w, nn.relu6(normalized(w, branch, wide, 3, stride, groups=wide)), filters, 1)
        h = h + branch if stride == 1 else branch
    return h.mean((1, 2))


JOBS: dict[str, Callable[[], Job]] = {
    "small/tabular": lambda: fit(mlp(64, 32), [32, 16], 50, classes=3),
    "small/pinn": lambda: train(physics_informed, [np.linspace([0], [1], 64, dtype=np.float32)] * 20),
    "recurrent/lstm": lambda: fit(lstm, [16, 40], 4, classes=10, tokens=True),
    "recurrent/gru": lambda: fit(gru, [16, 40], 4, classes=10, tokens=True),
    "large/mlp": lambda: fit(mlp(256, 128), [64, 784], 10, classes=10),
    "large/cnn": lambda: fit(cnn, [32, 28, 28, 1], 8, classes=10),
    "large/resnet": lambda: fit(resnet, [16, 32, 32, 3], 2, classes=10),
    "large/attention": lambda: fit(attention, [8, 64], 2, classes=10, tokens=True),
    "large/autoencoder": lambda: fit(autoencoder, [16, 32, 32, 3], 4),
    "large/wide-mlp": lambda: fit(mlp(1024, 512), [32, 784], 4, classes=10),
    "modern/gpt": lambda: train(gpt, [random.integers(512, size=(4, 256))]),
    "modern/mobilenet": lambda: fit(mobilenet, [8, 64, 64, 3], 2, classes=10),
}

# On one core, handing each step to another thread only costs time.
jax.config.update("jax_cpu_enable_async_dispatch", False)
serve(JOBS)
