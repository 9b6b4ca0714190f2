"""The jobs of jobs.mjs in native PyTorch: eager, channels last, with fused Adam.

The one argument is the number of threads. Each line of the input asks for a row, in JSON, and gets
a line in reply.
"""

import json
import sys
from collections.abc import Callable
from time import perf_counter

import torch
from torch import Tensor, nn
from torch.nn import functional

VOCABULARY = 100

# A function that runs some steps and returns the last loss, and how many steps that is.
Job = tuple[Callable[[], float], int]


def fit(network: nn.Module, shape: list[int], steps: int, classes: int = 0, tokens: bool = False) -> Job:
    """An epoch. `shape` is that of a batch. Without classes, the network reproduces its input."""
    batches = [torch.randint(VOCABULARY, shape) if tokens else 2 * torch.rand(shape) - 1 for _ in range(steps)]
    if len(shape) == 4:
        network.to(memory_format=torch.channels_last)
        batches = [x.to(memory_format=torch.channels_last) for x in batches]
    labels = torch.arange(shape[0]) % max(classes, 1)
    adam = torch.optim.Adam(network.parameters(), lr=1e-3, fused=True)

    def epoch() -> float:
        total = 0.0
        for x in batches:
            y = network(x)
            loss = functional.cross_entropy(y, labels) if classes else functional.mse_loss(y, x)
            total += descend(adam, loss)
            if classes:  # tfjs reports the accuracy too.
                y.argmax(1).eq(labels).float().mean().item()
        return total / steps

    return epoch, steps


def descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> float:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


def dense(widths: list[int], activation: type[nn.Module]) -> nn.Sequential:
    network = nn.Sequential(nn.Linear(widths[0], widths[1]))
    for inputs, outputs in zip(widths[1:], widths[2:]):
        network.extend([activation(), nn.Linear(inputs, outputs)])
    return network


def policy() -> Job:
    network, steps = dense([8, 64, 64, 4], nn.Tanh), 200

    def act() -> float:
        with torch.inference_mode():
            for i in range(steps):
                action = network(torch.tensor([[(i + k) / steps for k in range(8)]])).tolist()
        return action[0][0]

    return act, steps


def physics_informed() -> Job:
    network, steps = dense([1, 32, 32, 1], nn.Tanh), 20
    times = torch.linspace(0, 1, 64).unsqueeze(1).requires_grad_()
    adam = torch.optim.Adam(network.parameters(), lr=1e-3, fused=True)

    def train() -> float:
        for _ in range(steps):
            derivative = network(times)
            for _ in range(2):
                (derivative,) = torch.autograd.grad(derivative.sum(), times, create_graph=True)
            loss = descend(adam, (derivative + 4 * network(times) - 1).square().mean())
        return loss

    return train, steps


class Recurrent(nn.Module):
    def __init__(self, cell: type[nn.LSTM] | type[nn.GRU]) -> None:
        super().__init__()
        self.embed = nn.Embedding(VOCABULARY, 32)
        self.cell = cell(32, 64, batch_first=True)
        self.classify = nn.Linear(64, 10)

    def forward(self, tokens: Tensor) -> Tensor:
        states, _ = self.cell(self.embed(tokens))
        return self.classify(states[:, -1])


def cnn() -> nn.Module:
    network = nn.Sequential()
    for inputs, outputs in [(1, 16), (16, 32)]:
        network.extend([nn.Conv2d(inputs, outputs, 3), nn.ReLU(), nn.MaxPool2d(2)])
    return network.extend([nn.Dropout(0.25), nn.Flatten(), nn.Linear(5 * 5 * 32, 10)])


