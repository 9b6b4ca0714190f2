"""Writes the tiny models of tests/stored/pretrained from seeded weights, with their expected values.

    python -B scripts/pretrained/tiny_models.py      # needs transformers and PyTorch
"""

import string
from pathlib import Path

import torch
from reference import read_rows, read_text, write_bert, write_gpt2
from transformers import (
    BertConfig,
    BertModel,
    BertTokenizer,
    GPT2Config,
    GPT2LMHeadModel,
    GPT2Tokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

STORED = Path(__file__).parents[2] / "tests/stored/pretrained"


def save(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, folder: Path) -> Path:
    """Every weight is random, so that a test notices a bias or a norm that is left out."""
    torch.manual_seed(1)
    for name, weight in model.named_parameters():
        is_scale = weight.ndim == 1 and name.endswith("weight")
        torch.nn.init.normal_(weight, mean=float(is_scale), std=0.3 if weight.ndim > 1 else 0.1)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    (folder / "generation_config.json").unlink(missing_ok=True)
    return folder


def tiny_gpt2() -> Path:
    tokenizer = GPT2Tokenizer().train_new_from_iterator([read_text()], vocab_size=300)
    end = tokenizer.eos_token_id
    config = GPT2Config(
        n_layer=2,
        n_head=2,
        n_embd=24,
        n_positions=64,
        vocab_size=len(tokenizer),
        bos_token_id=end,
        eos_token_id=end,
    )
    return save(GPT2LMHeadModel(config), tokenizer, STORED / "gpt2")


def tiny_bert() -> Path:
    text = " ".join(row["text"] for row in read_rows()).lower()
    words = sorted({word.strip(".,?!") for word in text.split()})
    tokens = [
        *["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *".,?!'", *string.ascii_lowercase],
        *(f"##{letter}" for letter in string.ascii_lowercase),
        *(word for word in words if 1 < len(word) < 6),
    ]
    tokenizer = BertTokenizer(vocab={token: i for i, token in enumerate(tokens)})
    config = BertConfig(
        num_hidden_layers=2,
        num_attention_heads=2,
        hidden_size=24,
        intermediate_size=40,
        max_position_embeddings=48,
        vocab_size=len(tokenizer),
    )
    return save(BertModel(config), tokenizer, STORED / "bert")


if __name__ == "__main__":
    gpt2, bert = tiny_gpt2(), tiny_bert()
    write_gpt2(gpt2, gpt2, length=16)
    write_bert(bert, bert)
