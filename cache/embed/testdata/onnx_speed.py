"""Time ONNX Runtime on the question of BenchmarkEmbed/english, tokenizing included.

pip install onnxruntime tokenizers huggingface_hub && python onnx_speed.py
"""

import os
import time

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
QUESTION = "How do I change the red old new big card on my account?"
RUNS = 500


def mean_seconds(threads: int) -> float:
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(hf_hub_download(REPOSITORY, "onnx/model.onnx"), options)

    def embed() -> None:
        ids = np.array([[token for token in tokenizer.encode(QUESTION).ids if token]])  # 0 pads
        session.run(None, {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)})

    embed()
    start = time.perf_counter()
    for _ in range(RUNS):
        embed()
    return (time.perf_counter() - start) / RUNS


if __name__ == "__main__":
    for count in sorted({1, os.cpu_count() or 1}):
        print(f"threads={count}: {mean_seconds(count) * 1000:.2f} ms")