def normalized(inputs: int, outputs: int, side: int, stride: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, side, stride, padding=side // 2, bias=False)
    return [convolution, nn.BatchNorm2d(outputs)]


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.branch = nn.Sequential(
            *normalized(inputs, outputs, 3, stride), nn.ReLU(), *normalized(outputs, outputs, 3, 1)
        )
        self.shortcut = nn.Sequential(*(normalized(inputs, outputs, 1, stride) if stride > 1 else []))

    def forward(self, h: Tensor) -> Tensor:
        return (self.branch(h) + self.shortcut(h)).relu()


def resnet() -> nn.Module:
    blocks = [ResidualBlock(16, 16), ResidualBlock(16, 32), ResidualBlock(32, 64)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 10)]
    return nn.Sequential(*normalized(3, 16, 3, 1), nn.ReLU(), *blocks, *head)


class AttentionBlock(nn.Module):
    def __init__(self, units: int) -> None:
        super().__init__()
        self.normalize = nn.LayerNorm(units)
        self.projections = nn.ModuleList(nn.Linear(units, units) for _ in range(3))
        self.mix = nn.Sequential(nn.Linear(units, units), nn.Dropout(0.1))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(units), dense([units, 4 * units, units], nn.GELU), nn.Dropout(0.1)
        )

    def forward(self, h: Tensor) -> Tensor:
        normal = self.normalize(h)
        q, k, v = (project(normal) for project in self.projections)
        h = h + self.mix(torch.bmm(q, k.transpose(1, 2)).softmax(2).bmm(v))
        return h + self.feed_forward(h)


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encode = nn.Sequential(nn.Embedding(VOCABULARY, 64), AttentionBlock(64), AttentionBlock(64))
        self.classify = nn.Linear(64, 10)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.classify(self.encode(tokens).mean(1))


def autoencoder() -> nn.Module:
    network = nn.Sequential(nn.Conv2d(3, 16, 3, 2, 1), nn.ReLU())
    for inputs, stride in [(16, 2), (32, 1)]:
        depthwise = nn.Conv2d(inputs, inputs, 3, stride, 1, groups=inputs, bias=False)
        network.extend([depthwise, nn.Conv2d(inputs, 32, 1), nn.ReLU()])
    first, second = (nn.ConvTranspose2d(*channels, 3, 2, 1, 1) for channels in [(32, 16), (16, 3)])
    return network.extend([first, nn.ReLU(), second])


def mlp() -> nn.Module:
    network = dense([784, 256, 128, 10], nn.ReLU)
    return network.insert(2, nn.Dropout(0.2))


JOBS: dict[str, Callable[[], Job]] = {
    "small/tabular": lambda: fit(dense([16, 64, 32, 3], nn.ReLU), [32, 16], 50, classes=3),
    "small/policy": policy,
    "small/pinn": physics_informed,
    "recurrent/lstm": lambda: fit(Recurrent(nn.LSTM), [16, 40], 4, classes=10, tokens=True),
    "recurrent/gru": lambda: fit(Recurrent(nn.GRU), [16, 40], 4, classes=10, tokens=True),
    "large/mlp": lambda: fit(mlp(), [64, 784], 10, classes=10),
    "large/cnn": lambda: fit(cnn(), [32, 1, 28, 28], 8, classes=10),
    "large/resnet": lambda: fit(resnet(), [16, 3, 32, 32], 2, classes=10),
    "large/attention": lambda: fit(Attention(), [8, 64], 2, classes=10, tokens=True),
    "large/autoencoder": lambda: fit(autoencoder(), [16, 3, 32, 32], 4),
}


def measure(row: str, milliseconds: float) -> dict[str, float | str]:
    """Does what timeJob in timing.mjs does."""
    torch.manual_seed(1)
    run, steps = JOBS[row]()
    first, last = run(), run()
    seconds: list[float] = []
    while not seconds or sum(seconds) < milliseconds / 1000:
        start = perf_counter()
        last = run()
        seconds.append(perf_counter() - start)
    if JOBS[row] is not policy and not last < first:
        return {"error": f"the loss went from {first} to {last}"}
    return {"ms": 1000 * min(seconds) / steps}


torch.set_num_threads(int(sys.argv[1]))
for line in sys.stdin:
    print(json.dumps(measure(**json.loads(line))), flush=True)
