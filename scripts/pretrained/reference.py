"""What transformers and PyTorch give for the examples' inputs, on a model in a folder.

    python reference.py gpt2|bert MODEL_FOLDER OUTPUT_FOLDER

It writes the inputs and small results to expected.json, and tensors to safetensors files.
"""

import csv
import json
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from transformers import (
    AutoTokenizer,
    BertModel,
    DynamicCache,
    GPT2LMHeadModel,
    get_cosine_schedule_with_warmup,
)

EXAMPLES = Path(__file__).parents[2] / "examples"
PROMPT = "The light of the sun"
STEPS = 10


def read_text() -> str:
    return (EXAMPLES / "gpt2/opticks.txt").read_text(encoding="utf-8")


def read_rows() -> list[dict[str, str]]:
    with open(EXAMPLES / "sentences/messages.csv", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@torch.inference_mode()
def greedy_tokens(model: GPT2LMHeadModel, prompt: list[int], count: int) -> list[int]:
    tokens: list[int] = []
    cache = DynamicCache(config=model.config)
    for _ in range(count):
        ids = torch.tensor([tokens[-1:] or prompt])
        output = model(ids, cache, use_cache=True, logits_to_keep=1)
        tokens.append(int(output.logits[0, -1].argmax()))
    return tokens


class Trainer:
    """AdamW with clipping, a tenth of the steps as warm-up, and then a cosine."""

    def __init__(self, groups: list[dict[str, object]], rate: float) -> None:
        self.optimizer = torch.optim.AdamW(groups, lr=rate)
        self.schedule = get_cosine_schedule_with_warmup(self.optimizer, STEPS // 10, STEPS)

    def step(self, loss: Tensor) -> float:
        self.optimizer.zero_grad()
        loss.backward()
        groups = self.optimizer.param_groups
        nn.utils.clip_grad_norm_([weight for group in groups for weight in group["params"]], 1)
        self.optimizer.step()
        self.schedule.step()
        return loss.item()


class Lora(nn.Module):
    def __init__(self, frozen: nn.Module, width: int, rank: int = 8, alpha: int = 16) -> None:
        super().__init__()
        self.frozen = frozen
        self.scale = alpha / rank
        self.lora_a = nn.Parameter((2 * torch.rand(width, rank) - 1) / width**0.5)
        self.lora_b = nn.Parameter(torch.zeros(rank, 3 * width))

    def forward(self, x: Tensor) -> Tensor:
        return self.frozen(x) + self.scale * (x @ self.lora_a @ self.lora_b)


def lora_losses(model: GPT2LMHeadModel, batches: Tensor, output: Path) -> list[float]:
    torch.manual_seed(0)
    model.requires_grad_(False)
    for block in model.transformer.h:
        block.attn.c_attn = Lora(block.attn.c_attn, model.config.n_embd)
    adapter = {name: p for name, p in model.transformer.named_parameters() if p.requires_grad}
    save_file(adapter, output / "first-adapter.safetensors")
    trainer = Trainer([{"params": list(adapter.values())}], 2e-3)
    losses = [
        trainer.step(functional.cross_entropy(model(ids[:, :-1]).logits[0], ids[0, 1:]))
        for ids in batches
    ]
    save_file(adapter, output / "last-adapter.safetensors")
    return losses


def write_gpt2(folder: Path, output: Path, length: int = 128) -> None:
    model = GPT2LMHeadModel.from_pretrained(folder).eval()
    tokenizer = AutoTokenizer.from_pretrained(folder)
    prompt = tokenizer.encode(PROMPT)
    ids = torch.tensor(tokenizer.encode(read_text(), verbose=False))
    batches = ids[: STEPS * (length + 1)].view(STEPS, 1, length + 1)
    with torch.no_grad():
        save_file({"logits": model(batches[0]).logits}, output / "expected.safetensors")
    greedy = greedy_tokens(model, prompt, 50)
    losses = lora_losses(model, batches, output)
    expected = {
        "prompt": PROMPT,
        "promptIds": prompt,
        "greedy": greedy,
        "greedyText": tokenizer.decode(greedy),
        "batches": batches.tolist(),
        "losses": losses,
        "tunedText": tokenizer.decode(greedy_tokens(model, prompt, 50)),
    }
    (output / "expected.json").write_text(json.dumps(expected) + "\n")


def write_bert(folder: Path, output: Path) -> None:
    model = BertModel.from_pretrained(folder, add_pooling_layer=False).eval()
    tokenizer = AutoTokenizer.from_pretrained(folder)
    most = min(256, model.config.max_position_embeddings)

    def embed(sentences: list[str]) -> Tensor:
        batch = tokenizer(
            sentences, padding=True, truncation=True, max_length=most, return_tensors="pt"
        )
        mask = batch["attention_mask"].unsqueeze(2)
        return functional.normalize((model(**batch).last_hidden_state * mask).sum(1) / mask.sum(1))

    rows = read_rows()[:40]
    texts = [row["text"] for row in rows]
    labels = sorted({row["label"] for row in rows})
    ids = torch.tensor([labels.index(row["label"]) for row in rows])
    sentences = [*texts[:16], "", "Café, naïve & 5 €: 你好!", " ".join(texts)]
    with torch.no_grad():
        save_file({"embeddings": embed(sentences)}, output / "expected.safetensors")
        means = functional.normalize(functional.one_hot(ids).float().T @ embed(texts))

    classes = nn.Parameter(means)
    weights = [classes, *model.encoder.parameters()]
    matrices, vectors = [w for w in weights if w.ndim > 1], [w for w in weights if w.ndim == 1]
    trainer = Trainer([{"params": matrices}, {"params": vectors, "weight_decay": 0}], 1e-4)
    batches = [[(8 * step + i) % len(rows) for i in range(8)] for step in range(STEPS)]
    losses = []
    for batch in batches:
        logits = 20 * embed([texts[i] for i in batch]) @ functional.normalize(classes).T
        losses.append(trainer.step(functional.cross_entropy(logits, ids[batch])))
    expected = {"sentences": sentences, "rows": rows, "batches": batches, "losses": losses}
    (output / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    kind, folder, output = sys.argv[1:]
    {"gpt2": write_gpt2, "bert": write_bert}[kind](Path(folder), Path(output))
