"""The jobs of cases/ in native PyTorch: eager, channels last, with fused Adam.

The one argument is the number of threads.
"""

import sys
from collections.abc import Callable

import torch
from timing import Job, serve
from torch import Tensor, nn
from torch.nn import functional
from torch_linalg import gaussian_process
from torch_text import Gpt, decode

VOCABULARY = 100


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

    return Job(epoch, steps)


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

    return Job(act, steps, learns=False)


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

    return Job(train, steps)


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


def normalized(inputs: int, outputs: int, side: int, stride: int, groups: int = 1) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, side, stride, padding=side // 2, groups=groups, bias=False)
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


def gpt() -> Job:
    network, words = Gpt(words=512, length=256, width=128, layers=2), 512
    text, following = torch.randint(words, (4, 256)), torch.randint(words, (4 * 256,))
    adam = torch.optim.Adam(network.parameters(), lr=1e-3, fused=True)
    return Job(lambda: descend(adam, functional.cross_entropy(network(text).flatten(0, 1), following)), 1)


class InvertedBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        wide, self.adds_input = 6 * inputs, stride == 1
        self.branch = nn.Sequential(*normalized(inputs, wide, 1, 1), nn.ReLU6())
        self.branch.extend([*normalized(wide, wide, 3, stride, groups=wide), nn.ReLU6()])
        self.branch.extend(normalized(wide, outputs, 1, 1))

    def forward(self, h: Tensor) -> Tensor:
        return h + self.branch(h) if self.adds_input else self.branch(h)


def mobilenet() -> nn.Module:
    sizes = [(16, 24, 2), (24, 24, 1), (24, 32, 2), (32, 32, 1), (32, 64, 2)]
    blocks = [InvertedBlock(*size) for size in sizes]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 10)]
    return nn.Sequential(*normalized(3, 16, 3, 2), nn.ReLU6(), *blocks, *head)


def recommender() -> Job:
    """Its embeddings have sparse gradients, so a step touches only the rows of its batch."""
    torch.sparse.check_sparse_tensor_invariants.disable()
    counts, steps = [50_000, 20_000], 10
    tables = nn.ModuleList(nn.Embedding(count, 32, sparse=True) for count in counts)
    for table in tables:
        nn.init.uniform_(table.weight, -0.1, 0.1)
    mix = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1, bias=False))
    batches = [([torch.randint(count, (256,)) for count in counts], 2 * torch.rand(256, 1) - 1) for _ in range(steps)]
    adagrad = torch.optim.Adagrad([*tables.parameters(), *mix.parameters()], 0.1, initial_accumulator_value=0.1)

    def epoch() -> float:
        for ids, ratings in batches:
            user, item = (table(rows) for table, rows in zip(tables, ids))
            guess = mix(torch.cat([user, item], 1)) + (user * item).sum(1, keepdim=True)
            loss = descend(adagrad, functional.mse_loss(guess, ratings))
        return loss

    return Job(epoch, steps)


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
    "large/wide-mlp": lambda: fit(dense([784, 1024, 512, 10], nn.ReLU), [32, 784], 4, classes=10),
    "modern/gpt": gpt,
    "modern/decode": decode,
    "modern/mobilenet": lambda: fit(mobilenet(), [8, 3, 64, 64], 2, classes=10),
    "modern/recommender": recommender,
    "process/200 points": gaussian_process,
}

torch.set_num_threads(int(sys.argv[1]))
torch.manual_seed(1)
serve(JOBS)
