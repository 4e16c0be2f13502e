"""Time ONNX Runtime on as many tokens as BenchmarkEmbed/english has, without tokenizing.

pip install onnxruntime huggingface_hub && python onnx_speed.py
"""

import os
import time

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
TOKENS = 16
RUNS = 500


def mean_seconds(threads: int) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(
        hf_hub_download(REPOSITORY, "onnx/model.onnx"), options
    )
    ids: np.ndarray = np.arange(2000, 2000 + TOKENS, dtype=np.int64)[None]
    inputs = {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }
    session.run(None, inputs)
    start = time.perf_counter()
    for _ in range(RUNS):
        session.run(None, inputs)
    return (time.perf_counter() - start) / RUNS


if __name__ == "__main__":
    for count in sorted({1, os.cpu_count() or 1}):
        print(f"threads={count}: {mean_seconds(count) * 1000:.2f} ms")
