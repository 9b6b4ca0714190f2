"""The language model of cases/modern-jobs.mjs in PyTorch, with its fused attention and norms."""

import torch
from timing import Job
from torch import Tensor, nn
from torch.nn import functional

HEADS = 4


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.mix = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, h: Tensor, cache: list[Tensor] | None = None, place: int = 0) -> Tensor:
        """With a cache of keys and values, `h` is the one token at `place`."""
        q, k, v = (part.unflatten(2, (HEADS, -1)).transpose(1, 2) for part in self.project(h).chunk(3, 2))
        if cache:
            for past, new in zip(cache, [k, v]):
                past[:, :, place : place + 1] = new
            k, v = (past[:, :, : place + 1] for past in cache)
        attended = functional.scaled_dot_product_attention(q, k, v, is_causal=not cache)
        h = h + self.mix(attended.transpose(1, 2).flatten(2))
        return h + self.feed_forward(h)


class Gpt(nn.Module):
    def __init__(self, words: int, length: int, width: int, layers: int) -> None:
        super().__init__()
        self.words, self.places = (nn.Parameter(0.1 * torch.rand(rows, width) - 0.05) for rows in [words, length])
        self.blocks = nn.ModuleList(Block(width) for _ in range(layers))
        self.normalize = nn.LayerNorm(width)

    def logits(self, h: Tensor) -> Tensor:
        return functional.linear(self.normalize(h), self.words)

    def forward(self, text: Tensor) -> Tensor:
        h = functional.embedding(text, self.words) + self.places
        for block in self.blocks:
            h = block(h)
        return self.logits(h)


def decode() -> Job:
    length, width, steps = 256, 256, 64
    network = Gpt(words=4096, length=length, width=width, layers=4)
    caches = [[2 * torch.rand(1, HEADS, length, width // HEADS) - 1 for _ in range(2)] for _ in network.blocks]

    @torch.inference_mode()
    def generate() -> float:
        token = 1
        for place in range(length - steps, length):
            h = functional.embedding(torch.tensor([[token]]), network.words) + network.places[place]
            for block, cache in zip(network.blocks, caches):
                h = block(h, cache, place)
            token = network.logits(h).argmax().item()
        return token

    return Job(generate, steps, learns=False)
