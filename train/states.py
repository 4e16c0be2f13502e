"""Runs a built-in embedder, and keeps its token states on disk."""

import sqlite3
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

WIDTH = 384
LAYERS = 3  # a token's vocabulary row, and the middle and last layers
BATCH = 32

# The revisions are those that cache/embed pins.
MODELS = {
    "english": ("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"),
    "multilingual": (
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    ),
}


class Embedder:
    def __init__(self, name: str, cache: Path) -> None:
        model, revision = MODELS[name]
        self.folder = snapshot_download(
            model, revision=revision, allow_patterns=["config.json", "tokenizer.json", "model.safetensors"]
        )
        self.tokenizer = Tokenizer.from_file(self.folder + "/tokenizer.json")
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        cache.mkdir(parents=True, exist_ok=True)
        self.db = sqlite3.connect(cache / f"{name}.db", timeout=600)
        self.db.executescript(
            "pragma journal_mode=wal; pragma synchronous=off; create table if not exists states (text primary key, half)"
        )

    @cached_property
    def model(self) -> Any:
        from transformers import BertModel  # slow to import, and not needed once the states are kept

        return BertModel.from_pretrained(self.folder, add_pooling_layer=False).eval()

    def prepare(self, texts: Iterable[str]) -> None:
        """Computes the states that are not on disk yet, in batches of one length."""
        by_length: dict[int, list[tuple[str, list[int]]]] = {}
        for text in sorted(set(texts) - {text for (text,) in self.db.execute("select text from states")}):
            ids = self.tokenizer.encode(text).ids
            by_length.setdefault(len(ids), []).append((text, ids))
        # Twice as fast on some processors, and still finer than the 8 bits that Go computes in.
        torch.set_float32_matmul_precision("medium")
        for rows in by_length.values():
            for start in range(0, len(rows), BATCH):
                batch, tokens = zip(*rows[start : start + BATCH], strict=True)
                x = torch.tensor(tokens)
                with torch.inference_mode():
                    layers = self.model(x, output_hidden_states=True).hidden_states
                    states = torch.stack(
                        [self.model.embeddings.word_embeddings(x), layers[len(layers) // 2], layers[-1]], 2
                    )
                with self.db:
                    self.db.executemany(
                        "insert or ignore into states values (?, ?)",
                        zip(batch, map(bytes, states.half().numpy()), strict=True),
                    )
        torch.set_float32_matmul_precision("highest")

    def states(self, text: str) -> torch.Tensor:
        """A prepared text's states, as tokens × LAYERS × WIDTH."""
        (half,) = self.db.execute("select half from states where text = ?", (text,)).fetchone()
        return torch.from_numpy(np.frombuffer(half, np.float16).astype(np.float32)).view(-1, LAYERS, WIDTH)
